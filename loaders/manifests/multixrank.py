"""MultiXrank's `config.yml`: its layers, and its parameters and seeds as a preset for `rank`."""

import hashlib
import json
import re
from collections import Counter
from fractions import Fraction
from itertools import permutations
from pathlib import Path
from typing import Any

import pandas as pd

from loaders.formats.base import drop
from loaders.formats.edge_table import EdgeTable
from loaders.knowledge.schemas import to_node_type
from loaders.layer import LayerTable, LoadStatistics, normalise_node_type
from loaders.provenance import Preset, Provenance
from loaders.seeds.node_list import read_ids
from loaders.tables.documents import parse_yaml
from loaders.tables.opening import open_table
from loaders.tables.text import get_file_stem, read_text
from loaders.utils.arrays import arrow_isin
from loaders.utils.errors import InputError


def read_multixrank_config(path: Path) -> list[LayerTable]:
    try:
        # Scalars stay strings, as in MultiXrank: the graph type 01 is not the number 1.
        config = parse_yaml(read_text(path), path, scalars_as_text=True)
        types_by_name = {name: _parse_node_type(name) for name in config["multiplex"]}
        tables = _read_layers(config, types_by_name, path.parent)
        preset = _build_preset(config, types_by_name, tables, path.parent)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(
            f"a MultiXrank configuration needs {error}, which is missing or not a multiplex.", path
        ) from None
    except (TypeError, ValueError, IndexError, AttributeError, ZeroDivisionError) as error:
        raise InputError(
            f"a value or a list length is invalid for a MultiXrank configuration ({error}).", path
        ) from None
    for table in tables:
        table.provenance = Provenance(graph=path.name, preset=preset)
        table.checksum = hashlib.sha256(json.dumps([table.checksum, preset.to_dict()]).encode()).hexdigest()
    return tables


def _parse_node_type(name: str) -> str:
    try:
        return normalise_node_type(name)
    except InputError:
        return to_node_type(f"multiplex {name}")


def _read_layers(config: dict[str, Any], types_by_name: dict[str, str], directory: Path) -> list[LayerTable]:
    bipartite = config.get("bipartite") or {}
    stems = Counter(
        get_file_stem(Path(file))
        for file in [*(file for section in config["multiplex"].values() for file in section["layers"]), *bipartite]
    )

    def read_layer(
        file: str, graph_type: str, between: tuple[str, str], ids_by_type: dict[str, pd.Index] | None = None
    ) -> LayerTable:
        if not re.fullmatch("[01]{2}", graph_type):
            raise ValueError(f"graph_type {graph_type}")
        directed, weighted = (digit == "1" for digit in graph_type)
        content = EdgeTable(header=False, columns=["1", "2", "3"][: 2 + weighted], scale=False).read(
            open_table(directory / file)
        )
        pairs = (
            content.pairs
            if ids_by_type is None
            else _drop_dangling_links(
                content.pairs, ids_by_type[between[0]], ids_by_type[between[1]], directed, content.statistics
            )
        )
        name = (
            get_file_stem(Path(file))
            if stems[get_file_stem(Path(file))] == 1
            else "_".join([*dict.fromkeys(between), get_file_stem(Path(file))])
        )
        return LayerTable.from_pairs(
            name, pairs, between=between, directed=directed, statistics=content.statistics, origin=str(directory / file)
        )

    tables = [
        read_layer(file, graph_type, (types_by_name[name], types_by_name[name]))
        for name, section in config["multiplex"].items()
        for file, graph_type in zip(
            section["layers"], section.get("graph_type", ["00"] * len(section["layers"])), strict=True
        )
    ]
    ids_by_type = {node_type: _collect_node_ids(tables, node_type) for node_type in types_by_name.values()}
    return tables + [
        read_layer(
            file,
            section.get("graph_type", "00"),
            (types_by_name[section["source"]], types_by_name[section["target"]]),
            ids_by_type,
        )
        for file, section in bipartite.items()
    ]


def _drop_dangling_links(
    pairs: Any, sources: pd.Index, targets: pd.Index, directed: bool, statistics: LoadStatistics
) -> pd.DataFrame:
    """Drop the links to nodes that are in no layer of their type. An undirected link may have either orientation."""
    is_forward = arrow_isin(pairs["source"], sources) & arrow_isin(pairs["target"], targets)
    is_reversed = (
        ~is_forward & arrow_isin(pairs["target"], sources) & arrow_isin(pairs["source"], targets) & (not directed)
    )
    pairs = pairs.assign(
        source=pairs["source"].mask(is_reversed, pairs["target"]),
        target=pairs["target"].mask(is_reversed, pairs["source"]),
    )
    return drop(pairs, ~(is_forward | is_reversed), "cut: an end is in no layer of its type", statistics)


def _collect_node_ids(tables: list[LayerTable], node_type: str) -> pd.Index:
    return (
        pd.Index([], dtype="str")
        .append([table.ids[node_type] for table in tables if table.between == (node_type, node_type)])
        .unique()
    )


def _build_preset(
    config: dict[str, Any], types_by_name: dict[str, str], tables: list[LayerTable], directory: Path
) -> Preset:
    def parse_numbers(values: list[str]) -> list[float]:
        return [float(Fraction(value)) for value in values]

    types, layers = (
        list(types_by_name.values()),
        {
            node_type: [table.name for table in tables if table.between == (node_type, node_type)]
            for node_type in types_by_name.values()
        },
    )
    # `lamb` is indexed [target type, source type]. The default is proportional to the target's layer count.
    layer_count = sum(map(len, layers.values()))
    lamb = (
        [parse_numbers(row) for row in config["lamb"]]
        if "lamb" in config
        else [[len(layers[node_type]) / layer_count] * len(types) for node_type in types]
    )
    parameters = {
        "restart": float(Fraction(config.get("r", "0.7"))),
        "delta": {
            types_by_name[name]: float(Fraction(section.get("delta", "0.5")))
            for name, section in config["multiplex"].items()
        },
        "lambda_": {
            f"{types[source]}:{types[target]}": lamb[target][source]
            for source, target in permutations(range(len(types)), 2)
        },
        "layer_weight": {
            layer: weight
            for name, section in config["multiplex"].items()
            if "tau" in section
            for layer, weight in zip(layers[types_by_name[name]], parse_numbers(section["tau"]), strict=True)
        },
    } | ({"eta": dict(zip(types, parse_numbers(config["eta"]), strict=True))} if "eta" in config else {})
    ids = read_ids(directory / config["seed"]) if "seed" in config else []
    ids_by_type = {node_type: set(_collect_node_ids(tables, node_type)) for node_type in types}
    seeds = [
        (node_type, seed)
        for seed in ids
        for node_type in [node_type for node_type in types if seed in ids_by_type[node_type]] or [""]
    ]
    # The default restart probability of a type is inversely proportional to its seed count.
    counts = Counter(node_type for node_type, _ in seeds if node_type)
    eta = {
        node_type: 1 / count / sum(1 / other_count for other_count in counts.values())
        for node_type, count in counts.items()
    }
    return Preset(layers=sorted(table.name for table in tables), parameters=parameters, seeds=seeds, eta=eta)
