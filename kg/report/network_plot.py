"""Plot the seeds and the top candidates. Each node, label and edge has an SVG id for explanation.js."""

import textwrap
from itertools import cycle
from typing import Any

import igraph
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from numpy.typing import NDArray

from .style import TEXT_COLOUR, truncate_text

WIDTH_INCHES = 8.0
MARKERS = "osD^vP"
CHARACTER_WIDTH_INCHES, LINE_HEIGHT_INCHES, MARKER_HEIGHT_INCHES = 0.085, 0.14, 0.26
MAX_LINE_CHARACTERS, MAX_LABEL_CHARACTERS = 20, 60


def plot_network(nodes: pd.DataFrame, edges: pd.DataFrame, line_styles: dict[str, dict[str, Any]]) -> Figure:
    """`edges` refers to the index of `nodes`. `line_styles` is by layer, in the order of the legend."""
    labels = _format_labels(nodes)
    endpoints = np.column_stack([nodes.index.get_indexer(edges[column]) for column in ("source", "target")])
    positions, height = _compute_layout(endpoints, np.array([_estimate_box_size(label) for label in labels]))
    layers = [layer for layer in line_styles if layer in set(edges["layer"])]
    legend_height = 0.2 * (1 + (len(layers) + nodes["type"].nunique() + 4) // 4)
    total_height = height + legend_height
    figure = Figure((WIDTH_INCHES, total_height))
    figure.set_layout_engine("none")  # so that a unit of the layout is an inch
    axes = figure.add_axes((0, legend_height / total_height, 1, height / total_height))
    # Parallel edges from different layers get different curvatures.
    parallel = edges.groupby([endpoints.min(axis=1), endpoints.max(axis=1)])["layer"]
    directions = np.sign(endpoints[:, 1] - endpoints[:, 0])
    curvatures = 0.16 * (parallel.cumcount() - (parallel.transform("size") - 1) / 2) * directions
    for index, (edge, pair, curvature) in enumerate(zip(edges.itertuples(), endpoints, curvatures, strict=True)):
        arrow = FancyArrowPatch(
            *positions[pair],
            arrowstyle="-|>" if edge.directed else "-",
            connectionstyle=f"arc3,rad={curvature}",
            shrinkB=6 * edge.directed,
            mutation_scale=7,
            linewidth=0.5 + 0.7 * min(edge.weight, 1),
            alpha=0.55,
            gid=f"edge-{index}",
            in_layout=False,
            **line_styles[edge.layer],
        )
        axes.add_artist(arrow)
    markers = dict(zip(nodes["type"].unique(), cycle(MARKERS), strict=False))
    marker_style: dict[str, Any] = {"markeredgecolor": TEXT_COLOUR, "zorder": 3, "clip_on": False}
    text_style: dict[str, Any] = {"size": 8, "ha": "center", "va": "top", "zorder": 4, "in_layout": False}
    for node, label, (x, y) in zip(nodes.itertuples(), labels, positions, strict=True):
        size = 11 if node.is_seed else 5 if np.isnan(node.rank) else 6 + 8 / np.sqrt(node.rank)
        fill, weight = (TEXT_COLOUR, "bold") if node.is_seed else ("white", None)
        axes.plot(x, y, markers[node.type], markersize=size, color=fill, gid=f"node-{node.Index}", **marker_style)
        axes.text(x, y - 0.11, label, weight=weight, gid=f"label-{node.Index}", **text_style)
    axes.set(xlim=(0, WIDTH_INCHES), ylim=(0, height))
    axes.set_axis_off()
    handles = [Line2D([], [], linewidth=2, **line_styles[layer]) for layer in layers]
    for marker in markers.values():
        handles.append(Line2D([], [], linestyle="", marker=marker, color="white", markeredgecolor=TEXT_COLOUR))
    handles.append(Line2D([], [], linestyle="", marker="o", color=TEXT_COLOUR))
    legend_labels = [*(truncate_text(layer, 24) for layer in layers), *markers, "seed"]
    figure.legend(handles, legend_labels, loc="lower center", ncols=4, fontsize=8)
    return figure


def _format_labels(nodes: pd.DataFrame) -> list[str]:
    """Truncate and wrap. Duplicates are not truncated, and remaining duplicates get their type and ID."""
    labels = nodes["label"].map(lambda label: truncate_text(label, MAX_LABEL_CHARACTERS))
    for fallback in (nodes["label"], nodes["label"] + " (" + nodes["type"] + " " + nodes["id"] + ")"):
        labels = labels.mask(labels.duplicated(keep=False), fallback)
    return [textwrap.fill(label, MAX_LINE_CHARACTERS) for label in labels]


def _estimate_box_size(label: str) -> tuple[float, float]:
    """The width and height of the bounding box of a marker with its label."""
    lines = label.splitlines() or [""]
    width = max(0.4, CHARACTER_WIDTH_INCHES * max(map(len, lines))) + 0.08
    return width, MARKER_HEIGHT_INCHES + LINE_HEIGHT_INCHES * len(lines)


def _compute_layout(endpoints: NDArray[np.intp], boxes: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """The marker positions and the total height. Connected components are packed in rows, the largest first."""
    graph, positions = igraph.Graph(len(boxes), endpoints).simplify(), np.empty((len(boxes), 2))
    left = top = bottom = 0.0
    for component in sorted(graph.connected_components(), key=len, reverse=True):
        offsets, size = _compute_component_layout(graph.subgraph(component), boxes[component])
        if left + size[0] > WIDTH_INCHES:
            left, top = 0, bottom + 0.2
        positions[component] = offsets + np.array([left, top])
        left, bottom = left + size[0] + 0.3, max(bottom, top + size[1])
    positions[:, 0] += (WIDTH_INCHES - (positions[:, 0] + boxes[:, 0] / 2).max()) / 2
    # Convert box centres, measured from the top, to marker positions, measured from the bottom.
    positions[:, 1] = bottom - positions[:, 1] + boxes[:, 1] / 2 - MARKER_HEIGHT_INCHES / 2
    return positions, bottom


def _compute_component_layout(
    graph: igraph.Graph, boxes: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The Kamada-Kawai layout with overlap removal, and the size of its area, which grows until the boxes fit."""
    if len(boxes) == 1:
        return boxes / 2, boxes[0]
    initial = np.array(graph.layout_kamada_kawai(seed=graph.layout_circle().coords).coords)
    initial = (initial - initial.min(axis=0)) / np.maximum(np.ptp(initial, axis=0), 1e-9)
    area = 2.6 * boxes.prod(axis=1).sum()
    width = np.clip(np.sqrt(2 * area), boxes[:, 0].max(), WIDTH_INCHES)
    size = np.array([width, max(area / width, boxes[:, 1].max())])
    min_distances = (boxes[:, None] + boxes) / 2
    order = np.sign(np.subtract.outer(*[np.arange(len(boxes))] * 2))[..., None]
    while True:
        positions = boxes / 2 + initial * (size - boxes)
        for step in range(300):
            differences = positions[:, None] - positions + 1e-6 * order
            overlap = np.maximum(min_distances - np.abs(differences), 0) * np.abs(order)
            if overlap.min(axis=-1).max() < 0.02:
                return positions, size
            # Separate along the axis of least overlap; after 150 steps only vertically, since a row may be full.
            axis_mask = np.maximum((overlap / min_distances).argmin(axis=-1), step >= 150)[..., None] == [0, 1]
            axis_mask &= overlap.all(axis=-1, keepdims=True)
            shifts = 0.5 * (np.sign(differences) * np.minimum(overlap + 0.02, 0.1) * axis_mask).sum(axis=1)
            positions = np.clip(positions + shifts, boxes / 2, size - boxes / 2)
        size = np.minimum(1.15 * size, [WIDTH_INCHES, np.inf])
