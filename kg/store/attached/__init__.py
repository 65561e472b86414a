"""An existing Neo4j graph, read in place through a mapping. Nothing is copied into kgrank's schema."""
