"""The report of a study's loci."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from kg.core.network import Network
from kg.core.results import Ranking
from kg.explanation.explainer import get_ranking_method

from . import Report
from .methods_section import build_methods_section
from .run_page import ExplainNodes, build_seed_table, serialise_explanation, serialise_table
from .style import COLOURS, GREY, TEXT_COLOUR, use_plot_style

EXPLAINED_GENES_PER_LOCUS, LABELLED_GENES_PER_LOCUS = 2, 3
MAX_PLOTS = 300


def build_loci_report(network: Network, ranking: Ranking, explain_nodes: ExplainNodes) -> Report:
    run, genes = ranking.run, ranking.run.get_study_table().query("locus != ''")
    genes = genes.assign(node=network.find_indices(genes.assign(type="gene")), label=genes["name"].fillna(genes["id"]))
    loci = {name: locus_genes.sort_values("rank") for name, locus_genes in genes.groupby("locus", sort=False)}
    rows = pd.concat(loci.values())
    best, explained = (rows.groupby("locus", sort=False).head(count) for count in (1, EXPLAINED_GENES_PER_LOCUS))
    explanations = explain_nodes(explained["node"][explained["node"] >= 0].tolist(), 0)
    with use_plot_style():
        figures = {
            f"locus_{number}": _plot_locus(table) for number, table in enumerate([*loci.values()][:MAX_PLOTS], 1)
        }
    table_rows = rows.set_index("node")[["rank", "id", "name", "locus", "score"]].assign(type="gene")
    top_genes = best[best["node"] >= 0].head(5)
    content = {
        "title": f"Candidate causal genes at {len(loci):,} {'locus' if len(loci) == 1 else 'loci'}",
        "run": run,
        "rank_scope": "locus",
        "top_nodes": dict(zip(top_genes["node"].tolist(), top_genes["label"], strict=True)),
        "loci": list(loci),
        "majority_count": int((best["score"] > 0.5).sum()),
        "seeds": build_seed_table(network, run) if run.seeds.id else None,
        "provenance": build_methods_section(network, run, get_ranking_method(ranking)),
        "command": [],
        "has_p_values": False,
        "data": {
            "tables": [serialise_table(network, table_rows, network.nodes[:0])],
            "explanations": {item.node: serialise_explanation(item, network) for item in explanations},
            "edges": [],
            "plottedNodes": [],
            "colours": {},
            "initialNode": explanations[0].node if explanations else None,
        },
    }
    return Report("loci.html", content, figures)


def _plot_locus(genes: pd.DataFrame) -> Figure:
    """Score against chromosomal position."""
    figure = Figure((4.2, 2))
    figure.set_layout_engine("none")  # many times faster than the constrained layout
    axes = figure.add_axes((0.13, 0.22, 0.8, 0.74))
    starts, stops, scores = genes["start"] / 1e6, genes["stop"] / 1e6, genes["score"]
    colours, midpoints = [COLOURS[0], *[GREY] * (len(genes) - 1)], (starts + stops) / 2
    axes.hlines(scores, starts, stops, colours, linewidth=3)
    axes.scatter(midpoints, scores, 12, colours)
    max_score = 2.0
    for label, midpoint, score in [*zip(genes["label"], midpoints, scores, strict=True)][:LABELLED_GENES_PER_LOCUS]:
        if score < max_score:  # a higher label could overlap the previous one
            axes.text(midpoint, score + 0.04, label, ha="center", size=8.5, color=TEXT_COLOUR)
            max_score = score - 0.1
    axes.set(ylim=(-0.04, 1.16), yticks=[0, 0.5, 1], xlabel=f"Chromosome {genes['chromosome'].iloc[0]}, Mb")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="x", nbins=4)
    axes.ticklabel_format(axis="x", useOffset=False)
    return figure
