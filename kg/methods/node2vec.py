"""node2vec: similarity to the seeds in an embedding learnt from random walks (Grover and Leskovec 2016)."""

from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from kg.core.network import Network
from kg.core.seeds import Seeds
from loaders import check_cancelled, show_progress

from .base import BENCHMARK_CITATION, Method, Rng, Scorer
from .cache import Arrays, load_or_compute
from .union import Union, UnionScorer
lazy from .kernels import embedding

Bias = Annotated[float, Field(ge=0.01, le=100)]
Count = Annotated[int, Field(ge=1, le=1000)]
WALKS_PER_BATCH = 4096
INITIAL_LEARNING_RATE, FINAL_LEARNING_RATE = 0.025, 0.0001  # as in word2vec


class Node2vec(Method):
    """The largest cosine similarity between a gene's vector and any seed's, on the gene layers."""

    name = "n2v"
    description = "compares the node2vec embeddings of genes with those of the seeds"
    citation = "Grover and Leskovec, KDD (2016)"
    ranked_types: ClassVar[tuple[str, ...] | None] = ("gene",)
    uses_links = False
    requires_training = True
    uses_seed_weights = False

    p: Bias = 1  # the return parameter: a step to the previous node has weight 1 / p
    q: Bias = 1  # the in-out parameter: a step to a non-neighbour of the previous node has weight 1 / q
    walks: Count = 10
    walk_length: Annotated[int, Field(ge=2, le=1000)] = 80
    dimensions: Count = 128
    window: Count = 10
    epochs: Count = 1
    rng: Rng = 0

    def prepare(self, network: Network) -> Scorer:
        union = Union(network, heterogeneous=self.uses_links)
        key: tuple[str | bytes, ...] = (
            "node2vec 1",
            self.model_dump_json(),
            *(array.tobytes() for array in union.csr_arrays),
        )
        return CosineScorer(union, load_or_compute(lambda: self.train_embedding(union), *key)["vectors"])

    def train_embedding(self, union: Union) -> Arrays:
        """Skip-gram with negative sampling, on one thread so that the result is deterministic."""
        node_count, rng = len(union.nodes), np.random.default_rng(self.rng)
        vectors, contexts = embedding.allocate_embeddings(2, node_count, self.dimensions)
        vectors[:, : self.dimensions] = rng.uniform(-1, 1, (node_count, self.dimensions)) / self.dimensions
        # Walks visit a node in proportion to its degree, and word2vec draws noise by frequency to the 3/4.
        cumulative_weights = np.cumsum(union.graph.degrees**0.75)
        quantiles = (np.arange(64 * node_count) + 0.5) * cumulative_weights[-1] / (64 * node_count)
        noise = np.searchsorted(cumulative_weights, quantiles).astype(np.uint32)
        starts = np.concatenate([rng.permutation(node_count) for _ in range(self.walks * self.epochs)])
        rates = np.linspace(INITIAL_LEARNING_RATE, FINAL_LEARNING_RATE, len(starts), dtype=np.float32)
        with show_progress("Embedding", len(starts)) as advance:
            for offset in range(0, len(starts), WALKS_PER_BATCH):
                check_cancelled()
                batch = slice(offset, offset + WALKS_PER_BATCH)
                walks = embedding.sample_walks(*union.csr_arrays, starts[batch], self.walk_length, self.p, self.q, rng)
                embedding.train_skip_gram(walks, rates[batch], self.window, noise, vectors, contexts, rng)
                advance(WALKS_PER_BATCH)
        return {"vectors": vectors[:, : self.dimensions].copy()}


class Node2vecH(Node2vec):
    """The same on the union of all layers."""

    name = "n2vh"
    description = "compares the node2vec embeddings of genes and diseases with those of the seeds"
    citation = BENCHMARK_CITATION
    ranked_types = None
    uses_links = True
    uses_virtual_disease_node = True


class CosineScorer(UnionScorer):
    block_size = 8
    unreached_score = -1.0

    def __init__(self, union: Union, vectors: NDArray[np.float32]):
        super().__init__(union)
        self.unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def local_scores(self, seeds: Seeds) -> NDArray[np.float64]:
        return np.asarray(embedding.compute_max_cosines(self.unit_vectors, seeds.nodes))
