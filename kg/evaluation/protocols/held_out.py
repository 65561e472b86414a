"""Evaluation on held-out seeds and links: rank the cases with each method configuration, and summarise."""

from abc import ABC
from collections.abc import Callable, Iterator, Sequence, Sized
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt

from kg.core.cluster import connect_workers
from kg.core.labels import BASELINE_LABEL, CHANCE_LABEL, Label, Variant, select_comparable_cases
from kg.core.network import Network, Pairs
from kg.core.resolver import Resolver, to_seeds
from kg.core.results import Evaluation
from kg.errors import InputError, format_list, format_option, format_usage, log
from kg.evaluation import metrics, splits, temporal_split
from kg.evaluation.comparison import MethodComparison, MethodConfiguration
from kg.evaluation.network_variants import add_virtual_disease_node, build_layer_variants
from kg.evaluation.runner import CaseRunner
from kg.evaluation.splits import Case
from kg.methods.base import Method
from loaders import read_node_list

from .base import SeedOptions

CASE_COLUMNS = ["method", "query", "id", "rank", "candidates"]
type CaseBuilder = Callable[[Method, Network], tuple[Network, Sequence[Case]]]


class Job(NamedTuple):
    """One partition of the cases, for one method configuration."""

    label: Label
    method: Method
    partition: int
    partition_count: int


class JobContext(NamedTuple):
    """The data that all jobs share."""

    options: HeldOutEvaluation
    networks: dict[Variant | None, Network]
    build_cases: CaseBuilder
    permutations: int
    candidate_mask: NDArray[np.bool_] | None


