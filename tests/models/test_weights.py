"""A classifier needs nothing of its weights but the declared methods."""

import numpy as np

import linear_core as lc
from linear_core.solvers.dense_weights import DenseWeights
from linear_core.solvers.weights import Weights

TEXTS = ["red apple", "green apple", "fast car", "slow car", "old song", "new song"]
LABELS = ["fruit", "fruit", "car", "car", "music", "music"]


class Plain(Weights):
    """Without padding or compiled code."""

    n_features = property(lambda self: len(self._table))
    intercept = property(lambda self: self._intercept)

    def __init__(self, table, intercept):
        self._table, self._intercept, self.n_outputs = table, intercept, len(intercept)

    def scores(self, rows, n_jobs=1):
        return (rows.to_scipy(0, rows.n_rows) @ self._table + self._intercept).astype(np.float32)

    def rows(self, features):
        return self._table[features]

    def column(self, output):
        return self._table[:, output]

    def means(self):
        return self._table.mean(axis=1)

    def variances(self, centred):
        return self._table.var(axis=1) if centred else np.square(self._table).mean(axis=1)

    def shifted(self, offsets):
        return Plain(self._table, (self._intercept + offsets).astype(np.float32))

    def dense(self):
        return DenseWeights.of(self._table, self._intercept)

    def state(self):
        return self.dense().state()


def test_other_weights_give_the_same_answers(tmp_path):
    features = lc.TextVectorizer()
    dense = lc.LogisticRegression().fit(features.fit_transform(TEXTS), LABELS)
    plain = dense.with_weights(Plain(dense.coef_.T, dense.intercept_))
    np.testing.assert_array_equal(plain.coef_, dense.coef_)
    ours, theirs = (lc.TextClassifier.from_fitted(features, model) for model in (dense, plain))
    assert theirs.predict_one("apple") == "fruit"
    assert theirs.explain("old car").contributions == ours.explain("old car").contributions
    assert theirs.top_features(1)["car"][0][0] == "car"
    theirs.save(tmp_path / "model")
    for step in (
        lambda model: model,
        lambda model: lc.load(tmp_path / "model") if model is theirs else model,
        lambda model: model.compress(),
        lambda model: model.partial_fit(["ripe pear"], ["fruit"]),
    ):
        np.testing.assert_allclose(
            step(theirs).predict_proba(TEXTS), step(ours).predict_proba(TEXTS), atol=1e-5
        )
