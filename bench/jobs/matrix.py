"""Kernels and solvers on scikit-learn's tf-idf matrix, as float32."""

import pickle

import numpy as np
from sklearn import linear_model, naive_bayes
from sklearn.feature_extraction.text import TfidfVectorizer

import linear_core as lc
from bench import corpora, quality, synthetic
from bench.measure import isolated, measure
from bench.peers import expressions
from bench.peers.liblinear import Liblinear
from bench.peers.others import snap_ml
from bench.peers.scikit import TFIDF

C = {"hinge": 1, "squared_hinge": 1, "log": 20}


def tfidf(corpus):
    """Return the corpus as matrices and class numbers, made once and then read from the cache."""
    path = corpora.cache_path(corpus, "tfidf.pickle")
    if not path.exists():
        isolated(_write_tfidf, corpus, path)
    return corpora.Split(*pickle.loads(path.read_bytes()))


def _write_tfidf(corpus, path):
    split = corpora.texts(corpus)
    vectorizer = TfidfVectorizer(**TFIDF, dtype=np.float32)
    X, X_test = vectorizer.fit_transform(split.train), vectorizer.transform(split.test)
    X.sort_indices()
    classes, y = np.unique(split.train_labels, return_inverse=True)
    number = {label: index for index, label in enumerate(classes)}
    y_test = np.array([number.get(label, -1) for label in split.test_labels])
    path.write_bytes(pickle.dumps((X, y, X_test, y_test)))


def our_model(loss, **options):
    if loss == "log":
        return lc.LogisticRegression(C=C[loss], **options)
    return lc.LinearSVM(C=C[loss], loss=loss, **options)


def sgd_model(side, loss, rows):
    if side == "ours":
        return our_model(loss, solver="sgd", max_epochs=10, tol=None)
    name = "log_loss" if loss == "log" else loss
    options = {"alpha": 1 / (C[loss] * rows), "max_iter": 10, "tol": None, "random_state": 0}
    return linear_model.SGDClassifier(name, **options)


def exact_model(side, loss):
    if side == "ours":
        return our_model(loss, fit_intercept=False)
    if side == "L-BFGS":
        return linear_model.LogisticRegression(C=C[loss], fit_intercept=False, tol=1e-6, max_iter=10_000)
    return {"LIBLINEAR": Liblinear, "Snap ML": snap_ml}[side](loss, C[loss])


def gradient(side, corpus, name):
    split = tfidf(corpus)
    X, y = split.train, split.train_labels
    w = synthetic.weights(X.shape[1], y.max() + 1)
    kernel = getattr(lc.kernels if side == "ours" else expressions, f"{name}_gradient")
    (loss, _), measurement = measure(lambda: kernel(X, y, w), budget=0.6)
    measurement.objective = float(loss)
    return {"call": measurement}


def sgd(side, corpus, loss):
    split = tfidf(corpus)
    model, fit = _fit(lambda: sgd_model(side, loss, len(split.train_labels)), split)
    fit.accuracy = quality.accuracy(split.test_labels, model.predict(split.test))
    # With many classes SGDClassifier's log loss is one-vs-rest, which is another objective.
    if loss != "log" or len(model.coef_) == 1:
        fit.objective = _objective(model, model.intercept_, split, loss)
    return {"fit": fit}


def solve(side, corpus, loss):
    split = tfidf(corpus)
    model, fit = _fit(lambda: exact_model(side, loss), split)
    fit.objective = _objective(model, 0, split, loss)
    return {"fit": fit}


def naive_bayes_fit(side, corpus):
    split = tfidf(corpus)
    model, fit = _fit((lc if side == "ours" else naive_bayes).MultinomialNB, split, budget=1)
    fit.accuracy = quality.accuracy(split.test_labels, model.predict(split.test))
    return {"fit": fit}


def _fit(make, split, budget=2):
    make()  # a peer's import is not part of its time
    return measure(lambda: make().fit(split.train, split.train_labels), budget)


def _objective(model, intercept, split, loss):
    return quality.objective(split.train, split.train_labels, model.coef_, intercept, loss, C[loss])
