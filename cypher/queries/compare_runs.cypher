// The genes in the top of either of two runs, with both ranks. A gene that one run did not rank has no rank there.
// $run_a
// $run_b = latest
// $top = 20
MATCH (run:Run)-[r:RANKED]->(n:Gene)
WHERE run.name = $run_a OR run.name = $run_b
WITH n.id AS id, n.name AS name, min(CASE WHEN r.score > coalesce(run.unreached_score, 0) THEN r.rank END) AS best,
     min(CASE WHEN run.name = $run_a THEN r.rank END) AS rank_a,
     min(CASE WHEN run.name = $run_b THEN r.rank END) AS rank_b
WHERE best <= $top
RETURN id, name, rank_a, rank_b, rank_a - rank_b AS rise
ORDER BY best, id
