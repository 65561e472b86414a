"""Evaluation on solved cases: the rank that each method gives a patient's recorded gene and disease."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from kg.core.network import Network
from kg.core.resolver import Resolver, group_by_query, to_seeds
from kg.core.results import Evaluation
from kg.core.seeds import Seeds
from kg.errors import InputError, format_count, format_list, log
from kg.evaluation import metrics
from kg.evaluation.splits import Case
from loaders import Entry, OneOrMany, Patient, list_cohort_features, read_candidates, read_cases

from .held_out import CASE_COLUMNS, HeldOutEvaluation

SOLVED_CASE_COLUMNS = [*CASE_COLUMNS, "target", "cited"]


class SolvedCaseEvaluation(HeldOutEvaluation):
    name = "cases"
    uses_held_out_links = False

    cases: Any
    method: OneOrMany[Any] = Field(default_factory=lambda: ["match"])
    skip_unknown: bool = True  # published cases often have terms that are newer than the graph

    def evaluate(self, network: Network, resolver: Resolver) -> Evaluation:
        cohort = read_cases(self.cases, resolver.resolve_nodes)
        features = group_by_query(resolver.resolve_seeds(list_cohort_features(cohort), skip_unknown=self.skip_unknown))
        seeds = {name: terms for name, entries in features.items() if len((terms := to_seeds(entries)).nodes)}
        patients = [case.patient for case in cohort]
        solved = [patient for patient in patients if patient.name in seeds and (patient.genes or patient.diseases)]
        if not solved:
            raise InputError("No case has both features and a recorded gene or disease.", code="insufficient_data")
        # Patients with the same gene are not independent.
        units = {patient.name: (patient.genes or patient.diseases)[0] for patient in solved}
        if skipped := [patient.name for patient in patients if patient.name not in units]:
            message = f"Skipped {format_list(skipped)}: no features, or neither a gene nor a disease."
            log.warning("cases_skipped", message, ids=skipped)

        cases, missing = self._build_cases(solved, seeds, resolver)
        if not cases:
            message = "None of the recorded genes and diseases is in the graph. Check that the IDs match."
            raise InputError(message, code="unknown_node")
        rows = self.rank_cases(network, lambda _, variant: (variant, cases))
        rows = pd.concat([rows, _rank_missing_last(missing, rows)], ignore_index=True)
        cited_papers = {paper for layer in network.layers for paper in (layer.provenance.papers or "").split()}
        is_cited = {
            patient.name: any(paper.upper().removeprefix("PMID:") in cited_papers for paper in patient.papers)
            for patient in solved
        }
        rows = rows.assign(cited=rows["query"].map(is_cited), unit=rows["query"].map(units))
        rows["target"] = np.where(rows["type"] == "gene", "gene", "disease")
        rows["group"] = rows["target"] + np.where(rows["cited"], ", paper cited", "")

        primary_rows = select_primary_group(rows)
        result = self.build_evaluation(primary_rows, {"by_group": metrics.summarise_by_column(rows, "group", self.rng)})
        verdict = f"Target: the recorded {primary_rows['group'].iloc[0]}. {result.verdict}"
        if count := sum(is_cited.values()):
            verdict += f" Possible data leakage: the annotations cite the papers of {format_count(count, 'case')}."
            verdict += " The table by_group reports those separately."
        return Evaluation.from_rows(rows[SOLVED_CASE_COLUMNS], result.tables, verdict, list(result.labels.values()))

    def _build_cases(
        self, patients: list[Patient], seeds: dict[str, Seeds], resolver: Resolver
    ) -> tuple[list[Case], pd.DataFrame]:
        """A case for each recorded gene and disease, and a table of those that are missing from the graph."""
        targets = [
            Entry(text, type=node_type, query=patient.name)
            for patient in patients
            for node_type, texts in (("gene", patient.genes), (resolver.network.disease_type, patient.diseases))
            for text in texts
        ]
        candidates = {}
        if self.candidates is not None:
            entries = read_candidates(self.candidates, resolver.resolve_nodes, seeds)
            candidates = group_by_query(resolver.resolve_list(entries, "candidates"))
        cases, missing = [], []
        for target in resolver.resolve_entries(targets):
            name, node_type = target.entry.query, target.entry.type
            if target.node < 0:
                missing.append((name, node_type, target.entry.text))
                continue
            genes = [*candidates.get(name, ()), *candidates.get("", ())] if node_type == "gene" else []
            cases.append(
                Case(name, seeds[name], np.array([target.node]), candidates=to_seeds(genes) if genes else None)
            )
        if ids := list(dict.fromkeys(text for *_, text in missing)):
            log.warning("targets_missing", f"Not in the graph, and so ranked last: {format_list(ids)}.", ids=ids)
        return cases, pd.DataFrame(missing, columns=["query", "type", "id"], dtype="str")


def select_primary_group(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that the summary describes. Uncited cases take precedence over cited ones, then genes over diseases."""
    precedence = rows["cited"].astype(int) * 2 + (rows["target"] != "gene")
    return rows[precedence == precedence.min()]


def _rank_missing_last(missing: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each missing target and each method that ranks its node type."""
    largest_cases = rows.sort_values("candidates").drop_duplicates(["method", "type"], keep="last")
    missing_rows = missing.merge(largest_cases[["method", "label", "type", "candidates"]])
    return missing_rows.assign(rank=missing_rows["candidates"].astype(float), has_usable_seed=True)
