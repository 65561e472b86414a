"""A neural network with one hidden layer, trained to select one gene from a list.

No lightweight library offers a listwise loss, so backpropagation is implemented here.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kg.core.jit import compile_kernel
from kg.methods.walk.lanes import load_row, make_zero_row, prefetch_row, select_if_positive, store_row
from loaders import check_cancelled

from .blocks import QUERIES_PER_BLOCK, Floats

HIDDEN_UNITS = 32  # a multiple of eight
EPOCHS, MIN_STEP_COUNT, MAX_STEP_COUNT = 18, 300, 5000
BATCH_SIZE = 32
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 3e-3, 0.15, 0.2


class Perceptron(NamedTuple):
    weights: Floats  # features by hidden units
    biases: Floats
    outputs: Floats  # the weight of each hidden unit in the score

    @classmethod
    def from_ensemble(cls, members: Sequence[Perceptron]) -> Perceptron:
        weights, biases, outputs = (np.concatenate(parts, axis=-1) for parts in zip(*members, strict=True))
        return cls(weights, biases, outputs / np.float32(len(members)))

    def undo_standardisation(self, means: Floats, deviations: Floats) -> Perceptron:
        """The equivalent model for unstandardised features."""
        weights = self.weights / deviations[:, None]
        return Perceptron(weights, self.biases - means @ weights, self.outputs)

    def compute_scores(self, signals: Floats, traits: Floats, query_features: Floats) -> Floats:
        """By gene and query. `signals` depend on both, `traits` on the gene, and `query_features` on the query."""
        split_indices = np.cumsum([len(signals), traits.shape[1]])
        signal_weights, trait_weights, query_weights = np.split(self.weights, split_indices)
        by_gene, by_query = traits @ trait_weights + self.biases, query_weights.T @ query_features
        scores = np.empty(signals.shape[1:], np.float32)
        _run_forward_pass(
            signals.reshape(-1, QUERIES_PER_BLOCK), signal_weights, by_gene, by_query, self.outputs, scores
        )
        return scores

    def compute_contributions(self, features: Floats, baseline: Floats) -> Floats:
        """Attribute the score's difference from the baseline's to the features, by DeepLIFT's rescale rule."""
        inputs, baseline_inputs = features @ self.weights + self.biases, baseline @ self.weights + self.biases
        change = np.where(inputs == baseline_inputs, 1, inputs - baseline_inputs)
        slopes = (np.maximum(inputs, 0) - np.maximum(baseline_inputs, 0)) / change
        return (features - baseline) * (self.weights @ (slopes * self.outputs))


@compile_kernel
def _run_forward_pass(
    signals: Floats, weights: Floats, by_gene: Floats, by_query: Floats, outputs: Floats, scores: Floats
) -> None:
    """Eight hidden units at a time stay in registers, which is three times as fast as BLAS on this shape."""
    gene_count, gene_signals = len(scores), np.empty((len(weights), QUERIES_PER_BLOCK), np.float32)
    zero = make_zero_row(gene_signals)
    for gene in range(gene_count):
        for signal in range(len(weights)):
            prefetch_row(signals, signal * gene_count + min(gene + 2, gene_count - 1))
            store_row(gene_signals, signal, load_row(signals, signal * gene_count + gene))
        total = zero
        for first_unit in range(0, len(outputs), 8):
            a = b = c = d = e = f = g = h = zero
            for signal in range(len(weights)):
                value, w = load_row(gene_signals, signal), weights[signal, first_unit:]
                a, b, c, d = a + value * w[0], b + value * w[1], c + value * w[2], d + value * w[3]
                e, f, g, h = e + value * w[4], f + value * w[5], g + value * w[6], h + value * w[7]
            for unit, activation in enumerate((a, b, c, d, e, f, g, h), first_unit):
                activation += load_row(by_query, unit) + by_gene[gene, unit]
                total += select_if_positive(activation, activation, zero) * outputs[unit]
        store_row(scores, gene, total)


def fit_perceptron(lists: Floats, log_counts: Floats, rng: np.random.Generator) -> Perceptron:
    """Minimise the softmax cross-entropy with AdamW.

    Each list has the positive gene first. `log_counts` has the log importance weights of the sampled negatives.
    """
    list_count, _, feature_count = lists.shape
    model = Perceptron(
        rng.standard_normal((feature_count, HIDDEN_UNITS), np.float32) / np.float32(np.sqrt(feature_count)),
        np.zeros(HIDDEN_UNITS, np.float32),
        rng.standard_normal(HIDDEN_UNITS, np.float32) * np.float32(0.3 / np.sqrt(HIDDEN_UNITS)),
    )
    first_moments, second_moments = ([np.zeros_like(array) for array in model] for _ in range(2))
    step_count = min(max(MIN_STEP_COUNT, EPOCHS * list_count // BATCH_SIZE), MAX_STEP_COUNT)
    for step in range(1, step_count + 1):
        check_cancelled()
        batch = rng.integers(list_count, size=BATCH_SIZE)
        dropout_mask = (rng.random((BATCH_SIZE, 1, feature_count)) > DROPOUT) / np.float32(1 - DROPOUT)
        features = (lists[batch] * dropout_mask.astype(np.float32)).reshape(-1, feature_count)
        gradients = _compute_gradients(model, features, log_counts[batch])
        for values, gradient, mean, mean_square in zip(model, gradients, first_moments, second_moments, strict=True):
            mean += 0.1 * (gradient - mean)
            mean_square += 0.01 * (np.square(gradient) - mean_square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(mean_square / (1 - 0.99**step)) + 1e-8)
            values -= LEARNING_RATE * (1 - step / step_count) * (direction + WEIGHT_DECAY * values)
    return model


def _compute_gradients(model: Perceptron, features: Floats, log_counts: Floats) -> Perceptron:
    activations = np.maximum(features @ model.weights + model.biases, 0)
    scores = (activations @ model.outputs).reshape(log_counts.shape) + log_counts
    probabilities = np.exp(scores - scores.max(axis=1, keepdims=True))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    probabilities[:, 0] -= 1
    score_gradients = probabilities.ravel() / len(probabilities)
    unit_gradients = np.outer(score_gradients, model.outputs) * (activations > 0)
    return Perceptron(features.T @ unit_gradients, unit_gradients.sum(axis=0), score_gradients @ activations)
