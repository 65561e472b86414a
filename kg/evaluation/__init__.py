"""Evaluation protocols and metrics, which apply to every method."""

from typing import Any

from kg.core.leakage import drop_leaking_layers
from kg.core.network import Network
from kg.core.overlap import check_overlap
from kg.core.records import EvaluationRecord
from kg.core.resolver import IdentifierSource, Resolver
from kg.core.results import Evaluation
from loaders import Registry, TableSource

from .protocols.base import Protocol

PROTOCOLS: Registry[Protocol] = Registry(
    "evaluation",
    __name__,
    {
        "seeds": "protocols.held_out:SeedEvaluation",
        "links": "protocols.held_out:LinkEvaluation",
        "cases": "protocols.solved_cases:SolvedCaseEvaluation",
        "bias": "protocols.bias:BiasEvaluation",
        "gwas": "protocols.gwas:GwasEvaluation",
        "network": "protocols.structure:StructureEvaluation",
    },
)


def run_protocol(
    protocol: Protocol, network: Network, identifiers: IdentifierSource | None, allow_disjoint: bool
) -> Evaluation:
    if protocol.uses_held_out_links:
        network = drop_leaking_layers(network, identifiers)
    check_overlap(network, allow_disjoint=allow_disjoint or protocol.allows_disjoint_layers)
    evaluation = protocol.evaluate(network, Resolver(network, identifiers))
    # Seeds, tables and method objects are too large to record.
    values = {name: value.source if isinstance(value, TableSource) else value for name, value in protocol}
    settings = {name: value for name, value in values.items() if name != "seeds" and _is_recordable(value)}
    evaluation.run = EvaluationRecord(
        protocol=protocol.name, settings=settings, layers=list(network), network=network.checksum
    )
    return evaluation


def _is_recordable(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_recordable, value))
    return isinstance(value, str | int | float | dict)
