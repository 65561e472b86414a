"""Manifests, which declare a whole graph, and the download of their files."""
