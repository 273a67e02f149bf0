"""The sparse counts behind Naive Bayes and NBSVM, and what NBSVM works out again rather than keep."""

import copy

import numpy as np
import pytest
from scipy import sparse
from sklearn import naive_bayes

import linear_core as lc
from linear_core.models import nbsvm
from tests.models.samples import tagged, topics

COUNTING = [lc.MultinomialNB, lc.BernoulliNB, lc.NBSVM]


@pytest.mark.parametrize("counting", COUNTING)
def test_a_file_is_little_more_than_its_weights(counting, tmp_path):
    model = counting().fit(*topics(n_rows=160, n_classes=40, n_words=5000))
    model.save(tmp_path / "model.lcm")
    assert (tmp_path / "model.lcm").stat().st_size < 1.1 * model.coef_.nbytes


@pytest.mark.parametrize("bayes", COUNTING[:2])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_wide_batches_of_some_classes_add_up(bayes, n_classes):
    X, y = topics(n_rows=60, n_classes=n_classes, n_words=40_000, length=30)
    model, peer = bayes(0.5), getattr(naive_bayes, bayes.__name__)(alpha=0.5).fit(X.astype(float), y)
    for part in np.array_split(np.argsort(-y), 7):
        model.partial_fit(X[part], y[part])
    np.testing.assert_array_equal(model.feature_count_, peer.feature_count_)
    expected, scores = peer.predict_joint_log_proba(X), model.decision_function(X)
    differences = np.diff(scores) if n_classes > 2 else scores[:, None]
    np.testing.assert_allclose(differences, np.diff(expected), atol=1e-4)


def test_large_counts_do_not_saturate():
    model = lc.MultinomialNB().fit([[2.0**40, 0], [0, 1]], [0, 1]).partial_fit([[1, 0]], [0])
    assert model.feature_count_[0, 0] == 2**40 + 1


@pytest.mark.parametrize("name", ["count_starts", "count_features"])
def test_counts_out_of_order_are_refused(name):
    saved = copy.deepcopy(lc.MultinomialNB().fit(*topics()).__getstate__())
    array = saved["state"]["progress"][name]
    array[[1, 2]] = array[[2, 1]]
    with pytest.raises(ValueError, match=name):
        lc.MultinomialNB().__setstate__(saved)


@pytest.mark.parametrize("problem", [topics(n_classes=2), topics(), tagged()])
@pytest.mark.parametrize("extra", [0, 5])
def test_nbsvm_goes_on_as_if_it_had_kept_its_svms(problem, extra, monkeypatch):
    X, y = problem
    wider = sparse.hstack([X, X[:, :extra]], "csr")
    derived = lc.NBSVM(calibrate=True).fit(X[:150], y[:150])
    monkeypatch.setattr(nbsvm, "_LEAST_BETA", 2)
    kept = lc.NBSVM(calibrate=True).fit(X[:150], y[:150])
    for model in derived, kept:
        model.set_params(alpha=2, beta=0.5).widen(wider.shape[1]).partial_fit(wider[150:], y[150:])
    np.testing.assert_allclose(derived.decision_function(wider), kept.decision_function(wider), atol=1e-4)
