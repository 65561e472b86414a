"""Combine a scorer's explanations of nodes with their verdicts."""

from collections.abc import Sequence

from kg.core.explanations import NodeExplanation
from kg.core.network import Network
from kg.core.resolver import Resolver
from kg.core.results import Explanation, LociRanking, Ranking
from kg.errors import InputError
from kg.methods.base import Method, Scorer
from kg.ranking.request import build_recorded_method
from loaders import read_node_list
lazy from kg.studies.runs import restore_locus_scorer
lazy from kg.studies.scoring import Loci

from .formatting import format_path, summarise_reasons
from .verdicts import LocusVerdicts, RankVerdicts


def get_ranking_method(ranking: Ranking) -> Method:
    """`Loci` is not in the method registry, because it needs a study."""
    return Loci(**ranking.run.parameters) if isinstance(ranking, LociRanking) else build_recorded_method(ranking.run)


class Explainer:
    def __init__(self, network: Network, ranking: Ranking, scorer: Scorer | None = None):
        """`scorer` is the run's method, already prepared for `network`. By default it is prepared here."""
        self.network, self.ranking, self.method = network, ranking, get_ranking_method(ranking)
        self.rows, self.seeds = ranking.index_by_node(network)
        self.scorer: Scorer | None
        self.verdicts: LocusVerdicts | RankVerdicts
        if isinstance(ranking, LociRanking):
            self.scorer = scorer or restore_locus_scorer(ranking.run, network, self.seeds)
            self.verdicts = LocusVerdicts(network, ranking.run, self.rows)
        else:
            self.scorer = (scorer or self.method.prepare(network)) if self.method.can_explain else None
            self.verdicts = RankVerdicts(network, ranking.run, self.rows, self.seeds, self.method, self.scorer)

    def build_table(self, names: Sequence[str], resolver: Resolver, top: int | None, path_count: int) -> Explanation:
        """The table for the nodes in `names`, followed by the `top` best nodes."""
        entries, verdicts = resolver.resolve_entries(read_node_list(names)), {}
        unresolved = [entry for entry in entries if entry.node < 0]
        for entry, problem in zip(unresolved, resolver.diagnose_entries(unresolved), strict=True):
            if not problem.is_stored:
                raise InputError(problem.message, code="unknown_node", ids=[entry.entry.text])
            verdicts[entry.entry.text] = f"{problem.message} It has no rank in this run."
        nodes = [entry.node for entry in entries if entry.node >= 0]
        if top:
            nodes += self.network.find_indices(self.ranking.select_best(top, self.method.explained_type_count)).tolist()
        rows, labels, columns = [], self.network.labels, list(self.method.explanation_columns)
        for explanation in self.explain_nodes(nodes, path_count):
            node = self.network.nodes.iloc[explanation.node].tolist()
            verdicts[node[1]] = explanation.verdict
            rows += [[*node, "seed", labels[seed], share] for seed, share in explanation.seeds.items()]
            rows += [[*node, "layer", layer, share] for layer, share in explanation.layers.items()]
            rows += [[*node, "path", format_path(steps, labels), share] for share, steps in explanation.paths]
            rows += [
                [*node, reason.part, reason.text, reason.share, reason.frequency] for reason in explanation.reasons
            ]
        table = Explanation([dict(zip(columns, row, strict=False)) for row in rows], columns=columns)
        table.verdicts = verdicts
        return table

    def explain_nodes(self, nodes: Sequence[int], path_count: int) -> list[NodeExplanation]:
        """One explanation per distinct node. A node without a positive score gets only a verdict."""
        explanations = {node: NodeExplanation(node) for node in map(int, nodes)}
        scored_nodes = [node for node in explanations if node in self.rows.index and self.rows["score"][node] > 0]
        if self.scorer and scored_nodes:
            explanations |= zip(
                scored_nodes, self.scorer.explain_nodes(self.seeds, scored_nodes, path_count), strict=True
            )
        return [
            explanation._replace(
                verdict=" ".join([self.verdicts.format_verdict(node), *summarise_reasons(explanation.reasons)])
            )
            for node, explanation in explanations.items()
        ]
