"""Each model against its definition, written out plainly."""

import numpy as np
import pytest
from sklearn import naive_bayes

import linear_core as lc
from tests.models.samples import noisy, tagged, topics

BAYES = [lc.MultinomialNB, lc.BernoulliNB]


def test_textbook_logistic_regression():
    model = lc.LogisticRegression.from_weights([-0.5, 2, 1, -2], 2, ["negative", "positive"])
    great_and_okay = [[4, 1, 1, 0], [4, 0, 0, 0]]
    assert model.decision_function(great_and_okay).tolist() == [3, 0]
    assert model.predict_proba(great_and_okay)[:, 1] == pytest.approx([0.9526, 0.5], abs=5e-5)


@pytest.mark.parametrize("bayes", BAYES)
@pytest.mark.parametrize(("n_classes", "alpha"), [(2, 1), (2, 0.01), (13, 1), (13, 0.01)])
def test_naive_bayes_equals_scikit_learn(bayes, n_classes, alpha):
    X, y = topics(n_classes=n_classes, n_words=3000)
    weights = np.random.default_rng(0).random(len(y))
    model = bayes(alpha).fit(X, y, weights)
    peer = getattr(naive_bayes, bayes.__name__)(alpha=alpha).fit(X.astype(float), y, weights)
    unseen = np.random.default_rng(0).poisson(0.05, (200, 3000))
    np.testing.assert_allclose(model.predict_proba(unseen), peer.predict_proba(unseen), atol=1e-4)
    for name in "feature_log_prob_", "class_log_prior_", "feature_count_", "class_count_":
        np.testing.assert_allclose(getattr(model, name), getattr(peer, name), atol=1e-9)


@pytest.mark.parametrize("bayes", BAYES)
def test_naive_bayes_with_several_labels_is_one_model_for_each(bayes):
    X, truth = tagged()
    apart = [bayes().fit(X, column).predict_proba(X)[:, 1] for column in truth.T]
    np.testing.assert_allclose(bayes().fit(X, truth).predict_proba(X), np.transpose(apart), atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bayes", BAYES)
def test_unsmoothed_estimates_are_relative_counts(bayes):
    heads, tails, edge = np.eye(3)
    X, y = [heads, heads, heads, tails, tails], ["bent"] * 4 + ["trick"]
    model = bayes(alpha=0).fit(X, y)
    assert np.exp(model.feature_log_prob_[0]) == pytest.approx([0.75, 0.25, 0])
    probabilities = model.predict_proba([heads, tails, edge, heads + tails + edge])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities[0] == pytest.approx([1, 0])
    assert np.exp(bayes().fit(X, y).feature_log_prob_).min() > 0.1


@pytest.mark.parametrize("bayes", BAYES)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_two_halves_equal_one_fit(bayes, class_weight):
    X, y = topics(n_rows=100)
    halves = (
        bayes(class_weight=class_weight).partial_fit(X[y == 1], y[y == 1]).partial_fit(X[y != 1], y[y != 1])
    )
    whole = bayes(class_weight=class_weight).fit(X, y)
    np.testing.assert_array_equal(halves.decision_function(X), whole.decision_function(X))


@pytest.mark.parametrize("counting", [*BAYES, lc.NBSVM])
def test_weights_alone_are_not_counts(counting):
    with pytest.raises(ValueError, match="no counts"):
        counting.from_weights([1, 2], 0, [0, 1]).partial_fit(np.eye(2), [0, 1])


def plain_perceptron(X, y, epochs):
    X = np.column_stack([X, np.ones(len(y))])
    weights, history = np.zeros((1 if y.max() == 1 else y.max() + 1, X.shape[1])), []
    for x, gold in list(zip(X, y, strict=True)) * epochs:
        scores = weights @ x
        if len(scores) == 1:
            weights[0] += (2 * gold - 1) * x * ((2 * gold - 1) * scores[0] <= 0)
        else:
            rival = np.where(np.arange(len(scores)) == gold, -np.inf, scores).argmax()
            weights[[gold, rival]] += np.outer([1, -1], x) * (scores[gold] <= scores[rival])
        history.append(weights.copy())
    return weights, np.mean(history, axis=0)


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_perceptron(n_classes, average):
    X, y = noisy(n_rows=80, n_classes=n_classes)
    X = np.rint(3 * X)
    expected = plain_perceptron(X, y, 2)[average]
    fitted = lc.Perceptron(average, max_epochs=2, shuffle=False).fit(X, y)
    resumed = lc.Perceptron(average, max_epochs=1, shuffle=False).fit(X, y).partial_fit(X, y)
    for model in fitted, resumed:
        np.testing.assert_allclose(np.column_stack([model.coef_, model.intercept_]), expected, atol=1e-4)
    assert not fitted.converged_


def test_plain_perceptron_stops_when_it_makes_no_mistake():
    model = lc.Perceptron(average=False).fit(np.eye(3), [0, 1, 2])
    assert model.converged_ and model.n_iter_ < 10


@pytest.mark.parametrize("n_classes", [2, 3])
def test_nbsvm(n_classes):
    X, y = topics(n_classes=n_classes, length=6)
    X = (X.toarray() > 0).astype(float)
    model = lc.NBSVM(alpha=0.5, beta=0.3, C=2, tol=1e-7).fit(X, y)
    for output, k in enumerate(range(n_classes == 2, n_classes)):
        p, q = 0.5 + X[y == k].sum(axis=0), 0.5 + X[y != k].sum(axis=0)
        ratio = np.log((p / p.sum()) / (q / q.sum()))
        svm = lc.LinearSVM(C=2, tol=1e-7).fit(X * ratio, y == k)
        mixed = 0.7 * np.abs(svm.coef_).mean() + 0.3 * svm.coef_[0]
        np.testing.assert_allclose(model.coef_[output], ratio * mixed, atol=2e-3)
        assert model.intercept_[output] == pytest.approx(0.3 * svm.intercept_[0], abs=2e-3)
