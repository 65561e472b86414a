"""Profile a table: its header, and each column's name hints and sample values."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from statistics import median, mode

import pandas as pd

from loaders.utils.errors import ErrorCode, InputError
from loaders.utils.messages import format_list

from .cells import (
    ID_NODE_TYPES,
    MISSING,
    NUMERIC_SHAPES,
    REFERENCE_PATTERN,
    TOTAL_ROW_PATTERN,
    Shape,
    extract_first_item,
    get_shape,
)
from .headers import are_numbered_names, find_header, get_modal_width, is_horizontal_rule
from .names import COORDINATE_TOKENS, ColumnNameHints, parse_name_hints, tokenise_name
from .source import ColumnPreview
from .table import Node, Row, Table, normalise_name

FLAG_VALUES = {"true", "false", "yes", "no", "+", "-1", "0", "1"}
MAX_CATEGORY_COUNT = 12
MAX_LISTED_COLUMNS, MAX_SAMPLE_LENGTH = 40, 24
MIN_MEDIAN_NUMERIC_ID = 1000  # integers with a larger median are more likely IDs than weights


@dataclass(eq=False)
class Column:
    table: Table
    index: int
    name: str  # verbatim; empty if the column has no header cell
    cells: list[str]  # from the sampled rows
    hints: ColumnNameHints

    def __str__(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.index + 1}"

    @property
    def option_value(self) -> str:
        """The name or number that selects this column in the `columns` option."""
        return self.name if re.fullmatch(r"[A-Za-z][\w.]*", self.name) else str(self.index + 1)

    @cached_property
    def name_key(self) -> str:
        return normalise_name(self.name)

    def format_sample(self, count: int = 2) -> str:
        values = [*dict.fromkeys(self.values)][:count]
        return ", ".join(text if len(text) <= MAX_SAMPLE_LENGTH else f"{text[:MAX_SAMPLE_LENGTH]}…" for text in values)

    @cached_property
    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell not in MISSING and not re.fullmatch(TOTAL_ROW_PATTERN, cell)]

    @cached_property
    def distinct_items(self) -> set[str]:
        return set(map(extract_first_item, self.values))

    @cached_property
    def shape(self) -> Shape | None:
        shapes = [get_shape(value) for value in self.values]
        numbers = [cell_shape for cell_shape in shapes if cell_shape in NUMERIC_SHAPES]
        if 2 * len(numbers) >= len(shapes) > 0:
            return Shape.REAL if Shape.REAL in numbers else Shape.INTEGER
        return mode(shapes) if shapes else None

    @property
    def is_numeric(self) -> bool:
        return self.shape in NUMERIC_SHAPES

    @cached_property
    def integers(self) -> list[int]:
        return [int(digits) for value in self.values if (digits := value.removesuffix(".0")).isdecimal()]

    @property
    def has_large_integers(self) -> bool:
        """Whether it holds integers of the magnitude of IDs."""
        return self.shape is Shape.INTEGER and median(self.integers or [0]) > MIN_MEDIAN_NUMERIC_ID

    @property
    def is_row_number(self) -> bool:
        """Whether it holds consecutive integers from 0 or 1."""
        numbers, hints = self.integers, self.hints
        if hints.namespace or hints.type or hints.endpoint is not None or len(numbers) != len(self.cells):
            return False
        has_enough_rows = len(numbers) > 2 or (self.index == 0 and (len(numbers) > 1 or not self.name))
        return has_enough_rows and numbers[:20] in (list(range(start, start + len(numbers)))[:20] for start in (0, 1))

    @property
    def is_increasing(self) -> bool:
        """Whether it holds strictly increasing integers, such as the row numbers of a filtered table."""
        return len(self.integers) == len(self.cells) and all(low < high for low, high in pairwise(self.integers))

    @property
    def is_annotation(self) -> bool:
        """Whether it holds row metadata, rather than node IDs or weights."""
        if self.hints.is_annotation or (self.is_numeric and set(tokenise_name(self.name)) & set(COORDINATE_TOKENS)):
            return True
        has_flag_values = {value.lower() for value in self.distinct_items} <= FLAG_VALUES
        is_sign_or_flag = has_flag_values and (not self.is_numeric or "-1" in self.distinct_items)
        return is_sign_or_flag or all(re.fullmatch(REFERENCE_PATTERN, value) for value in self.values)

    @property
    def is_categorical(self) -> bool:
        """Whether it has few distinct values, none of which resemble IDs."""
        has_few_values = len(self.distinct_items) <= min(MAX_CATEGORY_COUNT, max(3, len(self.values) // 2))
        has_id_shape = self.shape in (Shape.INTEGER, Shape.CODE) or re.search(r"\d", "".join(self.distinct_items))
        return has_few_values and not has_id_shape and not self.is_resolvable

    @cached_property
    def nodes(self) -> list[Node | None]:
        """The graph node that each cell resolves to."""
        texts = self.add_prefix(pd.Series([*map(extract_first_item, self.cells)], dtype="str")).tolist()
        matches = self.table.resolve_nodes(texts)
        return [None if text in MISSING else node for text, node in zip(texts, matches, strict=True)]

    @property
    def is_resolvable(self) -> bool:
        """Whether most values resolve. Any small integer is an Entrez ID, so numbers need an ID-like column name."""
        if self.is_numeric and not (self.hints.namespace or self.hints.type):
            return False
        return 2 * sum(node is not None for node in self.nodes) > len(self.values)

    @cached_property
    def types_by_value(self) -> tuple[str, ...]:
        for pattern, node_types in ID_NODE_TYPES.items():
            if sum(bool(re.fullmatch(pattern, text)) for text in self.distinct_items) > 0.9 * len(self.distinct_items):
                return node_types
        return ()

    @property
    def types(self) -> tuple[str, ...]:
        """The node types implied by its ID patterns or its name, the most likely first; empty if unknown."""
        return self.types_by_value or ((self.hints.type,) if self.hints.type else ())

    @cached_property
    def prefix(self) -> str:
        """The namespace prefix for bare numeric IDs; empty if the graph stores these nodes without it."""
        namespace = self.hints.namespace
        if not namespace or not namespace.prefix or self.shape is not Shape.INTEGER:
            return ""
        bare_ids = sorted(self.distinct_items) if namespace.type != "gene" else []
        nodes = self.table.resolve_nodes(bare_ids) if bare_ids else []
        is_stored_bare = any(node == (namespace.type, text) for text, node in zip(bare_ids, nodes, strict=True))
        return "" if is_stored_bare else namespace.prefix

    def add_prefix(self, ids: pd.Series) -> pd.Series:
        if not (self.prefix and self.hints.namespace):
            return ids
        numbers = ids.str.removesuffix(".0")
        return ids.mask(numbers.str.isdecimal(), self.prefix + numbers.str.zfill(self.hints.namespace.digit_count))

    def has_common_values(self, other: Column) -> bool:
        items, other_items = self.distinct_items, other.distinct_items
        return len(items & other_items) >= 0.1 * min(len(items), len(other_items)) > 0

    def is_equivalent_to(self, other: Column) -> bool:
        """Whether both columns identify the same node in each row, such as a gene symbol and its Entrez ID."""
        pairs = {pair for pair in zip(self.cells, other.cells, strict=True) if not set(pair) & set(MISSING)}
        if not pairs or 0.9 * len(pairs) > min(len(set(cells)) for cells in zip(*pairs, strict=True)):
            return False
        if sum(first == second for first, second in pairs) > 0.8 * len(pairs):
            return True
        has_same_format = self.shape is other.shape and self.hints.namespace == other.hints.namespace
        if has_same_format and self.shape is not Shape.CODE:
            return False
        has_similar_name = self.name and other.name and self.hints.qualifiers == other.hints.qualifiers
        common_types = set(self.types) & set(other.types)
        has_same_subject = common_types or (self.hints.qualifiers and not (self.types and other.types))
        if has_similar_name and has_same_subject and not has_same_format:
            return True
        nodes = [(first, second) for first, second in zip(self.nodes, other.nodes, strict=True) if first and second]
        return sum(first == second for first, second in nodes) > 0.5 * len(nodes)


@dataclass
class TableProfile:
    table: Table
    header: Row | None
    columns: list[Column]
    first_row: Row | None  # the first data row
    title_rows: list[Row]  # the rows above the data, except the header and comments

    @classmethod
    def from_table(cls, table: Table, header: Row | bool | None = None, expected: Sequence[str] = ()) -> TableProfile:
        """`header` overrides detection. A row that has all the `expected` names is the header."""
        if not isinstance(header, Row) and header is not False:
            header = find_header(table, expected, is_required=bool(header))
        header, header_line, header_cells = (header, header.line, header.cells) if header else (None, 0, [])
        content_rows = [row for row in table.head if not row.is_comment]
        body = [row for row in content_rows if row.line > header_line and not is_horizontal_rule(row)]
        while not header and body[1:] and len(body[0].cells) == 1 < get_modal_width(body) and " " in body[0].cells[0]:
            body = body[1:]
        first_data_line = body[0].line if body else header_line + bool(header)
        titles = [row for row in content_rows if row.line < first_data_line and row.line != header_line]
        width = len(header_cells) if header else max((len(row.cells) for row in body), default=0)
        width = max(width, get_modal_width(body))
        sample = [row for row in body if not header or row.keys != header.keys]
        sample += [row for row in table.sample_rows if len(row.cells) <= width and not row.is_comment]

        def make_column(index: int, name: str) -> Column:
            hints = parse_name_hints("" if are_numbered_names([name]) else name)
            return Column(table, index, name, [row.get_cell(index) for row in sample], hints)

        columns = [*starmap(make_column, enumerate(header_cells + [""] * (width - len(header_cells))))]
        if header and len(header_cells) == width - 1:  # R writes no header cell for its row names
            shifted = [*starmap(make_column, enumerate(["", *header_cells]))]
            columns = shifted if _is_better_alignment(shifted, columns) else columns
        return cls(table, header, columns, body[0] if body else None, titles)

    @property
    def width(self) -> int:
        """The column count up to the last named column. Any later cell comes from a stray delimiter."""
        return max((column.index + 1 for column in self.columns if column.name), default=len(self.columns))

    @property
    def preamble_length(self) -> int:
        """The number of lines before the first data row."""
        return max((row.line for row in (*self.title_rows, self.header) if row), default=0)

    def get_column(self, name: str) -> Column:
        """Look up a column by name or by 1-based number."""
        if column := self.find_reference(name):
            return column
        context, advice = self.table.options.context, "A column number from 1 is also accepted."
        if other_tables := [other for other in context.all_names if other != context.name]:
            advice += f" For another table, prefix its name, as in {other_tables[0]}.id=NAME."
        raise self.make_error(f"there is no column {name!r}.", self.columns, advice, "unknown_name")

    def find_reference(self, name: str) -> Column | None:
        if name.isdecimal():
            return self.columns[int(name) - 1] if len(name) < 9 and 0 < int(name) <= len(self.columns) else None
        exact_match = next((column for column in self.columns if column.name == name != ""), None)
        return exact_match or (self.find_column(name) if normalise_name(name) else None)

    def format_reference(self, column: Column) -> str:
        """The text that selects this column in an option: its name if that is unambiguous, or else its number."""
        is_plain = re.fullmatch(r"[^-<>=!,'][^<>=!,']*", column.name) and column.name.isprintable()
        is_unique = column.name_key != "none" and self.find_reference(column.name) is column
        return column.name if is_plain and is_unique else str(column.index + 1)

    def format_column_options(self, roles: Mapping[str, Column | str]) -> str:
        references = (self.format_reference(value) if isinstance(value, Column) else value for value in roles.values())
        return self.table.options.context.format_option("column", dict(zip(roles, references, strict=True)))

    def find_column(self, *names: str) -> Column | None:
        """The first of `names` that the table has, ignoring case and punctuation."""
        keys = [*map(normalise_name, names)]
        return next((column for name in keys for column in self.columns if column.name_key == name), None)

    def make_error(
        self, problem: str, columns: Iterable[Column], advice: str, code: ErrorCode = "ambiguous_table"
    ) -> InputError:
        columns = list(columns)
        descriptions = [
            f"{column.index + 1} {column.name} ({column.format_sample() or 'empty'})".replace("  ", " ")
            for column in columns[:MAX_LISTED_COLUMNS]
        ]
        column_list = format_list([*descriptions, *columns[MAX_LISTED_COLUMNS:]], MAX_LISTED_COLUMNS)
        line, names = (self.header or self.first_row or Row(1, [])).line, [column.name for column in columns]
        message = f"{problem} The columns are: {column_list}. {advice}"
        return self.table.make_error(message, line, code=code, columns=names)

    def describe_roles(self, roles: Sequence[tuple[str, Column]], values: Sequence[Column] = ()) -> str:
        """Describe each column's role, with the first row as an example. Also appends to `context.preview`."""
        assignments = ", ".join(f"{column} as {role}" for role, column in roles)
        if values:
            assignments += f", and {format_list((column.name or column.index + 1 for column in values), 4)} as values"
        role_names = dict.fromkeys(values, "value") | {column: role for role, column in reversed(roles)}
        used_columns = [*(column for _, column in roles), *values]
        example = format_list((column.cells[0] for column in used_columns if column.cells), len(roles) + 2)
        unused = [column.name or str(column) for column in self.columns if column not in role_names and column.values]
        if (context := self.table.options.context).preview is not None:
            for column in self.columns:
                name, role = column.name or str(column.index + 1), role_names.get(column, "not used")
                context.preview.append(ColumnPreview(context.name, name, role, column.format_sample(3)))
        header = f"line {self.header.line} as the header, " if self.header and self.table.path else ""
        suffix = f"; not used: {format_list(unused, 12)}" if unused else ""
        return f"read {header}{assignments}, as in ({example}){suffix}"


