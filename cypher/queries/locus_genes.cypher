// The best genes at each locus of a run of `kgrank loci`.
// $run = latest
// $top = 1
MATCH (run:Run {name: $run})-[r:RANKED]->(n:Gene)
WHERE r.locus IS NOT NULL AND r.rank - 1 < $top
RETURN r.locus AS locus, n.id AS id, n.name AS name, r.rank AS rank, r.score AS score
ORDER BY locus, rank, id
