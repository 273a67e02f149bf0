"""Every model and solver on matrices, beside scikit-learn's."""

from functools import partial

from sklearn import linear_model, naive_bayes, svm
from sklearn.calibration import CalibratedClassifierCV

import linear_core as lc
from bench import quality, synthetic
from bench.grid.cells import PARITY, Contest, by_size, timed, trained
from bench.jobs.matrix import sgd_model
from bench.peers.scikit import Nbsvm

ROWS = 10_000
MATRICES = {
    "sparse, 2 classes": partial(synthetic.sparse_matrix, classes=2, length=100),
    "sparse, 20 classes": partial(synthetic.sparse_matrix, classes=20, length=50, features=50_000),
    "sparse, 1,000 classes": partial(synthetic.sparse_matrix, classes=1000, length=20, features=5000),
    "dense, 2 classes": partial(synthetic.dense_matrix, classes=2),
    "dense, 20 classes": partial(synthetic.dense_matrix, classes=20, features=64),
}
_EPOCHS = {"max_iter": 10, "tol": None}


def _ours(name, **options):
    return lambda: getattr(lc, name)(**options)


def _sgd(loss):
    return [partial(sgd_model, side, loss, ROWS) for side in ("ours", "scikit-learn")]


_SPARSE, _ALL = tuple(MATRICES)[:2], tuple(MATRICES)
# Our model, the peer, the matrices, and what a large fit needs with (two, many) classes.
MODELS = {
    "multinomial NB": (_ours("MultinomialNB"), naive_bayes.MultinomialNB, _ALL[:3], (2, 2)),
    "Bernoulli NB": (_ours("BernoulliNB"), naive_bayes.BernoulliNB, _SPARSE, (2, 2)),
    "SVM": (_ours("LinearSVM"), svm.LinearSVC, _ALL, (1.5, 3)),
    "SVM, hinge": (_ours("LinearSVM", loss="hinge"), partial(svm.LinearSVC, loss="hinge"), _SPARSE, (1.5, 3)),
    "SVM, L1": (_ours("LinearSVM", l1_ratio=1), partial(svm.LinearSVC, penalty="l1"), _SPARSE, (2, 2)),
    "SVM, calibrated": (
        _ours("LinearSVM", calibrate=True),
        partial(CalibratedClassifierCV, svm.LinearSVC(), ensemble=False),
        _SPARSE,
        (1.5, 3),
    ),
    "logistic": (
        _ours("LogisticRegression"),
        partial(linear_model.LogisticRegression, tol=1e-6, max_iter=1000),
        _ALL,
        (2, 10),
    ),
    "SGD, hinge": (*_sgd("hinge"), _ALL, (1.1, 2.7)),
    "SGD, log loss": (*_sgd("log"), _SPARSE, (1.4, 4.5)),
    "perceptron": (
        _ours("Perceptron", max_epochs=10),
        partial(linear_model.SGDClassifier, "perceptron", penalty=None, average=True, **_EPOCHS),
        _SPARSE,
        (1.1, 2.7),
    ),
    "NBSVM": (_ours("NBSVM"), Nbsvm, _SPARSE[:1], (1.5, 3)),
}


def contests():
    for name, (_, _, matrices, musts) in MODELS.items():
        for matrix in matrices:
            needs = {
                "fit": musts["2 classes" not in matrix],
                "predict all": PARITY,
                "predict_proba all": PARITY,
            }
            yield Contest("model", name, matrix, fit, (name, matrix), "scikit-learn", needs)


def fit(side, name, matrix):
    X, y = MATRICES[matrix](2 * ROWS)
    (X, test), (y, answers), make = (X[:ROWS], X[ROWS:]), (y[:ROWS], y[ROWS:]), MODELS[name][side != "ours"]
    model, measurement = trained(make, X, y)
    measurement.accuracy = quality.accuracy(answers, model.predict(test))
    steps, few, labels = {"fit": measurement}, X[:100], y[:100]
    if y.max() < 100:
        steps["fit 100"] = trained(make, few, labels)[1]
    # All models predict by the same code, so two of them stand for the rest.
    if name == "SVM":
        steps |= by_size("predict", model.predict, test)
    if name == "logistic":
        steps |= by_size("predict_proba", model.predict_proba, test)
    if name.startswith(("SGD", "multinomial")):
        steps["partial_fit 100"] = timed(lambda: model.partial_fit(few, labels))
    return steps
