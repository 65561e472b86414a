"""Node identifiers and names, and translation between ID namespaces."""
