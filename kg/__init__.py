"""kgrank: which genes and phenotypes to study next.

graph = kg.open("kgrank.db")
graph.load("ppi.tsv")
graph.rank(["NOTCH3", "HTRA1"]).top(20)

The imports are lazy, so that `kgrank --help` loads no numeric library.
"""

lazy from loaders import CancelledError, Notice, SeedTable, TableSource, cancel_on

lazy from . import methods
lazy from .api.graph import Graph, open
lazy from .api.in_memory import evaluate, loci, rank, rank_many, ranker
lazy from .api.ranker import Ranker
lazy from .core.network import Layer, Network
lazy from .core.records import RunRecord
lazy from .core.results import Batch, Evaluation, Explanation, LociRanking, Ranking, Table
lazy from .errors import InputError, KgrankError, StoreError
lazy from .methods.base import Method
lazy from .output.subnetwork import Subnetwork

__all__ = [
    "Batch",
    "CancelledError",
    "Evaluation",
    "Explanation",
    "Graph",
    "InputError",
    "KgrankError",
    "Layer",
    "LociRanking",
    "Method",
    "Network",
    "Notice",
    "Ranker",
    "Ranking",
    "RunRecord",
    "SeedTable",
    "StoreError",
    "Subnetwork",
    "Table",
    "TableSource",
    "cancel_on",
    "evaluate",
    "loci",
    "methods",
    "open",
    "rank",
    "rank_many",
    "ranker",
]
