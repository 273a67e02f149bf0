import dataclasses

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn import datasets, linear_model, svm

import linear_core as lc
from linear_core.solvers.dual_cd import solve_dual
from linear_core.solvers.problem import Loss, Problem, Stopping
from linear_core.validation.labels import encode_labels
from linear_core.validation.matrices import checked_rows
from tests.models.samples import model_for, noisy, objective, topics

pytestmark = pytest.mark.filterwarnings("error::linear_core.errors.ConvergenceWarning")
LOSSES = ["hinge", "squared_hinge", "log"]


def unit_rows(n_classes):
    X, y = topics(1500, n_classes, n_words=2000, length=12)
    return sparse.csr_matrix(X / sparse.linalg.norm(X, axis=1)[:, None], dtype=np.float32), y


def peer_objective(X, y, loss, C=1, l1_ratio=0):
    """scikit-learn's optimum, with our penalised intercept as one more column."""
    X = sparse.hstack([sparse.csr_matrix(X, dtype=float), np.ones((len(y), 1))], "csr")
    options = {"C": C, "fit_intercept": False, "tol": 1e-6, "max_iter": 100_000, "random_state": 0}
    if loss == "log":
        peer = linear_model.LogisticRegression(
            l1_ratio=l1_ratio, solver="saga" if l1_ratio else "lbfgs", **options
        )
    else:
        peer = svm.LinearSVC(loss=loss, penalty="l1" if l1_ratio else "l2", **options)
    return objective(peer.fit(X, y), X, y, loss, C, l1_ratio)


def assert_optimal(X, y, loss, C=1, l1_ratio=0):
    model = model_for(loss, C=C, l1_ratio=l1_ratio).fit(X, y)
    ours = objective(model, X, y, loss, C, l1_ratio)
    assert model.converged_
    assert model.objective_ == pytest.approx(ours, rel=1e-4)
    assert ours == pytest.approx(peer_objective(X, y, loss, C, l1_ratio), rel=1e-3)
    return model


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize(
    "sample", [unit_rows, lambda k: topics(n_classes=k, length=8), lambda k: noisy(n_classes=k)]
)
def test_reaches_the_peers_optimum(sample, n_classes, loss):
    assert_optimal(*sample(n_classes), loss)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("C", [1e-4, 10])
def test_extreme_costs(loss, C):
    assert_optimal(*unit_rows(2), loss, C)


@pytest.mark.parametrize("loss", LOSSES)
def test_heart_scale(data_dir, loss):
    X, y = datasets.load_svmlight_file(data_dir / "formats" / "svmlight" / "heart_scale")
    assert_optimal(X.toarray(), (y > 0).astype(int), loss)


@pytest.mark.parametrize(
    ("loss", "n_classes", "l1_ratio"),
    [("log", 2, 1), ("log", 2, 0.5), ("log", 4, 1), ("log", 4, 0.3), ("squared_hinge", 3, 1)],
)
def test_l1_and_elastic_net(loss, n_classes, l1_ratio):
    model = assert_optimal(*topics(n_classes=n_classes, length=6), loss, 0.3, l1_ratio)
    assert 0.1 < (model.coef_ == 0).mean() < 1


@pytest.mark.parametrize("loss", ["log", "squared_hinge"])
def test_l1_on_columns_that_are_nearly_alike(loss):
    X, y = noisy(n_classes=2)
    assert_optimal(np.hstack([X + 5, X + 5.01 + 0.05 * X[::-1]]), y, loss, 0.1, 1)


