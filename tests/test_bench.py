"""The rules by which the benchmark page calls a target met."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from bench import quality, tables


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        ({"seconds": 6}, "**short**"),
        ({"seconds": 5, "accuracy": 89.8}, "met"),
        ({"seconds": 2, "objective": 100.09}, "aim"),
        ({"seconds": 2, "accuracy": 89.6}, "**lower quality**"),
        ({"seconds": 2, "accuracy": 89.6, "objective": 100.2}, "**lower quality**"),
        (None, ""),
    ],
)
def test_a_speed_counts_only_at_equal_quality(ours, verdict):
    peer = {"seconds": 10, "accuracy": 90, "objective": 100}
    assert tables.verdict(tables.comparison("T1", "work", "input", ours, "peer", peer, 2, 4)) == verdict


def test_the_softmax_objective_is_the_penalty_plus_the_log_loss():
    generator = np.random.default_rng(0)
    X, coef, y = generator.random((9, 4)), generator.random((3, 4)), np.arange(9) % 3
    odds = np.exp(X @ coef.T)
    loss = log_loss(y, odds / odds.sum(axis=1, keepdims=True), normalize=False)
    assert quality.objective(X, y, coef, 0, "log", 5) == pytest.approx((coef**2).sum() / 2 + 5 * loss)
