"""Streaming and Dask beside the same model in memory, on IMDB sorted by class."""

import itertools
import string
import time
import warnings

import numpy as np

import linear_core as lc
from bench import corpora, quality, tables
from bench.measure import measure
from bench.results import Job, selected

CORPUS = "imdb"
MODELS = {
    "default": lc.TextClassifier,
    "tf-idf, SVM": lambda: lc.TextClassifier(model=lc.LinearSVM()),
    "tf-idf, logistic": lambda: lc.TextClassifier(model=lc.LogisticRegression(C=10)),
    "Naive Bayes": lambda: lc.TextClassifier(model=lc.MultinomialNB()),
    "NBSVM": lambda: lc.TextClassifier(model=lc.NBSVM()),
}
TENFOLD = ("default", "tf-idf, SVM")
PARTITIONS = 4


def _sorted():
    split = corpora.texts(CORPUS)
    return sorted(zip(split.train, split.train_labels, strict=True), key=lambda pair: pair[1]), split


def _measured(fit, split):
    with warnings.catch_warnings(action="ignore"):  # of the bounded vocabulary
        model, measurement = measure(fit, budget=0)
    measurement.accuracy = quality.accuracy(split.test_labels, model.predict(split.test))
    return measurement


def in_memory(side, name):
    pairs, split = _sorted()
    return _measured(lambda: MODELS[name]().fit(*map(list, zip(*pairs, strict=True))), split)


def streamed(side, name, copies):
    """Each further copy of the corpus has its alphabet rotated, so that all its words are new."""
    (pairs, split), letters = _sorted(), string.ascii_lowercase
    rotations = [str.maketrans(letters, letters[shift:] + letters[:shift]) for shift in range(copies)]
    stream = ((text.lower().translate(rotation), label) for rotation in rotations for text, label in pairs)
    return _measured(lambda: MODELS[name]().fit_stream(stream), split)


def on_dask(side, name):
    import dask.bag
    import distributed

    pairs, split = _sorted()
    local = {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        edges = np.linspace(0, len(pairs), PARTITIONS + 1, dtype=int)
        parts = client.scatter([pairs[start:stop] for start, stop in itertools.pairwise(edges)])
        fit, started = lc.dask.fit, time.perf_counter()
        model = fit(MODELS[name](), dask.bag.from_delayed([dask.delayed(part) for part in parts]))
        seconds = time.perf_counter() - started
    return {
        "accuracy": quality.accuracy(split.test_labels, model.predict(split.test)),
        "seconds": seconds,
        "rounds": getattr(model.model_, "n_iter_", "–"),
        "round_mb": model.model_.coef_.size * 4 / 1e6,
    }


def run(results, options):
    for name in MODELS if selected("stream", options) else ():
        whole = results.run(Job(in_memory, "ours", (name,)))
        once = results.run(Job(streamed, "ours", (name, 1)))
        tenfold = results.run(Job(streamed, "ours", (name, 10))) if name in TENFOLD else {"peak_mb": None}
        if whole and once and tenfold:
            row = {
                "Model": name,
                "Accuracy: in memory / streamed": _both(tables.percent, "accuracy", whole, once),
                "Time: in memory / streamed": _both(tables.duration, "seconds", whole, once),
                "Added MB: in memory / streamed / 10× the stream": _both(
                    round, "peak_mb", whole, once, tenfold
                ),
            }
            results.record("streaming", name, row)
    for name in MODELS if selected("dask", options) else ():
        whole, spread = (results.run(Job(job, "ours", (name,))) for job in (in_memory, on_dask))
        if whole and spread:
            row = {
                "Model": name,
                "Accuracy: one process / two workers": _both(tables.percent, "accuracy", whole, spread),
                "Time: one process / two workers": _both(tables.duration, "seconds", whole, spread),
                "Rounds of the last fit": spread["rounds"],
                "Weights, MB": round(spread["round_mb"], 1),
            }
            results.record("dask", name, row)


def _both(show, field, *measurements):
    return " / ".join("–" if found[field] is None else str(show(found[field])) for found in measurements)
