"""Lists of seeds and candidates, for one query or many."""
