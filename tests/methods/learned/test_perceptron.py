"""Backpropagation and attribution against finite differences and scores."""

import numpy as np
import pytest

from kg.methods.learned import perceptron


def test_gradients_and_contributions_agree_with_the_scores():
    rng = np.random.default_rng(0)
    model = perceptron.Perceptron(rng.normal(size=(5, 4)), rng.normal(size=4), rng.normal(size=4))
    rows, log_counts = rng.normal(size=(6, 5)), rng.normal(size=(2, 3))

    def compute_score(rows):
        return np.maximum(rows @ model.weights + model.biases, 0) @ model.outputs

    def compute_loss():
        logits = compute_score(rows).reshape(2, 3) + log_counts
        return np.mean(np.log(np.exp(logits).sum(axis=1)) - logits[:, 0])

    assert model.compute_contributions(rows[0], rows[1]).sum() == pytest.approx(
        compute_score(rows[0]) - compute_score(rows[1])
    )
    for values, gradient in zip(model, perceptron._compute_gradients(model, rows, log_counts)):
        for index in np.ndindex(values.shape):
            before = compute_loss()
            values[index] += 1e-7
            assert (compute_loss() - before) / 1e-7 == pytest.approx(gradient[index], abs=1e-4)