def _is_better_alignment(shifted: Sequence[Column], unshifted: Sequence[Column]) -> bool:
    def matches_name(column: Column) -> bool:
        if column.hints.is_weight or column.hints.is_statistic:
            return column.is_numeric
        return column.hints.is_node_name and column.shape is not Shape.REAL

    if difference := sum(map(matches_name, shifted)) - sum(map(matches_name, unshifted)):
        return difference > 0
    row_names = shifted[0]
    is_unique = len(set(row_names.cells)) == len(row_names.cells)
    return row_names.is_increasing or (is_unique and not any(column.hints.is_node_name for column in shifted))


def group_equivalent_columns(columns: Iterable[Column]) -> list[list[Column]]:
    groups: list[list[Column]] = []
    for column in columns:
        if matching_group := next((group for group in groups if any(map(column.is_equivalent_to, group))), None):
            matching_group.append(column)
        else:
            groups.append([column])
    return groups


def filter_column_groups(
    groups: list[list[Column]], count: int, *preferences: Callable[[Column], object]
) -> list[list[Column]]:
    """Apply each preference in order: keep the groups with a column that satisfies it, if at least `count` remain."""
    for is_preferred in preferences:
        preferred = [group for group in groups if any(map(is_preferred, group))] if len(groups) > count else groups
        groups = preferred if len(preferred) >= count else groups
    return groups
