"""The report of one run."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kg.core.explanations import NodeExplanation
from kg.core.network import Network
from kg.core.records import RunRecord
from kg.core.results import Ranking
from kg.core.score_dependency import ScoreDependency
from kg.explanation.explainer import get_ranking_method
from kg.output.subnetwork import list_induced_edges
from loaders import get_type_sort_key, read_disease_names

from . import Report, plots
from .methods_section import build_methods_section, build_repeat_command
from .network_plot import plot_network
from .style import assign_line_styles, use_plot_style
from .summary import build_summary

type ExplainNodes = Callable[[Sequence[int], int], list[NodeExplanation]]  # takes the nodes and the path count

EXPLAINED_NODES_PER_TYPE, PATHS_PER_NODE = 50, 4
MAX_PLOTTED_SEEDS = 15
HEADINGS = {
    "p_value": "p-value",
    "q_value": "q-value",
    "degree": "neighbours",
    "rank_without_seed": "rank without its main seed",
    "rests_on": "depends on",
}


def build_run_report(
    network: Network,
    ranking: Ranking,
    explain_nodes: ExplainNodes,
    top: int,
    enrichment: pd.DataFrame | None,
    genes_without_disease: pd.DataFrame | str | None = None,
) -> Report:
    """`genes_without_disease` is a second ranking, or the reason why it could not be computed."""
    run, method, (rows, seeds) = ranking.run, get_ranking_method(ranking), ranking.index_by_node(network)
    rows = rows.assign(name=network.nodes["name"], degree=network.neighbour_counts[rows.index])
    rows = rows.drop(columns=list(method.hidden_report_columns))
    main_type, reached = rows["type"].iloc[0], rows[rows["score"] > run.unreached_score]
    main_rows, other_rows = reached[reached["type"] == main_type], reached[reached["type"] != main_type]
    top_nodes = [*main_rows.index[:top], *other_rows.groupby("type").head(max(1, top // 4)).index] or [rows.index[0]]
    explained_nodes = [*top_nodes, *reached.groupby("type").head(EXPLAINED_NODES_PER_TYPE).index]
    explanations = {item.node: item for item in explain_nodes(explained_nodes, PATHS_PER_NODE)}
    nodes = _select_plotted_nodes(network, rows, seeds.nodes, [explanations[node] for node in top_nodes])
    remaining_nodes = [node for node in [*nodes.index, *seeds.nodes] if node not in explanations]
    explanations |= {item.node: item for item in explain_nodes(remaining_nodes, PATHS_PER_NODE)}
    edges = list_induced_edges(network, nodes.index)
    layers = sorted(network.layers, key=lambda layer: [*map(get_type_sort_key, layer.between)])
    line_styles = assign_line_styles(layer.name for layer in layers)
    with use_plot_style():
        figures = {"network": plot_network(nodes, edges, line_styles)}
        if "degree" in rows:
            figures["degree"] = plots.plot_against_degree(rows[rows["type"] == main_type], min(top, len(main_rows)))
        if enrichment is not None:
            figures["enrichment"] = plots.plot_enrichment(enrichment)
    summary = build_summary(network, ranking, method, main_rows, network.labels[seeds.nodes].tolist())
    seed_rows = network.nodes.iloc[seeds.nodes]
    content = {
        "title": summary.title,
        "summary": summary,
        "run": run,
        "rank_scope": "node type",
        "unreached_count": len(rows) - len(reached),
        "noun": network.get_type_noun(main_type),
        "seeds": build_seed_table(network, run),
        "enrichment": None if enrichment is None else enrichment.drop(columns="expected").nsmallest(15, "p_value"),
        "provenance": build_methods_section(network, run, method),
        "command": [*map(shlex.quote, build_repeat_command(run, method))],
        "has_p_values": ranking["p_value"].notna().any(),
        "has_q_values": run.p_value_test is not None and ranking["q_value"].notna().any(),
        "genes_without_disease": genes_without_disease,
        "data": {
            "tables": [serialise_table(network, group, seed_rows) for _, group in reached.groupby("type", sort=False)],
            "explanations": {node: serialise_explanation(item, network) for node, item in explanations.items()},
            "edges": edges[["source", "target", "layer"]].to_numpy().tolist(),
            "plottedNodes": nodes.index.tolist(),
            "colours": {layer: style["color"] for layer, style in line_styles.items()},
            "initialNode": int(top_nodes[0]),
        },
    }
    return Report("run.html", content, figures)


def fill_disease_names(ranking: Ranking, network: Network) -> tuple[Ranking, Network]:
    """Fill in the names of diseases that the layers identify only by an OMIM or Orphanet ID."""
    disease_type = network.disease_type
    stored_names = network.nodes[network.nodes["type"] == disease_type].set_index("id")["name"]
    if not (stored_names.isna() & stored_names.index.str.match("OMIM:|ORPHA:")).any():
        return ranking, network
    names = stored_names.fillna(read_disease_names())
    if "rests_on" in ranking:
        new_names = names[stored_names.isna()].dropna().to_dict()
        dependencies = map(ScoreDependency.from_text, texts := ranking["rests_on"].dropna())
        new_texts = [item._replace(seed=new_names.get(item.seed, item.seed)).text for item in dependencies]
        ranking = Ranking.from_rows(ranking.assign(rests_on=pd.Series(new_texts, texts.index, "str")), ranking.run)
    return ranking, replace(network, names={**network.names, disease_type: pd.Index(names, dtype="str")})


def serialise_table(network: Network, rows: pd.DataFrame, seeds: pd.DataFrame) -> dict[str, Any]:
    """The ranked rows of one type, for tables.js. Its seeds have no rank, and appear only in search results."""
    node_type = rows["type"].iloc[0]
    rows = pd.concat([rows, seeds[(seeds["type"] == node_type) & ~seeds.index.isin(rows.index)]])
    rows["known"] = rows["known"].map({True: "yes"}) if "known" in rows else None
    for name in {"score", "p_value", "q_value"} & set(rows):
        rows[name] = rows[name].map("{:.6g}".format).astype(float)
    rows = rows[["rank", "id", "name", *rows.columns.drop(["type", "rank", "id", "name"])]]
    rows = rows.dropna(axis="columns", how="all")
    return {
        "type": node_type,
        "title": f"{network.get_type_noun(node_type)}s",
        "columns": [HEADINGS.get(name, name.replace("_", " ")) for name in rows],
        "nodes": rows.index.tolist(),
        "rows": rows.astype(object).where(rows.notna(), None).to_numpy().tolist(),
    }


def serialise_explanation(explanation: NodeExplanation, network: Network) -> dict[str, Any]:
    """For explanation.js."""
    labels = network.labels
    return {
        "label": labels[explanation.node],
        "verdict": explanation.verdict,
        "seeds": [[labels[seed], share] for seed, share in explanation.seeds.items()],
        "layers": list(explanation.layers.items()),
        "reasons": [
            [
                reason.part,
                reason.text,
                *(None if np.isnan(value) else value for value in (reason.share, reason.frequency)),
            ]
            for reason in explanation.reasons
        ],
        "paths": [
            {
                "share": share,
                "start": labels[steps[0].source],
                "steps": [{**step._asdict(), "label": labels[step.target]} for step in steps],
            }
            for share, steps in explanation.paths
        ],
    }


def build_seed_table(network: Network, run: RunRecord) -> pd.DataFrame:
    inputs = pd.DataFrame(run.seeds_as_typed.items(), columns=["input", "id"], dtype="str")
    seeds = run.seeds.to_frame()
    seeds = seeds.assign(
        name=network.labels[network.find_indices(seeds)], type=seeds["type"].map(network.get_type_noun)
    )
    table = inputs.merge(seeds, "left", "id")[["input", "id", "name", "type", "weight"]]
    if run.coherence:
        table["leave-one-out rank"] = table["id"].map(dict(zip(run.coherence.seeds, run.coherence.ranks, strict=True)))
    return table.fillna({"id": "(not found; skipped)"})


def _select_plotted_nodes(
    network: Network, rows: pd.DataFrame, seeds: np.ndarray, explanations: list[NodeExplanation]
) -> pd.DataFrame:
    """The explained nodes, the seeds that contribute most to them, and each one's best path or known gene."""
    seed_shares, selected = Counter(dict.fromkeys(seeds.tolist(), 0.0)), set[int]()
    for explanation in explanations:
        seed_shares.update(explanation.seeds)
        selected |= {explanation.node, *(step.source for _, steps in explanation.paths[:1] for step in steps)}
        selected.update([reason.node for reason in explanation.reasons if reason.part == "known gene"][:1])
    indices = sorted(selected.union(dict(seed_shares.most_common(MAX_PLOTTED_SEEDS))))
    nodes = network.nodes.iloc[indices]
    return nodes.assign(
        type=nodes["type"].map({node_type: network.get_type_noun(node_type) for node_type in network.ids}),
        label=network.labels[indices],
        is_seed=np.isin(indices, seeds),
        rank=rows["rank"],
    )
