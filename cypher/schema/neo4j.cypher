// The constraints that kgrank creates on Neo4j. The graph schema:
//
//   (:Gene {id, name, score, rank, p_value, kgrank})    one label per node type; kgrank marks the nodes it created
//   (:Gene)-[:INTERACTS_WITH {layer, weight}]->(:Gene)
//   (:Phenotype)-[:SIMILAR_TO {layer, weight}]->(:Phenotype)      also within any other type
//   (:Gene)-[:ASSOCIATED_WITH {layer, weight}]->(:Phenotype)      between any two types
//   (:Layer {name, source_type, target_type, directed, ...})
//   (:Run {name, ...})-[:RANKED {rank, score, p_value, q_value, known, ...}]->(node)
//   (:Run)-[:SEEDED {weight}]->(node)
//   (:KgrankNames {name, node_type, entries, ...})                 an identifier table, as base64 Parquet
//   (:KgrankAsRead {name, ids, edges})                             a layer's IDs before translation by identifier tables
//   (:KgrankAttributes {name, node_type, columns, entries, ...})   a table of attributes; scalar values are also node properties
//   (:KgrankStaged)                                                a large run that is being written in batches
//   (:KgrankRetired)                                               a large run that is being deleted in batches
//   (:KgrankStore {format, ...})

CREATE CONSTRAINT kgrank_store IF NOT EXISTS FOR (n:KgrankStore) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT kgrank_layer IF NOT EXISTS FOR (n:Layer) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT kgrank_run IF NOT EXISTS FOR (n:Run) REQUIRE n.name IS UNIQUE;

// The last statement is run for each node type, with its label in place of this one.
CREATE CONSTRAINT kgrank_Gene IF NOT EXISTS FOR (n:Gene) REQUIRE n.id IS UNIQUE;
