"""The records that the readers of seeds, candidates and patients return."""

from collections.abc import Iterable
from typing import NamedTuple


class Entry(NamedTuple):
    """One item of a list, as the user gave it."""

    text: str
    weight: float = 1.0
    type: str = ""
    query: str = ""
    location: str = ""  # "path:line"
    is_optional: bool = False  # skipped if not in the graph: no network has all the genes of a study
    is_excluded: bool = False  # a feature that a patient is known not to have


class Patient(NamedTuple):
    name: str
    observed: list[str]
    excluded: list[str]
    # The ground truth of a solved case. It is never used for ranking.
    genes: list[str]
    diseases: list[str]
    papers: list[str]


class Case(NamedTuple):
    patient: Patient
    location: str  # "path:line"

    def list_features(self) -> list[Entry]:
        """The diagnosis is omitted to prevent data leakage."""
        observed = [Entry(term, location=self.location) for term in self.patient.observed]
        template = Entry("", location=self.location, is_optional=True, is_excluded=True)
        return observed + [template._replace(text=term) for term in self.patient.excluded] if observed else []


def list_cohort_features(cases: Iterable[Case]) -> list[Entry]:
    """Each patient is a query."""
    return [entry._replace(query=case.patient.name) for case in cases for entry in case.list_features()]
