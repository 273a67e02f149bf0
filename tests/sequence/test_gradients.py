"""One plain step of the optimiser against the slope of each loss, found by listing every path."""

import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp

from linear_core._core import optimiser

GOLD = np.array([2, 0, 1], np.int32)


def loss_of(name, weights, n_tags):
    """Token t has the state feature t and, if the weights have rows for it, the edge feature t."""
    states, transitions, edges = np.split(weights[:, :n_tags], [3, 3 + n_tags + 2])
    steps = states[:, None] + transitions[:-1] + (edges.reshape(3, -1, n_tags) if len(edges) else 0)
    steps, end = (log_softmax(steps, axis=2), 0) if name == "MEMM" else (steps, transitions[-1])
    scores = steps[0, -1][:, None, None] + steps[1, :-1][:, :, None] + steps[2, :-1] + end
    return (scores.max() if name == "PERCEPTRON" else logsumexp(scores)) - scores[tuple(GOLD)]


@pytest.mark.parametrize("name", ["CRF", "MEMM", "PERCEPTRON"])
@pytest.mark.parametrize("n_tags", [3, 12, 17, 40])
@pytest.mark.parametrize("has_edges", [False, True])
def test_a_step_is_the_gradient_of_the_loss(name, n_tags, has_edges):
    generator, stride = np.random.default_rng(n_tags), -(-n_tags // 8) * 8
    before = np.zeros((3 + n_tags + 2 + 3 * (n_tags + 1) * has_edges, stride), np.float32)
    before[:, :n_tags] = generator.normal(size=(len(before), n_tags))
    mask = np.zeros((n_tags + 2, stride), np.float32)
    mask[:, n_tags:] = -np.inf
    rows, weights = (np.arange(4), np.arange(3, dtype=np.int32), None), before.copy()
    sentence = np.array([0, 3]), np.ones(2, np.uint8), GOLD, rows, rows if has_edges else None
    unhindered = mask, mask[:n_tags], np.zeros(3, np.uint8), 3, True
    trainer = optimiser.Optimiser(optimiser.Loss[name], *sentence, weights, None, before.copy(), *unhindered)
    trainer.learn(np.array([0]), 1.0, 0)

    for _ in range(5):
        direction = generator.normal(size=before.shape) * 1e-6
        slope = (loss_of(name, before + direction, n_tags) - loss_of(name, before - direction, n_tags)) / 2
        # A row whose gradient is shorter than 0.01 is left as it is.
        assert ((before - weights) * direction).sum() == pytest.approx(slope, abs=1e-7)
