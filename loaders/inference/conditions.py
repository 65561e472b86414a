"""Conditions on rows, such as `TEST=ADD` or `padj<0.1`."""

import operator
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from loaders.tables.cells import parse_optional_numbers
from loaders.tables.p_values import parse_p_values
from loaders.tables.profile import Column, TableProfile
from loaders.utils.errors import InputError
from loaders.utils.messages import format_option

from .values import is_probability

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Condition(NamedTuple):
    column: Column
    operator: str
    operand: str  # a number; for `=` and `!=`, a comma-separated list of values
    is_from_user: bool = False

    def __str__(self) -> str:
        return f"{self.column.name or self.column} {self.operator} {self.operand}"

    @property
    def is_numeric(self) -> bool:
        return self.operator in COMPARISONS

    @property
    def is_user_threshold(self) -> bool:
        return self.is_from_user and self.is_numeric

    def evaluate(self, cells: pd.Series) -> NDArray[np.bool_]:
        if not self.is_numeric:
            accepted = [text.strip().lower() for text in (self.operand, *self.operand.split(","))]
            return np.asarray(cells.str.lower().isin(accepted).to_numpy() == (self.operator == "="))
        try:
            parsed = parse_optional_numbers(cells, self.column.table, f"value of {self.column}")
        except InputError:
            if not is_probability(self.column):
                raise
            parsed = 10.0 ** -parse_p_values(cells, self.column.table)
        return np.asarray(COMPARISONS[self.operator](parsed, float(self.operand)))


def parse_user_conditions(profile: TableProfile) -> list[Condition]:
    return [
        Condition(profile.get_column(name), comparison, operand, is_from_user=True)
        for name, comparison, operand in map(parse_condition, profile.table.options.conditions)
    ]


def parse_condition(text: str) -> tuple[str, str, str]:
    """The column name, the operator and the operand.

    >>> parse_condition("adj.P.Val <= 0.1")
    ('adj.P.Val', '<=', '0.1')
    """
    if not (match := re.fullmatch(r"\s*(.+?)\s*(<=|>=|!=|==|[<>=])\s*(.*?)\s*", text)):
        message = f"{format_option('where')} takes a condition such as cluster=T or 'padj<0.1', got {text!r}."
        raise InputError(message, code="invalid_option")
    name, comparison, operand = match.groups()
    if comparison in COMPARISONS and not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", operand):
        message = f"{format_option('where', text)} needs a number after {comparison}, got {operand!r}."
        raise InputError(message, code="invalid_option")
    return name, "=" if comparison == "==" else comparison, operand