def test_l1_hinge_is_the_linear_program():
    X, y = noisy()
    signed = np.column_stack([X, np.ones(300)]) * (2 * y - 1)[:, None]
    program = optimize.linprog(np.ones(314), -np.hstack([signed, -signed, np.eye(300)]), -np.ones(300))
    model = lc.LinearSVM(loss="hinge", penalty="l1").fit(X, y)
    assert objective(model, X, y, "hinge", l1_ratio=1) == pytest.approx(program.fun, rel=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_values_near_a_million_beside_values_near_one(loss, n_classes):
    X, y = noisy(n_classes=n_classes)
    scales = np.array([1e6, 1, 1, 1e6, 1, 1])
    # The same classifier exists on the scaled columns, with a smaller penalty.
    twin = model_for(loss).fit(X, y)
    twin = type(twin).from_weights(twin.coef_ / scales, twin.intercept_, twin.classes_)
    model = model_for(loss).fit(X * scales, y)
    assert objective(model, X * scales, y, loss) <= 1.001 * objective(twin, X * scales, y, loss)
    for tol in 1e-3, None:
        with pytest.warns(lc.ConvergenceWarning, match="solver='auto'"):
            assert not model_for(loss, solver="sgd", tol=tol).fit(X * scales, y).converged_


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_raw_count_beside_rows_of_unit_length(loss, n_classes):
    X, y = unit_rows(n_classes)
    X = sparse.hstack([X, np.random.default_rng(0).poisson(8 + y)[:, None]], "csr")
    assert assert_optimal(X[:500], y[:500], loss).n_iter_ < 200


@pytest.mark.parametrize("options", [{}, {"solver": "sgd"}, {"penalty": "l1"}])
@pytest.mark.parametrize("loss", LOSSES)
def test_stopping_early_warns(loss, options):
    with pytest.warns(lc.ConvergenceWarning, match="raise max_epochs"):
        model = model_for(loss, max_epochs=2, **options).fit(*topics())
    assert (model.converged_, model.n_iter_) == (False, 2)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_weight_of_two_is_a_repeated_row(loss):
    X, y = noisy(n_rows=60, n_classes=3)
    counts = np.arange(60) % 3
    repeated = model_for(loss, tol=1e-7).fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(model_for(loss, tol=1e-7).fit(X, y, counts).coef_, repeated.coef_, atol=3e-3)


@pytest.mark.parametrize("solver", ["auto", "sgd"])
@pytest.mark.parametrize("loss", LOSSES)
def test_empty_rows_and_no_intercept(loss, solver):
    X, y = sparse.csr_matrix((30, 4)), np.arange(30) % 3 == 0
    assert model_for(loss, solver=solver).fit(X, y).intercept_[0] < -0.3
    model = model_for(loss, solver=solver, fit_intercept=False).fit(X, y)
    assert not model.intercept_.any() and not model.coef_.any()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_classes", [2, 10])
@pytest.mark.parametrize("sample", [unit_rows, lambda k: noisy(n_classes=k)])
def test_sgd_comes_close(sample, n_classes, loss):
    X, y = sample(n_classes)
    least = model_for(loss).fit(X, y).objective_
    model = model_for(loss, solver="sgd").fit(X, y)
    assert model.converged_
    assert objective(model, X, y, loss) < 1.02 * least
    assert model.objective_ == pytest.approx(least, rel=0.04)
    assert model_for(loss, solver="sgd", max_epochs=7, tol=None).fit(X, y).n_iter_ == 7


def test_sgd_under_l1():
    X, y = topics(n_classes=2, length=6)
    least = lc.LogisticRegression(C=0.3, penalty="l1").fit(X, y).objective_
    model = lc.LogisticRegression(C=0.3, penalty="l1", solver="sgd").fit(X, y)
    assert objective(model, X, y, "log", 0.3, 1) < 1.05 * least
    assert (model.coef_ == 0).mean() > 0.2


@pytest.mark.parametrize("loss", LOSSES)
def test_a_noisy_stream_settles(loss):
    X, y = noisy(n_rows=40_000)
    model = model_for(loss)
    for start in range(0, 30_000, 1000):
        model.partial_fit(X[start : start + 1000], y[start : start + 1000])
    assert (
        model.score(X[30_000:], y[30_000:]) > model_for(loss).fit(X, y).score(X[30_000:], y[30_000:]) - 0.02
    )


@pytest.mark.parametrize("loss", [Loss.HINGE, Loss.SQUARED_HINGE, Loss.LOGISTIC, Loss.SOFTMAX])
def test_held_out_rows_and_warm_starts(loss):
    X, y = unit_rows(10)
    rows, targets, held = checked_rows(X), encode_labels(y).targets(), np.arange(len(y)) % 5 == 0
    warm = solve_dual(Problem(rows, targets, loss), Stopping())[0].duals
    fold = Problem(rows, dataclasses.replace(targets, costs=0.5 * ~held), loss)
    alone = Problem(checked_rows(X[~held]), encode_labels(y[~held]).targets(0.5), loss)
    expected = solve_dual(alone, Stopping())[0].objective
    for duals in None, warm:
        assert solve_dual(fold, Stopping(), duals)[0].objective == pytest.approx(expected, rel=2e-3)
    quick = solve_dual(fold, Stopping(max_passes=2, exact_gap=False), n_jobs=2)[0]
    assert quick.passes == 2
    weights = solve_dual(fold, Stopping(max_passes=2, exact_gap=False))[0].weights
    np.testing.assert_allclose(quick.held_out_scores[held], weights.scores(rows, chosen=held), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 10])
def test_ten_sgd_epochs_do_not_underfit_sparse_rows(n_classes):
    X, y = topics(n_rows=1000, n_classes=n_classes, n_words=3000, length=16)
    X = X / 4
    best = objective(lc.LogisticRegression(C=20).fit(X, y), X, y, "log", C=20)
    model = lc.LogisticRegression(C=20, solver="sgd", max_epochs=10, tol=None).fit(X, y)
    assert objective(model, X, y, "log", C=20) < 1.01 * best


@pytest.mark.parametrize("n_classes", [2, 20])
@pytest.mark.parametrize("make", [lc.LinearSVM, lc.LogisticRegression])
def test_a_certificate_in_many_runs_is_the_same_on_any_threads(make, n_classes, monkeypatch):
    X, y = topics(n_classes=n_classes)
    whole = make().fit(X, y)
    monkeypatch.setattr("linear_core.validation.matrices.SLICE_WORK", 2000)
    alone, shared = (make(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 5))
    np.testing.assert_array_equal(shared.coef_, alone.coef_)
    assert shared.objective_ == alone.objective_ == pytest.approx(whole.objective_, rel=1e-9)
