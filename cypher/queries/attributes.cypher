// The columns of each table of attributes. Those of a table that is no matrix are node properties.
MATCH (t:KgrankAttributes)
UNWIND t.`columns` AS name
RETURN t.name AS source, t.node_type AS type, name, NOT t.is_matrix AS is_property
ORDER BY source, name
