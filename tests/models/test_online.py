"""The online step against a general optimiser on the objective that it states."""

import numpy as np
import pytest
from scipy.optimize import minimize

from linear_core._core import online


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sign", [1, -1])
def test_a_step_minimises_the_loss_under_the_prior(seed, sign):
    # So many rows that counting the new one among them changes nothing.
    random, n_rows, curvature, margin, scale = np.random.default_rng(seed), 1e6, 1e-6, 0.5, 2.0
    coef, bias = random.normal(size=(6, 1)).astype(np.float32), np.float32([0.3])
    x, means = np.float32([0.5, 0, 0.7, 0, 0, 0.2]), random.uniform(0.05, 0.4, 6).astype(np.float32)
    squares, penalties = np.float32(n_rows) * means / 2, random.uniform(0.01, 0.1, 6).astype(np.float32)
    start, precisions = (
        scale * np.append(coef, bias),
        np.append(penalties, 1) + curvature * np.append(squares, n_rows),
    )

    def objective(step):
        loss = np.logaddexp(0, margin - sign * (start + step) @ np.append(x, 1))
        return loss + precisions @ step**2 / 2 + curvature * n_rows * (np.append(means, 1) @ step) ** 2

    posterior = online.Posterior(
        coef, bias, np.float32(n_rows) * means, squares.copy(), penalties, n_rows, curvature, True, np.ones(2)
    )
    columns = np.flatnonzero(x).astype(np.int32)
    costs, margins = np.full((1, 1), float(sign)), np.full((2, 1), margin)
    scores = posterior.learn(
        np.array([0, 3]),
        columns,
        x[columns],
        np.array([0]),
        costs,
        margins,
        np.array([scale]),
        np.zeros(1),
        False,
    )
    posterior.flush()
    assert scale * scores[0, 0] == pytest.approx(start @ np.append(x, 1), abs=1e-5)
    expected = minimize(objective, np.zeros(7), tol=1e-10).x
    np.testing.assert_allclose(scale * np.append(coef, bias) - start, expected, atol=5e-3)
