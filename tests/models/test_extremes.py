"""Whatever the magnitudes, a model is finite and honest, or the call is refused."""

import pickle
import warnings

import numpy as np
import pytest

import linear_core as lc
from tests.models.samples import objective

MAGNITUDES = [1e-42, 1e-20, 1e-6, 1, 1, 1, 1e3, 1e9, 1e14]


def extreme_case(make, seed):
    random = np.random.default_rng(seed)
    n_rows, n_columns = random.choice([3, 12, 60]), random.choice([1, 4, 30])
    X = random.random((n_rows, n_columns)) * (random.random((n_rows, n_columns)) < random.choice([0.2, 1]))
    X *= random.choice(MAGNITUDES, [(1, 1), (n_rows, 1), (1, n_columns)][random.integers(3)])
    X /= 100 if make is lc.NBSVM else 1  # the limit on a row holds after its scaling
    y = np.arange(n_rows) % random.choice([2, 3, 9])
    weights = random.choice([0, 1e-50, 1e-9, 1, 1, 1e4], n_rows) if random.random() < 0.4 else np.ones(n_rows)
    weights[:2] = 1
    choices = {
        "calibrate": [False, True],
        "fit_intercept": [False, True],
        "alpha": [0, 1, 1e20],
        "C": [1e-12, 1, 1, 1e8],
        "solver": ["auto", "auto", "sgd"],
        "loss": ["hinge", "squared_hinge"],
        "l1_ratio": [0, 0, 0.5, 1],
        "max_epochs": [5, 30, 30],
    }
    known = make().get_params()
    options = {
        name: values[random.integers(len(values))] for name, values in choices.items() if name in known
    }
    return make(**options), X.astype(np.float32), y, weights


@pytest.mark.parametrize("seed", [*range(10), 20, 74, 155])
def test_extreme_magnitudes(make, seed):
    model, X, y, weights = extreme_case(make, seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", lc.ConvergenceWarning)
        model.fit(X, y, weights)
        if getattr(model, "solver", None) == "auto" and make is not lc.NBSVM and model.converged_:
            check_reported_objective(model, X, y, weights)
        model = pickle.loads(pickle.dumps(model.partial_fit(X, y, sample_weight=weights)))
        assert np.isfinite(model.decision_function(X)).all()
        if hasattr(model, "predict_proba"):
            assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


def check_reported_objective(model, X, y, weights):
    if not model.calibrate and (weights == 1).all():
        true = objective(model, X.astype(float), y, getattr(model, "loss", "log"), model.C, model.l1_ratio)
        assert model.objective_ == pytest.approx(true, rel=0.01, abs=1e-5 * model.C * len(y))
