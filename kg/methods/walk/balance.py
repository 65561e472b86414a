"""Accelerate convergence for a small restart probability r, by rescaling the strongly connected components.

The distribution within a component converges long before the component's total mass, which takes about 1/r sweeps.
So each component is scaled until its outflow equals its inflow.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .kernels import Array
from .transitions import Transitions


class ComponentBalancer:
    def __init__(self, transitions: Transitions):
        flows = _build_flow_matrix(transitions)
        component_count, self.components = connected_components(flows, connection="strong")
        row_count, is_crossing = len(self.components), self.components[flows.row] != self.components[flows.col]
        targets, sources, probabilities = flows.row[is_crossing], flows.col[is_crossing], flows.data[is_crossing]
        shape = component_count, row_count
        self.inflow_matrix = sparse.csr_array((probabilities, (self.components[targets], sources)), shape=shape)
        exit_probabilities = transitions.leak + np.bincount(sources, probabilities, row_count)
        self.outflow_matrix = sparse.csr_array((exit_probabilities, (self.components, np.arange(row_count))), shape)
        # A sweep solves a component of one row exactly.
        self.is_scaled = (np.bincount(self.components) > 1)[:, None]

    def rescale_components(self, state: Array, rows: Array, lanes: Array, restarts: Array, is_active: Array) -> None:
        inflow, outflow = self.inflow_matrix @ state, self.outflow_matrix @ state
        np.add.at(inflow, (self.components[rows], lanes), restarts)
        mask = self.is_scaled & is_active & (outflow > 0) & (inflow > 0)
        factors = np.divide(inflow, outflow, out=np.ones_like(outflow), where=mask)
        state *= factors.astype(state.dtype)[self.components]


def _build_flow_matrix(transitions: Transitions) -> sparse.coo_array:
    """The probability of a step from each column to each row. Steps between types pass through the head rows."""
    row_count = len(transitions.leak)
    row_nodes = np.repeat(np.arange(len(transitions.heads) - 1), np.diff(transitions.heads))
    row_heads, is_copy = transitions.heads[row_nodes].astype(np.intp), transitions.leak > 0
    copy_rows = np.flatnonzero(is_copy)
    copy_to_head = sparse.csr_array((np.ones(len(copy_rows)), (copy_rows, row_heads[copy_rows])), (row_count,) * 2)
    copy_selector = sparse.diags_array(is_copy.astype(float))
    jump_flows = (copy_to_head @ copy_to_head.T - copy_selector) @ sparse.diags_array(transitions.jumps)
    flows = (copy_selector + copy_to_head) @ transitions.matrix + jump_flows
    flows += copy_to_head.T @ sparse.diags_array((1 - transitions.parameters.restart) * transitions.exit_fractions)
    flows.eliminate_zeros()
    return flows.tocoo()
