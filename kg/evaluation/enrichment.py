"""Gene set enrichment in a part of a ranking, with all its ranked genes as the background."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from kg.core.gene_sets import read_gene_sets
from kg.core.network import Network
from kg.core.resolver import IdentifierSource, Resolver
from kg.core.results import LociRanking, Ranking
from kg.core.statistics import compute_enrichment_p_values, compute_q_values
from kg.errors import InputError, format_option, format_usage, log
from loaders import Options


class Enrichment(Options):
    gene_sets: Any
    ontology: Path | None = None
    part: Literal["top", "bottom", "quartiles"] = "top"
    top: PositiveInt = 200  # the size of the top or bottom part; the default is capped at a quarter of the genes
    min_size: PositiveInt = 3
    filters: dict[str, Any]  # options of the file's format

    def analyse_ranking(self, ranking: Ranking, identifiers: IdentifierSource | None = None) -> pd.DataFrame:
        """One-sided hypergeometric tests, with Benjamini-Hochberg q-values over the sets within each part."""
        genes = ranking[ranking["type"] == "gene"]
        if ranking.run.top:
            remedy = format_usage("`kgrank rank --repeat RUN`", "`repeat(run)`")
            message = f"Enrichment needs a full ranking, and this run has only its top {ranking.run.top}. Use {remedy}."
            raise InputError(message, code="insufficient_data")
        if genes.empty:
            raise InputError("This run ranked no genes.", code="insufficient_data")
        gene_network = Network({"gene": pd.Index(genes["id"])}, (), {"gene": pd.Index(genes["name"])})
        sets = read_gene_sets(self.gene_sets, Resolver(gene_network, identifiers), self.ontology, **self.filters)
        tested = np.flatnonzero(sets.members.sum(axis=1) >= self.min_size)
        if not len(tested):
            remedy = f"Lower {format_option('min_size')}, or check that the IDs match."
            raise InputError(f"No set has {self.min_size} ranked genes. {remedy}", code="insufficient_data")
        members, gene_names, tables = sets.members[tested], genes["name"].fillna(genes["id"]).to_numpy(), []
        parts = self._select_best_per_locus(genes) if isinstance(ranking, LociRanking) else self._select_parts(genes)
        for part, mask in parts.items():
            if part == "top":
                mask = mask & genes.index.isin(ranking.select_reached().index)
            hits, sizes = members[:, mask].sorted_indices(), members.sum(axis=1)
            observed, expected, names = hits.sum(axis=1), sizes * mask.mean(), gene_names[mask]
            p_values = compute_enrichment_p_values(observed, sizes, selected_count=mask.sum(), universe=len(genes))
            table = {
                "part": part,
                "set": sets.ids[tested],
                "name": sets.names[tested],
                "size": sizes,
                "found": observed,
                "expected": expected,
                "fold": observed / np.where(observed, expected, 1),
                "p_value": p_values,
                "q_value": compute_q_values(p_values),
                "genes": [", ".join(names[indices[:20]]) for indices in np.split(hits.indices, hits.indptr[1:-1])],
            }
            tables.append(pd.DataFrame(table).sort_values(["p_value", "set"]))
        return pd.concat(tables, ignore_index=True)

    def _select_best_per_locus(self, genes: pd.DataFrame) -> dict[str, np.ndarray]:
        """Ranks are per locus, so the hits are each locus's best gene, or its `top` best."""
        if self.part != "top":
            message = f"{format_option('part', self.part)} needs a ranking of all genes, but this run ranks per locus."
            raise InputError(message, code="invalid_option")
        count = self.top if "top" in self.model_fields_set else 1
        is_hit = genes.groupby("locus")["rank"].rank(method="min").to_numpy() <= count
        if is_hit.all():
            raise InputError(
                f"The best {count} of each locus are all {len(genes):,} ranked genes, which leaves no background. "
                f"On a run of loci, {format_option('top')} counts genes per locus.",
                code="invalid_option",
            )
        message = f"Testing the best {count} of each locus ({is_hit.sum():,} genes) against all {len(genes):,} genes."
        log.info("enrichment_per_locus", message, top=count, count=int(is_hit.sum()), total=len(genes))
        return {"top": is_hit}

    def _select_parts(self, genes: pd.DataFrame) -> dict[str, np.ndarray]:
        """A mask for each part. Parts are cut by rank, so that tied genes are in the same one."""
        ranks, count = genes["rank"].to_numpy(), len(genes)
        if self.part == "quartiles":
            return {f"quartile {number}": np.ceil(4 * ranks / count) == number for number in (1, 2, 3, 4)}
        size = self.top if "top" in self.model_fields_set else min(self.top, max(1, count // 4))
        if size >= count:
            message = f"{format_option('top')} must be less than the number of ranked genes ({count}), got {size}."
            raise InputError(message, code="invalid_option")
        return {self.part: ranks <= size if self.part == "top" else ranks > count - size}
