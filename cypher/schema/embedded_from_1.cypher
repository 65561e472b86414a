// Migrates the embedded store's schema from format 1 to 2, except for the columns of RANKED.
ALTER TABLE Run ADD unreached_score DOUBLE;
CREATE NODE TABLE KgrankAsRead(name STRING PRIMARY KEY, ids STRING, edges STRING, codes STRING);
CREATE NODE TABLE KgrankAttributes(
    name STRING PRIMARY KEY, node_type STRING, nodes INT64, `columns` STRING[], is_matrix BOOLEAN,
    file STRING, checksum STRING, loaded STRING, details STRING, entries STRING
);
