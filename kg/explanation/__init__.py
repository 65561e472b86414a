"""Explain the ranks of a run: score contributions from the method, and a text verdict for each node."""

lazy from .explainer import Explainer as Explainer
