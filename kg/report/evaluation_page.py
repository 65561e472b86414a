"""The report of one or more evaluations."""

from collections.abc import Sequence
from datetime import date

import pandas as pd
from matplotlib.figure import Figure

from kg.core.labels import CHANCE_LABEL, Label, select_comparable_cases
from kg.core.results import Evaluation
from kg.methods import METHODS
from kg.output.formatting import format_intervals

from . import Report, plots
from .style import use_plot_style

CAPTIONS = {
    "comparison": "Each method's metrics, with 95% bootstrap intervals over diseases or seeds.",
    "cdf": "The fraction of held-out cases at or above each rank, by method. Higher and further left is better.",
    "layers": "The same for the multiplex network, compared with its aggregated layers and each layer alone.",
    "sweep": (
        "The median rank at each setting, with its 95% interval. The best setting has selection bias; "
        "the tuned row is the unbiased estimate."
    ),
    "bias": "Each gene's median rank over random seed sets. A slope means that hubs rank high from any seeds.",
    "enrichment": "The most over-represented gene sets in each part of the ranking.",
}
TITLES = {
    "seeds": "Cross-validation on the seeds",
    "links": "Prediction of held-out links",
    "cases": "Ranks of the causal genes of solved cases",
    "gwas": "GWAS support",
    "network": "Network structure",
}
MAX_TABLE_ROWS = 60


def build_evaluation_report(evaluations: Sequence[Evaluation]) -> Report:
    sections, figures = [], dict[str, Figure]()
    for number, evaluation in enumerate(evaluations, 1):
        with use_plot_style():
            title, section_figures = _draw_plots(evaluation)
        captions = {}
        for name, figure in section_figures.items():
            if figure:
                key = f"{name}_{number}" if name in figures else name
                figures[key], captions[key] = figure, CAPTIONS[name]
        tables = {
            name: format_intervals(table.head(MAX_TABLE_ROWS))
            for name, table in evaluation.tables.items()
            if name != "cdf"
        }
        sections.append({
            "title": TITLES.get(evaluation.run.protocol, title) if evaluation.run else title,
            "verdict": evaluation.verdict,
            "summary": tables.pop("summary", None),
            "tables": tables,
            "figures": captions,
            "methods": _describe_methods(evaluation),
            "run": evaluation.run,
        })  # fmt: skip
    return Report("evaluation.html", {"title": "Evaluation", "today": date.today(), "sections": sections}, figures)


def _describe_methods(evaluation: Evaluation) -> dict[str, str]:
    """The description of each method in the summary, by its name without settings."""
    labels = evaluation.tables.get("summary", evaluation).get("method", pd.Series()).unique()
    names = (evaluation.labels.get(text, Label.from_text(text)).method_name for text in labels)
    descriptions = {name: METHODS[name].description for name in names if name in METHODS}
    return descriptions | ({CHANCE_LABEL: "is the expectation for a random order"} if CHANCE_LABEL in labels else {})


def _draw_plots(evaluation: Evaluation) -> tuple[str, dict[str, Figure | None]]:
    """The default title of the section, and its figures by name."""
    if "q_value" in evaluation:
        return "Enrichment", {"enrichment": plots.plot_enrichment(evaluation)}
    if "median_rank" in evaluation:
        return "Degree bias", {"bias": plots.plot_degree_bias(evaluation)}
    if "median_rank_low" in evaluation.tables.get("summary", ()):
        variant_cases = _select_network_variants(evaluation)
        return "Held-out cases", {
            "comparison": plots.plot_intervals(evaluation.summary),
            "cdf": plots.plot_rank_cdfs(select_comparable_cases(evaluation, evaluation.labels.values())),
            "layers": plots.plot_rank_cdfs(variant_cases) if len(variant_cases) else None,
            "sweep": plots.plot_sweeps(evaluation.summary, evaluation.labels),
        }
    return "", {}


def _select_network_variants(cases: Evaluation) -> pd.DataFrame:
    """The first method's cases on the full network, on the aggregated layers and on each layer alone."""
    variants = [label for label in cases.labels.values() if label.variant and label.variant.kind != "without"]
    if not variants:
        return cases[:0]
    base_label = variants[0]._replace(variant=None)
    labels = [base_label, *(label for label in variants if label._replace(variant=None) == base_label)]
    return cases[cases["method"].isin([str(label) for label in labels])]
