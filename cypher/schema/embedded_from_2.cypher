// Migrates the embedded store's schema from format 2 to 3, which marks the edges that a load wrote.
ALTER TABLE INTERACTS_WITH ADD kgrank_layer STRING;
ALTER TABLE SIMILAR_TO ADD kgrank_layer STRING;
ALTER TABLE ASSOCIATED_WITH ADD kgrank_layer STRING;
