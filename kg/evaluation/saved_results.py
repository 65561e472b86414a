"""Load an evaluation from the output file of `kgrank evaluate` or `kgrank enrich`."""

from os import PathLike
from pathlib import Path

import pandas as pd

from kg.core.labels import Label, select_comparable_cases
from kg.core.results import Evaluation
from kg.errors import InputError
from kg.output.files import unescape_formulas
from loaders import translate_read_errors

from . import metrics
from .protocols.held_out import CASE_COLUMNS
from .protocols.solved_cases import SOLVED_CASE_COLUMNS, select_primary_group


def load_evaluation(source: str | PathLike[str] | pd.DataFrame) -> Evaluation:
    if isinstance(source, Evaluation):
        return source
    rows = source if isinstance(source, pd.DataFrame) else _read_rows(Path(source))
    if {"part", "set", "q_value"} <= set(rows) or {"method", "degree", "median_rank"} <= set(rows):
        return Evaluation.from_rows(rows, {}, "")
    if list(rows) == SOLVED_CASE_COLUMNS:
        rows = select_primary_group(rows)[CASE_COLUMNS]
    if rows.empty or list(rows) != CASE_COLUMNS or rows["rank"].dtype.kind not in "if":
        message = "this table is not what `kgrank evaluate` (seeds, links, cases or bias) or `kgrank enrich` writes."
        raise InputError(message, None if isinstance(source, pd.DataFrame) else source)
    cases = rows.assign(unit=rows["query" if rows["query"].nunique() > 1 else "id"])
    labels = [Label.from_text(text) for text in rows["method"].unique()]
    verdict = metrics.format_verdict(select_comparable_cases(cases, labels))
    return Evaluation.from_rows(rows, {"summary": metrics.summarise_cases(cases, 0)}, verdict, labels)


def _read_rows(path: Path) -> pd.DataFrame:
    suffix, dtypes = path.suffix.lower(), dict.fromkeys(["id", "query", "set", "name"], "str")
    with translate_read_errors(path, ValueError):
        if suffix == ".parquet":
            return pd.read_parquet(path)
        if suffix in (".json", ".jsonl"):
            return pd.read_json(path, lines=suffix == ".jsonl", dtype=dtypes)
        delimiter = "," if suffix == ".csv" else "\t"
        rows = pd.read_csv(path, sep=delimiter, dtype=dtypes, keep_default_na=False, na_values=[""])
    return rows.assign(**{name: unescape_formulas(rows[name]) for name in dtypes if name in rows})
