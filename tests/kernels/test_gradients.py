import functools

import numpy as np
import pytest
from scipy import sparse, special

from linear_core import kernels
from tests.models.samples import noisy, topics, total_loss

GRADIENTS = {
    "log": kernels.logistic_gradient,
    "hinge": kernels.hinge_gradient,
    "squared_hinge": functools.partial(kernels.hinge_gradient, squared=True),
}


def weights_for(X, n_classes):
    shape = X.shape[1] if n_classes == 2 else (X.shape[1], n_classes)
    return 0.3 * np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("loss", GRADIENTS)
@pytest.mark.parametrize("n_classes", [2, 3, 8, 13, 20, 30, 45])
@pytest.mark.parametrize(
    "sample", [functools.partial(topics, 50, n_words=25), functools.partial(noisy, 50, 19)]
)
def test_gradients_match_finite_differences(sample, n_classes, loss):
    X, y = sample(n_classes=n_classes)
    w = weights_for(X, n_classes)

    def value(weights):
        return total_loss((X @ weights).reshape(50, -1), y, loss)

    total, gradient = GRADIENTS[loss](X, y, w)
    assert total == pytest.approx(value(w.astype(float)), rel=1e-5)
    steps = 1e-7 * np.eye(w.size).reshape(-1, *w.shape)
    expected = [(value(w + step) - value(w - step)) / 2e-7 for step in steps]
    np.testing.assert_allclose(gradient, np.reshape(expected, w.shape), atol=1e-3, rtol=1e-4)


def test_huge_scores_stay_finite():
    assert kernels.logistic_gradient([[1e4], [-1e4]], [0, 0], [1])[0] == 1e4
    loss, gradient = kernels.logistic_gradient([[1e4]], [0], [[1, 2, 3]])
    assert (loss, gradient.tolist()) == (2e4, [[-1e4, 0, 1e4]])


@pytest.mark.parametrize(
    ("loss", "y", "start", "change"),
    [
        ("log", 1, 0.1, 0.5 * (1 - special.expit(0.3))),
        ("log", 0, 0.1, 0.5 * (0 - special.expit(0.3))),
        ("hinge", 1, 0.1, 0.5),
        ("hinge", 0, 0.1, -0.5),
        ("hinge", 1, 0.4, 0),
        ("squared_hinge", 1, 0.1, 0.5 * 2 * 0.7),
        ("perceptron", 0, 0.1, -0.5),
        ("perceptron", 1, 0.0, 0.5),
        ("perceptron", 1, 0.1, 0),
    ],
)
def test_textbook_steps(loss, y, start, change):
    x, w = np.array([1.0, 2.0]), np.full(2, start, np.float32)
    kernels.sgd_epoch([x], [y], w, loss, learning_rate=0.5)
    assert w == pytest.approx(start + change * x, abs=1e-6)


@pytest.mark.parametrize("loss", GRADIENTS)
@pytest.mark.parametrize("n_classes", [2, 11])
@pytest.mark.parametrize("l2", [0, 0.1, 20, 50])
def test_an_epoch_is_one_gradient_step_for_each_row(loss, n_classes, l2):
    X, y = topics(40, n_classes, length=5)
    w, order = weights_for(X, n_classes), np.random.default_rng(0).integers(40, size=60)
    expected, total = w.astype(float), 0
    for i in order:
        value, gradient = GRADIENTS[loss](X[i], y[[i]], expected)
        expected, total = expected - 0.02 * (gradient + l2 * expected), total + value
    assert kernels.sgd_epoch(X, y, w, loss, 0.02, l2, order) == pytest.approx(total, rel=1e-4)
    np.testing.assert_allclose(w, expected, atol=1e-4)


@pytest.mark.parametrize("kernel", [kernels.logistic_gradient, kernels.hinge_gradient, kernels.sgd_epoch])
def test_bad_input(kernel):
    X, y, w = sparse.eye(3, format="csr", dtype=np.float32), [0, 1, 1], np.ones(3, np.float32)
    stray = X.copy()
    stray.indices[2] = 3
    for arguments, message in [
        ((stray, y, w), "index.* row 2"),
        ((X * np.nan, y, w), "X has NaN"),
        ((X, [0, 1, 2], w), r"y\[2\]"),
        ((X, [0, -1, 1], w), r"y\[1\]"),
        ((X, [0.5, 1, 1], w), r"y\[0\]"),
        ((X, y[:2], w), "2 labels"),
        ((X, y, w[:2]), "w has shape"),
        ((X, y, w * np.inf), "w has NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernel(*arguments)
    assert w.tolist() == [1, 1, 1]


def test_a_failed_epoch_leaves_w_alone():
    X, y = noisy()
    w = np.ones(6, np.float32)
    for options, message in [
        ({"loss": "squared_hinge", "learning_rate": 1e6}, "overflowed"),
        ({"order": [300]}, r"order\[0\]"),
        ({"learning_rate": 1, "l2": 2}, "at most 1"),
        ({"loss": "huber"}, "loss must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            kernels.sgd_epoch(X, y, w, **options)
    assert (w == 1).all()
    with pytest.raises(TypeError, match="float32"):
        kernels.sgd_epoch(X, y, np.ones(6))


@pytest.mark.parametrize("n_classes", [2, 11])
@pytest.mark.parametrize("l2", [0, 0.5])
def test_a_few_rows_beside_many_weights_move_them_as_a_dense_matrix_does(n_classes, l2):
    X, y = topics(4, n_classes, n_words=3000, length=5)
    w, expected = weights_for(X, n_classes), weights_for(X, n_classes)
    losses = [
        kernels.sgd_epoch(rows, y, table, "log", 0.1, l2) for rows, table in ((X, w), (X.toarray(), expected))
    ]
    assert losses[0] == pytest.approx(losses[1])
    np.testing.assert_allclose(w, expected, atol=1e-6)


@pytest.mark.parametrize("n_classes", [20, 77, 300])
def test_long_rows_against_wide_weights(n_classes):
    X, y = topics(12, n_classes, n_words=400, length=300)
    w = 0.1 * weights_for(X, n_classes)
    errors = special.softmax(X @ w, axis=1) - np.eye(n_classes)[y]
    np.testing.assert_allclose(kernels.logistic_gradient(X, y, w)[1], X.T @ errors, atol=1e-4)
