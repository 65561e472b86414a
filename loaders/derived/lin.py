"""Lin similarity between annotated nodes, without a dense term-by-term matrix."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import sparse

type Array = NDArray[Any]
TILE_SIZE = 64  # nodes per tile, so that the inner loops vectorise
NO_MATCH_INFORMATION = np.float32(1e30)  # finite, because fastmath assumes that there are no infinities


class Lin:
    """`lin(s, t) = 2 IC(a) / (IC(s) + IC(t))`, for their most informative common ancestor `a`.

    A term's best match among a node's terms is then the largest `2 IC(a) / (IC(t) + min_ic(a))` over its
    ancestors `a`, where `min_ic(a)` is the minimum IC of the node's terms below `a`.
    """

    def __init__(self, annotations: sparse.csr_array, ancestors: sparse.csr_array, extra_terms: Array | None = None):
        """`annotations` is nodes by terms. `extra_terms` are further terms that will be queried."""
        counts = (annotations.astype(bool) @ ancestors).sum(axis=0)
        queried_terms = np.union1d(annotations.indices, [] if extra_terms is None else extra_terms).astype(np.intp)
        self.terms = np.unique(ancestors[queried_terms].indices)
        # A term without annotations gets the information content of a term with one.
        self.information = np.log(annotations.shape[0] / np.maximum(counts[self.terms], 1)).astype(np.float32)
        self.annotations = annotations[:, self.terms].tocsr()
        self.ancestors = ancestors[self.terms][:, self.terms].tocsr()

    def compute_best_matches(self, nodes: slice, terms: Array) -> Array:
        """An array of tiles by `terms` (indices into `self.terms`) by the nodes of a tile."""
        annotations = self.annotations[nodes]
        out = np.empty((-(-annotations.shape[0] // TILE_SIZE), len(terms), TILE_SIZE), np.float32)
        _fill_best_matches(
            annotations.indptr,
            annotations.indices,
            self.ancestors.indptr,
            self.ancestors.indices,
            self.information,
            terms,
            out,
        )
        return out

    def compute_best_match_average(self, nodes: slice) -> Array:
        """`nodes` against all nodes: the mean of the average best match in both directions."""
        annotations, node_count = self.annotations[nodes], self.annotations.shape[0]
        out = np.zeros((annotations.shape[0], node_count), np.float32)
        matches = self.compute_best_matches(nodes, np.arange(len(self.terms)))
        _add_means(self.annotations.indptr, self.annotations.indices, matches, out.T)
        terms, local_indices = np.unique(annotations.indices, return_inverse=True)
        for start in range(0, node_count, 16 * TILE_SIZE):
            columns = slice(start, start + 16 * TILE_SIZE)
            _add_means(annotations.indptr, local_indices, self.compute_best_matches(columns, terms), out[:, columns])
        return out


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _fill_best_matches(
    term_indptr: Array,
    term_indices: Array,
    ancestor_indptr: Array,
    ancestor_indices: Array,
    information: Array,
    terms: Array,
    out: Array,
) -> None:
    min_information = np.full((len(information), TILE_SIZE), NO_MATCH_INFORMATION)
    for tile in range(len(out)):
        min_information[:] = NO_MATCH_INFORMATION
        for node in range(tile * TILE_SIZE, min((tile + 1) * TILE_SIZE, len(term_indptr) - 1)):
            lane = node - tile * TILE_SIZE
            for term in term_indices[term_indptr[node] : term_indptr[node + 1]]:
                for ancestor in ancestor_indices[ancestor_indptr[term] : ancestor_indptr[term + 1]]:
                    min_information[ancestor, lane] = min(min_information[ancestor, lane], information[term])
        for row in range(len(terms)):
            term, best = terms[row], out[tile, row]
            best[:] = 0
            for ancestor in ancestor_indices[ancestor_indptr[term] : ancestor_indptr[term + 1]]:
                numerator, term_information, ancestor_minima = (
                    information[ancestor] * np.float32(2),
                    information[term],
                    min_information[ancestor],
                )
                if numerator > 0:
                    for lane in range(TILE_SIZE):
                        match = numerator / (term_information + ancestor_minima[lane])
                        best[lane] = match if match > best[lane] else best[lane]


@njit(nogil=True, cache=True, fastmath=True)
def _add_means(term_indptr: Array, term_indices: Array, matches: Array, out: Array) -> None:
    """Add half of the mean of `matches` over each node's terms to that node's row of `out`."""
    total = np.zeros(TILE_SIZE, np.float64)
    for tile in range(len(matches)):
        for node in range(len(term_indptr) - 1):
            total[:] = 0
            for term in term_indices[term_indptr[node] : term_indptr[node + 1]]:
                match = matches[tile, term]
                for lane in range(TILE_SIZE):
                    total[lane] += match[lane]
            scale = 0.5 / (term_indptr[node + 1] - term_indptr[node])
            for lane in range(min(TILE_SIZE, out.shape[1] - tile * TILE_SIZE)):
                out[node, tile * TILE_SIZE + lane] += total[lane] * scale
