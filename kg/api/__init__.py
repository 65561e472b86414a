"""The public library: `Graph`, `Ranker` and the calls on a network in memory. Only here can a string be a file."""
