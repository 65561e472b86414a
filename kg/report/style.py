"""The style of all plots."""

import threading
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle, product
from typing import Any

import matplotlib as mpl

# The Okabe-Ito palette, which is safe for colour-blind readers.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#6B5B00"]
TEXT_COLOUR, GREY = "#1c2430", "#8a93a0"
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "kgrank",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
} | dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], TEXT_COLOUR)
_STYLE_LOCK = threading.RLock()


@contextmanager
def use_plot_style() -> Iterator[None]:
    """matplotlib reads these settings only from the process-wide `rcParams`, so one thread plots at a time."""
    with _STYLE_LOCK, mpl.rc_context(STYLE):
        yield


def assign_line_styles(names: Iterable[str], baselines: Container[str] = ()) -> dict[str, dict[str, Any]]:
    """A colour and a dash pattern for each name. Baselines are grey."""
    styles = cycle(product(["-", "--", ":", "-."], COLOURS))
    return {
        name: {"color": GREY, "linestyle": "-"}
        if name in baselines
        else dict(zip(("linestyle", "color"), next(styles), strict=True))
        for name in names
    }


def truncate_text(text: str, max_length: int) -> str:
    # Keep the suffix, which often distinguishes the subtypes of a disease.
    return text if len(text) <= max_length else f"{text[: max_length - 9].rstrip(' ,')}…{text[-8:].lstrip()}"
