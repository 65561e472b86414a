// The genes of a run whose p-value is at most alpha. The p-values are not corrected for multiple tests.
// $run = latest
// $alpha = 0.05
MATCH (run:Run {name: $run})-[r:RANKED]->(n:Gene)
WHERE r.p_value <= $alpha AND r.score > coalesce(run.unreached_score, 0)
RETURN n.id AS id, n.name AS name, r.rank AS rank, r.score AS score, r.p_value AS p_value
ORDER BY rank, id
