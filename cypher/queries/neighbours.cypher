// A gene's neighbours in each layer, with their ranks in the latest run.
// $gene
MATCH (:Gene {id: $gene})-[e:INTERACTS_WITH|ASSOCIATED_WITH]-(n)
WHERE e.layer IS NOT NULL
RETURN e.layer AS layer, n.id AS id, n.name AS name, e.weight AS weight, n.rank AS rank
ORDER BY layer, weight DESC, id
