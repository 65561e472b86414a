// The genes that some layer links to a phenotype. With --out, this makes a seed file.
// $phenotype
MATCH (:Phenotype|Disease {id: $phenotype})-[e:ASSOCIATED_WITH]-(n:Gene)
WHERE e.layer IS NOT NULL
RETURN DISTINCT n.id AS id, n.name AS name
ORDER BY id
