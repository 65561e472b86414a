"""Convert between a study's scored loci and a run record."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from kg.core.network import Network
from kg.core.ranks import compute_average_ranks
from kg.core.records import RunRecord, WeightedNodes, get_software_versions
from kg.core.resolver import Resolver
from kg.core.results import LociRanking, Ranking
from kg.core.seeds import Seeds
from kg.errors import InputError, log
from loaders import Entry

from .scoring import Loci, LocusScorer

STORED_COLUMNS = ["id", "name", "locus", "chromosome", "start", "stop", "z", "distance"]


def resolve_study_genes(genes: pd.DataFrame, resolver: Resolver) -> pd.DataFrame:
    """Add the column `node`, and use the graph's IDs and names. Of duplicate genes, keep the first."""
    by_id, by_symbol = (resolver.find_indices(genes[column], "gene") for column in ("id", "symbol"))
    node, nodes = np.where(by_id >= 0, by_id, by_symbol), resolver.network.nodes
    if (node < 0).all():
        message = "None of the study's genes is in the graph. Load an identifier table, such as HGNC's."
        raise InputError(message, code="unknown_node")
    ids, symbols = nodes["id"].array[node], genes["symbol"].where(genes["symbol"] != "")
    genes = genes.assign(
        node=node, id=genes["id"].where(node < 0, ids), name=symbols.where(node < 0, nodes["name"].array[node])
    )
    genes = genes.drop_duplicates("id").reset_index(drop=True)
    if len(absent_ids := genes["id"][(genes["node"] < 0) & (genes["locus"] != "")]):
        entries = resolver.resolve_entries([Entry(gene_id, type="gene") for gene_id in absent_ids])
        names = [next(iter(resolver.list_absent_genes([entry]).values()), None) for entry in entries]
        genes["name"] = genes["name"].fillna(pd.Series(names, absent_ids.index, dtype="str"))
        log.warning(
            "locus_genes_absent",
            f"{len(absent_ids):,} genes at the loci are not in the graph, and are ranked by association signal only.",
            ids=absent_ids.tolist(),
        )
    return genes


def build_loci_ranking(scorer: LocusScorer, seeds: Seeds, *, allow_disjoint: bool, layers_were_named: bool) -> Ranking:
    network, genes = scorer.network, scorer.genes.assign(score=scorer.compute_probabilities())
    genes["rank"] = genes.groupby("locus")["score"].transform(
        lambda scores: compute_average_ranks(scores.fillna(0).to_numpy(copy=True))
    )
    study = genes[[*STORED_COLUMNS, "rank", "score"]]
    run = RunRecord(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        method=scorer.method.name,
        parameters=scorer.method.model_dump(),
        seeds=WeightedNodes.from_seeds(network, seeds),
        seed_names=network.labels[seeds.nodes].tolist(),
        seeds_as_typed={node_id: node_id for node_id in network.nodes["id"].array[seeds.nodes]},
        allow_disjoint=allow_disjoint,
        layers=list(network),
        network=network.checksum,
        versions=get_software_versions(),
        unreached_score=0.0,
        attributes=[table.name for table in network.attributes],
        layers_were_named=layers_were_named,
        outside=[[gene, None, 0] for gene in genes["id"][(genes["node"] < 0) & (genes["locus"] != "")]],
        study=study.astype(object).where(study.notna(), None).to_dict("list"),
        sources={name: provenance.to_run_source() for name, provenance in network.sources.items()},
    )
    return LociRanking.from_run(run)


def restore_locus_scorer(run: RunRecord, network: Network, seeds: Seeds) -> LocusScorer:
    genes = run.get_study_table()
    genes["node"] = network.find_indices(genes.assign(type="gene"))
    return LocusScorer(network, Loci(**run.parameters), genes, seeds)
