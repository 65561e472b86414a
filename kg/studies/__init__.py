"""Rank the genes at each locus of an association study by their likelihood of being causal."""
