"""One self-contained HTML file for a run or for evaluations, and its plots as files."""

import io
import re
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from kg.output.files import write_atomically
from kg.output.formatting import format_for_display, format_value, is_numeric

from .style import use_plot_style

TEMPLATE_DIRECTORY = Path(__file__).with_name("page")


@dataclass
class Report:
    template: str
    content: dict[str, Any]
    figures: dict[str, Figure] = field(default_factory=dict)

    def render_html(self) -> str:
        loader = jinja2.FileSystemLoader(TEMPLATE_DIRECTORY)
        environment = jinja2.Environment(
            loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
        )
        environment.filters |= {
            "format_value": format_for_display,
            "format_text": format_value,
            "is_numeric": is_numeric,
        }
        svgs = {name: _render_inline_svg(figure) for name, figure in self.figures.items()}
        return environment.get_template(self.template).render(**self.content, figures=svgs, version=version("kgrank"))

    def write(self, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(self.render_html(), "utf-8")

    def save_plots(self, directory: Path, extension: str) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        with use_plot_style():
            for name, figure in self.figures.items():
                figure.savefig(directory / f"{name}.{extension}", dpi=300)


def _render_inline_svg(figure: Figure) -> Markup:
    """The result is safe markup, because matplotlib escapes all text."""
    buffer = io.StringIO()
    with use_plot_style():
        figure.savefig(buffer, format="svg", dpi=160, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    # Remove the XML prolog, and the style sheet, which would apply to the whole page.
    return Markup(re.sub(r"(?s)^.*?(?=<svg)|<style.*?</style>", "", buffer.getvalue(), count=2))