class HeldOutEvaluation(MethodComparison, ABC):
    uses_held_out_links = True

    holdout: Literal["link", "gene"] = "link"
    folds: Annotated[int, Field(ge=2)] | None = None
    compare_layers: bool = False
    unlinked_only: bool = False
    candidates: Any = None

    def list_predicted_links(self, network: Network) -> Pairs | None:
        """All links between the evaluated node types, or `None` for genes and diseases."""
        return None

    def build_candidate_mask(self, resolver: Resolver) -> NDArray[np.bool_] | None:
        """The nodes that a target is ranked against, or `None` for all."""
        if self.candidates is None:
            return None
        entries = resolver.resolve_list(read_node_list(self.candidates, resolver.resolve_nodes), "candidates")
        return np.isin(np.arange(len(resolver.network)), to_seeds(entries).nodes)

    def rank_cases(
        self, network: Network, build_cases: CaseBuilder, mask: NDArray[np.bool_] | None = None, permutations: int = 0
    ) -> pd.DataFrame:
        """A row for each target and method configuration, with the latter's `label`. `mask` selects the candidates."""
        networks: dict[Variant | None, Network] = {None: network}
        if self.compare_layers:
            networks.update(build_layer_variants(network).items())
        with connect_workers(self.scheduler) as workers:
            jobs = [
                Job(configuration.label._replace(variant=variant), configuration.method, index, workers.partition_count)
                for configuration in self.list_configurations()
                for variant, variant_network in networks.items()
                if not variant or _is_variant_relevant(configuration, variant_network, network)
                for index in range(workers.partition_count)
            ]
            context = JobContext(self, networks, build_cases, permutations, mask)
            rows = pd.concat(workers.map(_run_job, context, jobs), ignore_index=True)
        rows = rows.iloc[np.lexsort((rows["node"], rows["case"], rows["method"].factorize()[0]))].reset_index(drop=True)
        return rows.join(network.nodes.assign(degree=network.neighbour_counts), on="node")

    def build_evaluation(self, rows: pd.DataFrame, tables: dict[str, pd.DataFrame], min_count: int = 1) -> Evaluation:
        """Cases with the same `unit` are not independent, and are resampled together. Tests need `min_count` cases."""
        rows, notes = self._add_tuned_rows(rows)
        labels = rows.drop_duplicates("method")["label"].tolist()
        tables = {"summary": metrics.summarise_cases(rows, self.rng), **tables, "cdf": metrics.compute_rank_cdf(rows)}
        if self.compare_layers:
            tables["layers"] = metrics.run_ks_tests(rows, _list_layer_comparisons(labels), min_count)
        compared = select_comparable_cases(rows, labels)
        verdict = [_format_paired_verdict(compared, min_count), *notes, *_describe_seedless_cases(compared)]
        return Evaluation.from_rows(rows[CASE_COLUMNS], tables, " ".join(verdict), labels)

    def _add_tuned_rows(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """Add the cross-validated rows of each swept method, and return a note on each."""
        sweep_labels = [
            label for label in rows.drop_duplicates("method")["label"] if label.sweep_values and not label.variant
        ]
        tuned_tables, notes = [], []
        for name in dict.fromkeys(label.method for label in sweep_labels):
            sweep_rows = rows[rows["method"].isin([str(label) for label in sweep_labels if label.method == name])]
            tuned, settings = metrics.cross_validate_settings(sweep_rows, self.rng)
            tuned_tables.append(tuned.assign(method=f"{name} tuned", label=[Label(f"{name} tuned")] * len(tuned)))
            notes.append(f"'{name} tuned' selects its setting by cross-validation, most often {settings.mode()[0]}.")
        return pd.concat([*tuned_tables, rows], ignore_index=True), notes


class SeedEvaluation(SeedOptions, HeldOutEvaluation):
    """Leave-one-out cross-validation on the seeds of one disease."""

    name = "seeds"

    holdout: Literal["link", "gene"] = "gene"  # a gene's links to other diseases are data leakage
    one_at_a_time: bool = False
    permutations: Annotated[NonNegativeInt, Field(le=100_000)] = 0  # with `one_at_a_time`, keep only significant ranks

    def evaluate(self, network: Network, resolver: Resolver) -> Evaluation:
        seeds = self.load_seeds(resolver)
        if self.one_at_a_time:
            cases = splits.build_single_seed_cases(network, seeds, self.holdout)
            mask = self.build_candidate_mask(resolver)
            rows = self.rank_cases(network, lambda _, variant: (variant, cases), mask, self.permutations)
            return self._summarise_single_seed_cases(rows.assign(unit=rows["id"]))
        if self.permutations:
            raise _make_option_error("permutations", "requires", "one_at_a_time")
        splits.build_leave_one_out_cases(network, seeds, self.holdout)  # validates the seeds without the virtual node

        def build_cases(method: Method, variant: Network) -> tuple[Network, Sequence[Case]]:
            variant, variant_seeds = add_virtual_disease_node(method, variant, seeds)
            return variant, splits.build_leave_one_out_cases(variant, variant_seeds, self.holdout)

        rows = self.rank_cases(network, build_cases, self.build_candidate_mask(resolver))
        ranks = rows.pivot(index="id", columns="method", values="rank")[rows["method"].unique()]
        ranks[CHANCE_LABEL] = (rows.groupby("id")["candidates"].first() + 1) / 2
        names = rows.groupby("id")["name"].first()
        ranks = ranks.set_axis(names.fillna(names.index.to_series())).sort_index()
        ranks = pd.concat([ranks, ranks.agg(["median", "mean"])]).rename_axis(index="seed", columns=None)
        return self.build_evaluation(rows.assign(unit=rows["id"]), {"seeds": ranks.reset_index()})

    def _summarise_single_seed_cases(self, rows: pd.DataFrame) -> Evaluation:
        if self.permutations:
            # The paper's filter. It does not apply to the baseline, which ignores the seeds.
            is_significant = rows["p_value"] <= np.where(rows["type"] == "gene", 0.05, 0.1)
            keep_mask = is_significant | rows["p_value"].isna() | (rows["method"] == BASELINE_LABEL)
            rows, count = rows[keep_mask], int((~keep_mask).sum())
            message = f"Dropped {count:,} ranks that are not significant in the permutation test."
            log.warning("ranks_not_significant", f"{message} This favours the methods with p-values.", count=count)
        tables = {"by_type": metrics.summarise_by_column(rows, "type", self.rng)}
        return self.build_evaluation(rows, tables, metrics.MIN_KS_CASE_COUNT if self.permutations else 1)


class LinkEvaluation(HeldOutEvaluation):
    """Link prediction over all diseases, on held-out links or on those of a later release."""

    name = "links"

    predict: str | None = None  # the layer whose links are held out
    test_links: Any = None
    test_terms: Any = None  # the later release's annotations of diseases
    test_ontology: Path | None = None
    sample: PositiveInt | None = None
    gene_seeds_only: bool = False

    def evaluate(self, network: Network, resolver: Resolver) -> Evaluation:
        if self.test_links is not None and self.holdout == "gene":
            raise _make_option_error("holdout", "cannot be combined with", "test_links")
        if self.test_links is not None and self.predict:
            raise _make_option_error("predict", "cannot be combined with", "test_links")
        if self.test_terms is not None and self.test_links is None:
            raise _make_option_error("test_terms", "requires", "test_links")
        if self.test_ontology and self.test_terms is None:
            raise _make_option_error("test_ontology", "requires", "test_terms")
        cases, is_gene = self._build_cases(network, resolver), network.get_type_mask("gene")
        if self.gene_seeds_only:
            total = sum(len(case.targets) for case in cases)
            cases = [case._replace(seeds=case.seeds.select_seeds(is_gene[case.seeds.nodes])) for case in cases]
            if not (cases := [case for case in cases if len(case.seeds.nodes)]):
                message = f"{format_option('gene_seeds_only')} leaves no seeds: no tested disease has another gene."
                raise InputError(message, code="insufficient_data")
            count = sum(len(case.targets) for case in cases)
            message = f"Testing the {count:,} of {total:,} links whose disease has another gene."
            log.info("links_with_gene_seeds", message, count=count, total=total)
        rows = self.rank_cases(network, lambda _, variant: (variant, cases), self.build_candidate_mask(resolver))
        rows["unit"] = rows["query"]
        tables = {"by_degree": metrics.summarise_by_degree(rows, self.rng)}
        if self.test_terms is not None:
            seeds = np.array(["genes" if is_gene[case.seeds.nodes[0]] else "terms" for case in cases])[rows["case"]]
            tables["by_seeds"] = metrics.summarise_by_column(rows.assign(seeds=seeds), "seeds", self.rng)
        return self.build_evaluation(rows, tables)

    def build_candidate_mask(self, resolver: Resolver) -> NDArray[np.bool_] | None:
        """With `test_terms`, the targets had no link, so the candidates are the genes that had none either."""
        mask = super().build_candidate_mask(resolver)
        if self.test_terms is not None:
            mask = np.ones(len(resolver.network), bool) if mask is None else mask
            mask[resolver.network.links[:, 0]] = False
        return mask

    def list_predicted_links(self, network: Network) -> Pairs | None:
        if self.predict is None:
            return None
        layers = [layer for layer in network.layers if set(layer.between) == set(network[self.predict].between)]
        return network.list_pairs(layers, self._select_target_type(network, self.predict))

    def _select_target_type(self, network: Network, layer_name: str) -> str:
        """The layer's node type that is ranked: genes first, diseases last."""
        if not (layer := network[layer_name]).is_bipartite:
            message = f"{format_option('predict')} must name a layer between two node types, got {layer.name!r}."
            raise InputError(message, code="invalid_option", layer=layer.name)
        node_type = min(layer.between, key=lambda name: (name == network.disease_type, name != "gene"))
        if unsupported := [
            str(label)
            for label, method in self.list_configurations()
            if not method.get_ranked_mask(network)[network.spans[node_type]].any()
        ]:
            message = f"{format_list(unsupported)} cannot rank {node_type} nodes. Use rwr-mh, rwrh or n2vh."
            raise InputError(message, code="invalid_option", methods=unsupported)
        return node_type

    def _build_cases(self, network: Network, resolver: Resolver) -> list[Case]:
        if self.test_links is None:
            links, all_links = network.links, self.list_predicted_links(network)
            if self.predict is not None:
                links = network.list_pairs([network[self.predict]], self._select_target_type(network, self.predict))
            if not len(links):
                load = format_usage("`kgrank load FILE --between gene phenotype`", "between=('gene', 'phenotype')")
                remedy = f"Load some with {load}, or name another layer with {format_option('predict')}."
                raise InputError(f"There are no gene-phenotype links to test. {remedy}", code="insufficient_data")
            return splits.build_link_cases(network, links[self._sample_indices(links)], self.holdout, all_links)
        rows = temporal_split.read_test_links(self.test_links, resolver)
        if self.test_terms is None:
            links = temporal_split.find_new_links(network, rows)
            return splits.build_time_split_cases(network, links[self._sample_indices(links)])
        cases = temporal_split.build_new_gene_cases(resolver, rows, self.test_terms, self.test_ontology)
        return [cases[index] for index in self._sample_indices(cases)]

    def _sample_indices(self, items: Sized) -> NDArray[np.intp]:
        return np.sort(np.random.default_rng(self.rng).permutation(len(items))[: self.sample])


def _make_option_error(option: str, relation: str, other_option: str) -> InputError:
    message = f"{format_option(option)} {relation} {format_option(other_option)}."
    return InputError(message, code="invalid_option", options=[option, other_option])


def _run_job(context: JobContext, job: Job) -> pd.DataFrame:
    options, networks, build_cases, permutations, mask = context
    network, cases = build_cases(job.method, networks[job.label.variant])
    method = job.method.adapt_to_layers(network) if job.label.variant else job.method
    links = options.list_predicted_links(networks[None])
    runner = CaseRunner(
        network, method, str(job.label), options.folds, options.rng, permutations, options.unlinked_only, mask, links
    )
    rows = runner.rank_cases(cases, job.partition, job.partition_count)
    queries = pd.array([cases[index].query for index in rows["case"]], dtype="str")
    return rows.assign(method=str(job.label), label=[job.label] * len(rows), query=queries)


def _list_layer_comparisons(labels: Sequence[Label]) -> list[tuple[str, str]]:
    """The full network against each variant, then the aggregated network against each single layer."""
    pairs = [(label._replace(variant=None), label) for label in labels if label.variant]
    single_layer_labels = [label for label in labels if label.variant and label.variant.kind == "only"]
    pairs += [(label._replace(variant=Variant("aggregated")), label) for label in single_layer_labels]
    return [(str(first), str(second)) for first, second in pairs if first in labels]


def _format_paired_verdict(rows: pd.DataFrame, min_count: int) -> str:
    """The verdict on the cases that every method has."""
    method_count = rows["method"].nunique()
    common = rows[rows.groupby(["query", "id"])["method"].transform("size") == method_count]
    if (count := len(common) // method_count) < min_count:
        return f"Only {count} cases have a rank from every method, too few to compare (minimum {min_count})."
    return metrics.format_verdict(common)


def _describe_seedless_cases(rows: pd.DataFrame) -> Iterator[str]:
    counts = rows["method"][~rows["has_usable_seed"] & (rows["method"] != BASELINE_LABEL)].value_counts(sort=False)
    if text := ", ".join(f"{count:,} for {name}" for name, count in counts.items()):
        usage = format_usage("kgrank evaluate links --gene-seeds-only", "evaluate('links', gene_seeds_only=True)")
        yield f"Cases without a usable seed, in which all genes tie: {text}. `{usage}` excludes them."


def _is_variant_relevant(configuration: MethodConfiguration, variant: Network, network: Network) -> bool:
    """Whether the method's input in `variant` is non-empty and differs from `network`. The baseline has no variants."""
    label, method = configuration
    if not method.uses_evidence and network.evidence.issuperset(set(network) ^ set(variant)):
        return False
    if method.ranked_types is None:
        return str(label) != BASELINE_LABEL
    gene_layers = variant.get_layers_within("gene")
    return bool(gene_layers) and (method.uses_links or gene_layers != network.get_layers_within("gene"))
