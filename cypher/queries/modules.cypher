// The genes of each module of a run that was made with --modules.
// $run = latest
MATCH (run:Run {name: $run})-[r:RANKED]->(n:Gene)
WHERE r.module IS NOT NULL
RETURN r.module AS module, n.id AS id, n.name AS name, r.rank AS rank
ORDER BY module, rank, id
