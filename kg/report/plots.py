"""Plots of rankings and evaluations."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from kg.core.labels import CHANCE_LABEL, Label
from kg.methods import METHODS

from .style import COLOURS, GREY, TEXT_COLOUR, assign_line_styles, truncate_text

WIDTH_INCHES = 9.0


def _find_baselines(names: Iterable[str]) -> set[str]:
    return {name for name in names if name == CHANCE_LABEL or (name in METHODS and METHODS[name].is_baseline)}


def _set_log_scale(*axes: Any) -> None:
    """Tick labels are plain numbers, because the style disables mathtext."""
    for axis in axes:
        getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}"))
        low, high = axis.get_view_interval()
        is_narrow = max(low, high) < 10 * min(low, high)
        axis.set_minor_formatter(
            FuncFormatter(lambda value, _: f"{value:,.3g}" if value < 100 else f"{value:,.0f}")
            if is_narrow
            else NullFormatter()
        )


def plot_against_degree(nodes: pd.DataFrame, top: int) -> Figure:
    """Score and p-value against degree, with the `top` best nodes highlighted."""
    figure, degree = Figure((WIDTH_INCHES, 3.2)), nodes["degree"].clip(lower=1)
    columns = {"score": "Score", "p_value": "p-value"} if nodes["p_value"].notna().any() else {"score": "Score"}
    for axes, (column, title) in zip(np.atleast_1d(figure.subplots(1, len(columns))), columns.items(), strict=True):
        is_log_scale = (nodes[column].dropna() >= 0).all() and (nodes[column] > 0).any()
        values = nodes[column].where(nodes[column] > 0) if is_log_scale else nodes[column]
        axes.scatter(
            degree[top:], values[top:], 5, GREY, alpha=0.35 if len(nodes) > 500 else 0.9, linewidths=0, rasterized=True
        )
        top_points = axes.scatter(degree[:top], values[:top], 20, COLOURS[5], edgecolors="white", linewidths=0.4)
        _set_log_scale(axes.xaxis)
        if is_log_scale:
            _set_log_scale(axes.yaxis)
        axes.set(xlabel="Neighbours", title=title)
        if column == "p_value":
            axes.invert_yaxis()
    figure.legend([top_points], [f"The top {min(top, len(nodes))}"], loc="outside upper right")
    return figure


def plot_intervals(summary: pd.DataFrame) -> Figure:
    figure, positions = Figure((WIDTH_INCHES, 0.9 + 0.27 * len(summary))), np.arange(len(summary))
    titles = {"median_rank": "Median rank", "recall_20": "In the top 20", "auroc": "AUROC"}
    baselines = _find_baselines(summary["method"])
    colours = [GREY if name in baselines else COLOURS[0] for name in summary["method"]]
    for axes, (column, title) in zip(figure.subplots(1, 3, sharey=True), titles.items(), strict=True):
        axes.hlines(positions, summary[f"{column}_low"], summary[f"{column}_high"], colours, linewidth=1.5)
        axes.scatter(summary[column], positions, 26, colours, zorder=3)
        axes.set(title=title, ylim=(len(summary) - 0.4, -0.6))
        axes.set_yticks(positions, [truncate_text(name, 44) for name in summary["method"]])
        axes.grid(axis="y", linewidth=0.3)
    _set_log_scale(figure.axes[0].xaxis)
    return figure


def plot_rank_cdfs(cases: pd.DataFrame) -> Figure:
    figure = Figure((WIDTH_INCHES, 3.8))
    axes, names, candidate_count = figure.subplots(), cases["method"].unique(), cases["candidates"].median()
    styles = assign_line_styles(names, _find_baselines(names))
    for name, ranks in cases.groupby("method", sort=False)["rank"]:
        axes.step(
            [1, *np.sort(ranks), max(candidate_count, ranks.max())],
            [*np.arange(len(ranks) + 1) / len(ranks), 1],
            where="post",
            linewidth=1.5,
            **styles[name],
        )
    axes.plot(
        grid := np.geomspace(1, candidate_count, 200),
        grid / candidate_count,
        color=TEXT_COLOUR,
        linestyle=":",
        linewidth=1,
    )
    _set_log_scale(axes.xaxis)
    axes.set(xlabel="Rank", ylabel="Fraction of held-out cases", xlim=(1, max(candidate_count, 2)), ylim=(0, 1.01))
    figure.legend(axes.lines, [*(truncate_text(name, 44) for name in styles), CHANCE_LABEL], loc="outside right upper")
    return figure


def plot_sweeps(summary: pd.DataFrame, labels: Mapping[str, Label]) -> Figure | None:
    """A panel for each swept parameter, with a line for each method and setting of the others."""
    panels: dict[str, dict[str, list[tuple[str, Any]]]] = {}
    for row in summary.itertuples():
        label = labels.get(row.method, Label(row.method))
        for key, value in () if label.variant else label.sweep_values:
            line = label._replace(sweep_values=tuple(setting for setting in label.sweep_values if setting[0] != key))
            panels.setdefault(key, {}).setdefault(str(line), []).append((value, row))
    if not panels:
        return None
    figure = Figure((WIDTH_INCHES if len(panels) > 1 else WIDTH_INCHES * 0.6, 3.2))
    for axes, (parameter, lines) in zip(np.atleast_1d(figure.subplots(1, len(panels))), panels.items(), strict=True):
        for (name, points), style in zip(
            lines.items(), assign_line_styles(lines, _find_baselines(lines)).values(), strict=True
        ):
            values, rows = [value for value, _ in points], pd.DataFrame([row for _, row in points])
            axes.fill_between(
                values, rows["median_rank_low"], rows["median_rank_high"], color=style["color"], alpha=0.12, linewidth=0
            )
            axes.plot(values, rows["median_rank"], marker="o", markersize=4, label=truncate_text(name, 30), **style)
        axes.set(xlabel=parameter, ylabel="Median rank")
        axes.legend(fontsize=8)
    return figure


def plot_degree_bias(genes: pd.DataFrame) -> Figure:
    names = genes["method"].unique().tolist()
    methods = [name for name in names if name not in _find_baselines(names)] or names
    column_count = min(3, len(methods))
    row_count = -(-len(methods) // column_count)
    figure = Figure((WIDTH_INCHES * max(column_count, 1.6) / 3, 2.9 * row_count))
    for number, name in enumerate(methods, 1):
        axes = figure.add_subplot(row_count, column_count, number)
        rows = genes[(genes["method"] == name) & (genes["degree"] > 0)]
        alpha = 0.25 if len(rows) > 500 else 0.9
        axes.scatter(rows["degree"], rows["median_rank"], 4, COLOURS[0], alpha=alpha, linewidths=0, rasterized=True)
        _set_log_scale(axes.xaxis)
        axes.set(
            title=name,
            xlabel="Neighbours",
            ylabel="Median rank, random seeds",
            ylim=(genes["median_rank"].max() * 1.02, 0),
        )
    return figure


def plot_enrichment(tests: pd.DataFrame, max_sets: int = 20) -> Figure:
    """A heat map of the best sets against the parts of the ranking."""
    best = tests.sort_values("p_value").drop_duplicates("set").head(max_sets)
    q_values = tests.pivot(index="set", columns="part", values="q_value").loc[best["set"]]
    significance = -np.log10(q_values.clip(lower=1e-300))
    figure = Figure((5.6 + 0.75 * significance.shape[1], 1 + 0.22 * max(len(best), 6)))
    axes = figure.subplots()
    cells = axes.pcolormesh(
        significance, cmap="Blues", vmin=0, vmax=max(3, significance.max().max()), edgecolors="white", linewidth=1
    )
    axes.set_xticks(np.arange(significance.shape[1]) + 0.5, significance.columns)
    axes.set_yticks(
        np.arange(len(best)) + 0.5, [truncate_text(name, 55) for name in best["name"].astype("str").fillna(best["set"])]
    )
    axes.set(frame_on=False, ylim=(len(best), 0))
    axes.tick_params(length=0)
    figure.colorbar(cells, label="-log10 q", shrink=0.7).outline.set_visible(False)
    return figure
