import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB

import linear_core as lc
from tests.models.samples import tagged, topics


@pytest.mark.parametrize("data", [topics(n_classes=2), topics(), tagged()], ids=["two", "three", "several"])
def test_they_are_the_logarithms_of_the_probabilities(make, data):
    model, X = make(calibrate=True).fit(*data), data[0]
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X), 1e-4, 1e-30)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_they_stay_finite_where_probabilities_round_to_zero(n_classes):
    X, y = topics(n_classes=n_classes)
    model, long = lc.MultinomialNB(alpha=1).fit(X, y), 1000 * X
    assert model.predict_proba(long).min() == 0
    expected = MultinomialNB().fit(X, y).predict_log_proba(long)
    np.testing.assert_allclose(model.predict_log_proba(long), expected, 1e-4, 0.05)


def test_a_lone_class_is_certain():
    assert lc.MultinomialNB().partial_fit([[1, 2]], ["a"]).predict_log_proba([[3, 0]]).tolist() == [[0]]
