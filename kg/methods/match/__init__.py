"""Match a patient's features to diseases, by a likelihood ratio that uses each feature's frequency in each disease."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from kg.core.network import Network
from kg.core.seeds import Seeds
from kg.errors import format_count, format_list
from kg.methods.base import Method, Probability, Scorer

lazy from .model import LikelihoodModel, ModelParameters
lazy from .scorer import MatchScorer


class Match(Method):
    """Ranks diseases from ontology terms, and genes by their diseases."""

    name = "match"
    description = "computes a likelihood ratio from the frequencies of the patient's features in each disease"
    citation = "after Robinson et al., Am J Hum Genet 107:403 (2020)"
    disclaimer = "This ranking is for research, and is not a diagnosis."
    ranked_types = ("gene", "phenotype", "disease")
    gives_reasons = True
    supports_p_values = False
    no_p_values_reason = "compares diseases with each other, and not with random seeds"
    uses_excluded = True
    predicts_links = False
    keeps_all_candidates = True
    expected_seeds = "terms of the ontology that annotates the diseases"
    explained_type_count = 2
    explanation_columns = (*Method.explanation_columns, "frequency")
    hidden_report_columns = ("degree", "known")  # it uses no edge within a type, and ranks by known links only

    broader: Probability = 0.3  # the weight of a match through an ancestor term
    trust: PositiveFloat = 10  # the prior odds that a feature is caused by the disease, and not incidental
    size_power: Annotated[float, Field(ge=0, le=2)] = 0.6  # the exponent of the penalty on a disease's feature count
    exclusion: Annotated[float, Field(ge=0, lt=1)] = 0.05  # the penalty for an excluded feature, per unit frequency

    def warm_up(self) -> None:
        import_module(".scorer", __name__)

    def prepare(self, network: Network) -> Scorer:
        return MatchScorer(LikelihoodModel(network, ModelParameters(**self.model_dump())))

    def get_ranked_mask(self, network: Network) -> NDArray[np.bool_]:
        return (network.get_type_mask("gene") | network.get_type_mask(network.disease_type)) & ~network.is_ambiguous

    def get_unfiltered_mask(self, network: Network) -> NDArray[np.bool_]:
        return network.get_type_mask(network.disease_type)

    def diagnose_unreached_nodes(self, network: Network, seeds: Seeds, nodes: Sequence[int]) -> list[str]:
        return [
            "it has no disease with annotated features" if is_gene else "it has no annotated features"
            for is_gene in network.get_type_mask("gene")[nodes]
        ]

    def describe_query(self, seed_names: Sequence[str], subject: str) -> tuple[str, str]:
        return (
            f"Matches for {format_list(seed_names, 3)}",
            f"This run ranks {subject} by their match with the patient's {format_count(len(seed_names), 'feature')} "
            f"(the seeds): {format_list(seed_names, 8)}.",
        )
