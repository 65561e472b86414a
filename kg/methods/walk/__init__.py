"""The random walk with restart, for any number of node types and layers."""
