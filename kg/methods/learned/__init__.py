"""A supervised ranker, trained on the graph's own gene-disease links to predict held-out genes."""

from importlib import import_module
from typing import Annotated

from pydantic import Field

from kg.core.network import Network
from kg.methods.base import Method, Rng, Scorer

lazy from .model import LearnedScorer


class Learned(Method):
    """Compares genes with the known genes of similar diseases, in every layer, annotation and attribute."""

    name = "learned"
    description = "compares each gene with the known genes of similar diseases, in a model trained on this graph"
    ranked_types = ("gene",)
    requires_training = True
    uses_evidence = True
    gives_reasons = True
    keeps_all_candidates = True
    expected_seeds = "genes, diseases, or terms that annotate those"

    members: Annotated[int, Field(ge=1, le=20)] = 3  # of the ensemble
    rng: Rng = 0

    def warm_up(self) -> None:
        import_module(".model", __name__)

    def prepare(self, network: Network) -> Scorer:
        return LearnedScorer(network, self.members, self.rng, self.model_dump_json())
