// The tables of the embedded store. neo4j.cypher has a diagram of the schema that both stores share.

CREATE NODE TABLE KgrankStore(name STRING PRIMARY KEY, format INT64, types STRING[], revision INT64, hidden INT64[]);
CREATE NODE TABLE Layer(
    name STRING PRIMARY KEY, source_type STRING, target_type STRING, directed BOOLEAN,
    nodes INT64, edges INT64, file STRING, checksum STRING, loaded STRING, load INT64, details STRING
);
CREATE NODE TABLE KgrankNames(
    name STRING PRIMARY KEY, node_type STRING, authority INT64, nodes INT64,
    file STRING, checksum STRING, loaded STRING, details STRING, entries STRING
);
CREATE NODE TABLE Run(
    name STRING PRIMARY KEY, number INT64, created STRING, method STRING,
    seeds STRING[], layers STRING[], ranked INT64, batch STRING, record STRING, unreached_score DOUBLE
);
CREATE NODE TABLE KgrankAsRead(name STRING PRIMARY KEY, ids STRING, edges STRING, codes STRING);
CREATE NODE TABLE KgrankAttributes(
    name STRING PRIMARY KEY, node_type STRING, nodes INT64, `columns` STRING[], is_matrix BOOLEAN,
    file STRING, checksum STRING, loaded STRING, details STRING, entries STRING
);
CREATE NODE TABLE Gene(id STRING PRIMARY KEY, name STRING, score DOUBLE, rank DOUBLE, p_value DOUBLE, kgrank BOOLEAN);
CREATE NODE TABLE Phenotype(id STRING PRIMARY KEY, name STRING, score DOUBLE, rank DOUBLE, p_value DOUBLE, kgrank BOOLEAN);
CREATE NODE TABLE Disease(id STRING PRIMARY KEY, name STRING, score DOUBLE, rank DOUBLE, p_value DOUBLE, kgrank BOOLEAN);

// A load adds further pairs of node types to these tables. `kgrank_layer` is the layer whose load wrote an edge.
CREATE REL TABLE INTERACTS_WITH(FROM Gene TO Gene, layer STRING, weight DOUBLE, kgrank_layer STRING);
CREATE REL TABLE SIMILAR_TO(FROM Phenotype TO Phenotype, layer STRING, weight DOUBLE, kgrank_layer STRING);
CREATE REL TABLE ASSOCIATED_WITH(FROM Gene TO Phenotype, FROM Phenotype TO Gene, layer STRING, weight DOUBLE, kgrank_layer STRING);
CREATE REL TABLE RANKED(
    FROM Run TO Gene, FROM Run TO Phenotype, rank DOUBLE, score DOUBLE, p_value DOUBLE,
    q_value DOUBLE, known BOOLEAN, rank_without_seed DOUBLE, rests_on STRING, module STRING, locus STRING
);
CREATE REL TABLE SEEDED(FROM Run TO Gene, FROM Run TO Phenotype, weight DOUBLE);

// The last statement is run for each node type, with its label substituted for `Gene`.
CREATE NODE TABLE IF NOT EXISTS `Gene`(id STRING PRIMARY KEY, name STRING, score DOUBLE, rank DOUBLE, p_value DOUBLE, kgrank BOOLEAN);
