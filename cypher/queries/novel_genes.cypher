// The best genes of a run that are not yet linked to a seed, nor to a disease that has a seed term. A run of `match` has none.
// $run = latest
// $top = 20
MATCH (run:Run {name: $run})
OPTIONAL MATCH (run)-[:SEEDED]->(seed)-[:ASSOCIATED_WITH]-(:Phenotype|Disease)-[:ASSOCIATED_WITH]-(gene:Gene)
WHERE seed.id STARTS WITH 'HP:'
WITH run, collect(DISTINCT coalesce(gene.id, '')) AS genes_of_terms
MATCH (run)-[r:RANKED]->(n:Gene)
WHERE r.score > coalesce(run.unreached_score, 0) AND run.method <> 'match'
  AND NOT coalesce(r.known = true, false) AND NOT n.id IN genes_of_terms
  AND NOT EXISTS { MATCH (run)-[:SEEDED]->()-[:ASSOCIATED_WITH]-(n) }
RETURN n.id AS id, n.name AS name, r.rank AS rank, r.score AS score, r.p_value AS p_value
ORDER BY rank, id
LIMIT $top
