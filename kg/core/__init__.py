"""Networks, seeds, results and lookups: what every other part may import."""
