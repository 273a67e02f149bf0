"""What all six models promise about their input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import linear_core as lc
from tests.models.samples import tagged, topics

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "names", [[7, -2, 30], [True, False], ["très bien", " ok ", "nul\0"], [2**70, 1], [1.0, 2.0], ["1", "2"]]
)
def test_labels_come_back_with_their_type(make, names, tmp_path):
    X, y = topics(n_classes=len(names))
    labels = [names[k] for k in y]
    model = make().fit(X, labels)
    model.save(tmp_path / "model.lcm")
    for fitted in model, lc.load(tmp_path / "model.lcm"):
        predicted = fitted.predict(X).tolist()
        assert {type(label) for label in predicted} == {type(names[0])}
        assert np.mean([a == b for a, b in zip(predicted, labels, strict=True)]) > 0.9
        assert fitted.classes_.tolist() == sorted(names)


@pytest.mark.parametrize("wrap", [tuple, iter, np.array, pd.Series, pd.Categorical])
def test_any_column_of_labels(wrap):
    X, y = topics()
    labels = [f"class {k}" for k in y]
    assert lc.LinearSVM().fit(X, wrap(labels)).predict(X).tolist() == labels


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "a", "a"], "only one class"),
        (["a", "b"], "3 examples and 2 labels"),
        (["a", None, "b"], "row 1 of y is missing"),
        (["a", "b", float("nan")], "row 2 of y is missing"),
        (np.array([0, np.nan, 1]), "row 1 of y is missing"),
        (pd.Series(["a", "b", None], dtype="string"), "row 2 of y is missing"),
        ([0, 1, 0.5], "0.5 in row 2"),
        ([0, 1, "1"], "mix types.*row 2"),
        ([b"a", b"b", b"a"], "Unknown label type"),
        ([["a"], "b", ["a"]], "row 1 of y"),
        ([[], [], []], "no label at all"),
        ("aba", "not a str"),
        (None, "y is None"),
    ],
)
def test_bad_labels(make, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make().fit(np.eye(3), y)


def test_a_column_of_ids_is_refused(make):
    with pytest.raises(ValueError, match="70,000 distinct labels"):
        make().fit(np.ones((70_000, 1)), np.arange(70_000))


def test_no_data_and_no_fit(make):
    with pytest.raises(ValueError, match="no rows"):
        make().fit(np.zeros((0, 3)), [])
    for call in (lambda: make().predict(np.eye(3)), lambda: make().coef_, lambda: make().widen(4)):
        with pytest.raises(lc.NotFittedError):
            call()
    assert make().fit(np.eye(3), [0, 1, 2]).predict(np.zeros((0, 3))).shape == (0,)


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("sizes", [(4, 4), (5, 3), (500, 5), (30, 30, 1), (20, 1), (1, 1)])
def test_few_sorted_and_skewed_rows_still_learn(make, sizes, calibrate):
    y = np.repeat(np.arange(len(sizes)), sizes)
    own = np.arange(30) // 10 == y[:, None]
    X = np.random.default_rng(0).random(own.shape) < np.where(own, 0.9, 0.05)
    predicted = make(calibrate=calibrate).fit(X, y).predict(X)
    assert min((predicted[y == k] == k).mean() for k in range(len(sizes))) >= 0.8


def _unsorted(X):
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    order = np.lexsort((np.random.default_rng(0).random(X.nnz), rows))
    return sparse.csr_matrix((X.data[order], X.indices[order], X.indptr), X.shape)


def _duplicated(X):
    values = np.column_stack([X.data + 1, -np.ones_like(X.data)]).ravel()
    return sparse.csr_matrix((values, np.repeat(X.indices, 2), 2 * X.indptr), X.shape)


def _wide_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def _read_only(X):
    X = X.copy()
    X.data.flags.writeable = X.indices.flags.writeable = X.indptr.flags.writeable = False
    return X


LAYOUTS = [
    _unsorted,
    _duplicated,
    _wide_indices,
    _read_only,
    *(sparse.csc_array, sparse.coo_matrix, sparse.lil_matrix, sparse.dok_array, sparse.bsr_matrix),
    lambda X: X.astype(np.float64),
    lambda X: X.astype(np.int64),
    lambda X: X.toarray(),
    lambda X: X.todense(),
    lambda X: X.toarray().astype(">f8"),
    lambda X: np.asfortranarray(X.toarray(), np.int32),
    lambda X: X.toarray().tolist(),
    lambda X: pd.DataFrame(X.toarray()),
]


def test_every_layout_gives_the_same_model(make):
    X, y = topics(n_rows=60, length=30)
    expected = make().fit(X, y)
    for layout in LAYOUTS:
        given = layout(X)
        before = pickle.dumps(given)
        model = make().fit(given, y)
        np.testing.assert_allclose(model.coef_, expected.coef_, atol=2e-3)
        np.testing.assert_allclose(
            expected.decision_function(given), expected.decision_function(X), atol=1e-4
        )
        assert pickle.dumps(given) == before


def _spoiled(X, array, position, value):
    X = _wide_indices(X).astype(np.float64) if array == "data" else _wide_indices(X)
    getattr(X, array)[position] = value
    return X


@pytest.mark.parametrize(
    ("array", "value", "message"),
    [
        ("data", np.nan, "NaN.* row 5"),
        ("data", -np.inf, "inf.* row 5"),
        ("data", 1e39, "beyond float32 in row 5"),
        ("indices", 60, "index.* row 5"),
        ("indices", -1, "index.* row 5"),
        ("indices", 2**32, "index.* row 5"),
        ("indptr", 10**6, r"indptr\[5\]"),
        ("indptr", -1, r"indptr\[5\]"),
    ],
)
def test_bad_matrices_are_refused_and_change_nothing(make, array, value, message):
    X, y = topics(n_rows=30)
    bad = _spoiled(X, array, 5 if array == "indptr" else X.indptr[5], value)
    model = make().fit(X, y)
    before = pickle.dumps(model)
    for call in (model.fit, model.partial_fit, model.score):
        with pytest.raises(ValueError, match=message):
            call(bad, y)
    assert pickle.dumps(model) == before


def test_other_formats_are_checked_before_scipy_converts_them():
    X, y = topics(n_rows=30)
    by_column, by_entry, by_list = X.tocsc(), X.tocoo(), X.tolil()
    by_column.indices[3] = by_entry.row[3] = by_list.rows[0][0] = 10**6
    for bad in by_column, by_entry, by_list:
        with pytest.raises(ValueError, match="rebuild"):
            lc.LinearSVM().fit(bad, y)


def test_wrong_shapes_and_kinds(make):
    model = make().fit(np.eye(3), [0, 1, 2])
    for bad, message in [
        (np.eye(4), "expecting 3"),
        (np.ones(3), "2D"),
        ([["a", "b", "c"]], "TextClassifier"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(bad)
        with pytest.raises(ValueError, match=message):
            model.partial_fit(bad, [0] * len(bad))


@pytest.mark.parametrize(
    "options",
    [{"n_jobs": 0}, {"calibrate": "yes"}, {"random_state": -1}, {"class_weight": "even"}]
    + [{"class_weight": weights} for weights in ({0: -1}, {"0": 2}, {0: 0, 1: 0})],
)
def test_bad_options_are_named(make, options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        make(**options).fit(np.eye(2), [0, 1])


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [1], [0, 0]])
def test_bad_sample_weights(make, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        make().fit(np.eye(2), [0, 1], weights)


def test_weights_move_the_boundary(make):
    X, y = topics(n_rows=400, n_classes=2, length=2)
    weighted = make(class_weight={1: 8}).fit(X, y)
    assert weighted.predict(X).mean() > make().fit(X, y).predict(X).mean()
    if make is not lc.NBSVM:  # whose log-count ratios take no class weights
        np.testing.assert_allclose(make().fit(X, y, 1 + 7 * y).coef_, weighted.coef_, atol=1e-5)
    rows = np.flatnonzero((y == 0) | (np.arange(400) < 40))
    factors = dict(enumerate(len(rows) / (2 * np.bincount(y[rows]))))
    balanced, explicit = (make(class_weight=w).fit(X[rows], y[rows]) for w in ("balanced", factors))
    np.testing.assert_allclose(balanced.coef_, explicit.coef_, atol=1e-5)


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("arrivals", ["abcd", "dcba", "bdac"])
def test_partial_fit_takes_one_class_at_a_time(make, arrivals, calibrate):
    X, y = topics(n_classes=4, length=40)
    labels, model = np.array(list("abcd"))[y], make(calibrate=calibrate)
    for count, name in enumerate(arrivals, 1):
        model.partial_fit(X[labels == name][:5], labels[labels == name][:5])
        assert model.classes_.tolist() == sorted(arrivals[:count])
        assert set(model.predict(X)) <= set(arrivals[:count])
        model = pickle.loads(pickle.dumps(model))
    for start in list(range(0, 240, 40)) * 2:
        model.partial_fit(X[start : start + 40], labels[start : start + 40])
    assert model.score(X, labels) > 0.95


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_new_class_or_column_keeps_what_was_learned(make, n_classes):
    X, y = topics(n_classes=n_classes, length=40)
    model = make().fit(X, y)
    before = model.decision_function(X)
    wide = sparse.hstack([X, sparse.csr_matrix((240, 3))], "csr")
    np.testing.assert_allclose(model.widen(61).widen(63).decision_function(wide), before, atol=1e-5)
    model.partial_fit(wide[:2], y[:2], classes=[-1, 9])
    assert model.classes_.tolist() == [-1, *range(n_classes), 9]
    assert model.score(wide, y) > 0.95


@pytest.mark.parametrize("calibrate", [False, True])
def test_several_labels_a_row(make, calibrate, tmp_path):
    X, truth = tagged()
    names = np.array(["a", "b", "c", "d"])
    sets = [set(names[row].tolist()) for row in truth]
    model = make(calibrate=calibrate).fit(X, sets)
    model.save(tmp_path / "model.lcm")
    predicted = lc.load(tmp_path / "model.lcm").predict(X)
    assert predicted == [names[row].tolist() for row in model.decision_function(X) > 0]
    assert model.score(X, sets) == np.mean([set(a) == b for a, b in zip(predicted, sets, strict=True)]) > 0.6
    for matrix in truth, truth.astype(int).tolist(), sparse.csr_matrix(truth):
        twin = make(calibrate=calibrate).fit(X, matrix)
        np.testing.assert_array_equal(twin.predict(X), model.decision_function(X) > 0)
    assert model.partial_fit(X[:2], [["ab"], []]).classes_.tolist() == ["a", "ab", "b", "c", "d"]
    with pytest.raises(ValueError, match="list of labels"):
        model.partial_fit(X[:2], ["a", "b"])


def test_from_weights(make):
    X, coef = np.eye(3), np.array([[3.0, 0, 0], [0, 2, 0], [0, 0, 1]])
    assert make.from_weights(coef, [0, 0, 0], ["z", "x", "y"]).predict(X).tolist() == ["z", "x", "y"]
    for classes in ["no", "yes"], ["yes", "no"]:
        for weights in [1, -1, 1], [[0, 1, 0], [1, 0, 1]]:
            assert make.from_weights(weights, 0, classes).predict(X).tolist() == [
                classes[i] for i in (1, 0, 1)
            ]
    several = make.from_weights(coef[:2], [-1, 1], ["b", "a"], multilabel=True)
    assert several.predict(X) == [["a", "b"], ["a"], ["a"]]
    for arguments in (
        (coef, 0, [1, 2]),
        (coef, [0, 0], [1, 2, 3]),
        (coef, np.nan, [1, 2, 3]),
        (coef, 0, [1, 1, 2]),
    ):
        with pytest.raises(ValueError, match=r"coef|classes"):
            make.from_weights(*arguments)


@pytest.mark.parametrize("rows", [[[1, 0], [0, 1]], [(True, False), (False, True)], [[1, 0, 0], [0, 1, 1]]])
def test_lists_of_zeros_and_ones_are_a_matrix(rows):
    X, y = np.eye(2).repeat(5, axis=0), [row for row in rows for _ in range(5)]
    model = lc.LinearSVM().fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y)
    np.testing.assert_array_equal(model.partial_fit(X[-1:], y[-1:]).predict(X), y)


@pytest.mark.parametrize("rows", [[[0], [0, 1], [1]], [[0, 1], [1, 2], [0, 2]], [{0, 1}, {1}, set()]])
def test_lists_of_numbers_still_name_labels(rows):
    model = lc.LinearSVM(C=10).fit(np.eye(3), rows)
    assert model.predict(np.eye(3)) == [sorted(row) for row in rows]
    assert {0, 1} <= set(model.partial_fit([[0, 0, 1]] * 20, [[1, 0]] * 20).predict([[0, 0, 1]])[0])
