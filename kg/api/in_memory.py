"""The calls that also accept a `Network` in memory, as functions whose first argument is the graph."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from kg.core.network import Network

from .evaluation import EvaluationMethods
from .graph import Graph
from .loci import LociMethods
from .ranking import RankingMethods


class _MemoryGraph(RankingMethods, LociMethods, EvaluationMethods):
    pass


def _make_function[**Parameters, Result](
    method: Callable[Concatenate[Any, Parameters], Result],
) -> Callable[Concatenate[Graph | Network, Parameters], Result]:
    @wraps(method)
    def call_method(graph: Graph | Network, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        return method(_MemoryGraph(graph) if isinstance(graph, Network) else graph, *arguments, **keywords)

    return call_method


rank = _make_function(Graph.rank)
rank_many = _make_function(Graph.rank_many)
ranker = _make_function(Graph.ranker)
loci = _make_function(Graph.loci)
evaluate = _make_function(Graph.evaluate)
