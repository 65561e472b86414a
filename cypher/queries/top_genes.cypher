// The best genes of a run.
// $run = latest
// $top = 20
MATCH (run:Run {name: $run})-[r:RANKED]->(n:Gene)
WHERE r.score > coalesce(run.unreached_score, 0)
RETURN n.id AS id, n.name AS name, r.rank AS rank, r.score AS score, r.p_value AS p_value
ORDER BY rank, id
LIMIT $top
