"""Our own work on two threads against one, and on a whole corpus against a tenth of it."""

from functools import partial

import linear_core as lc
from bench import corpora, quality
from bench.jobs import matrix
from bench.jobs.text import tfidf_svm
from bench.measure import measure

TWO_THREADS = "ours, 2 threads"
TENTH = "ours, 10 × a tenth"


def _n_jobs(side):
    return 2 if side == TWO_THREADS else 1


def threaded_text(side, corpus):
    split, n_jobs = corpora.texts(corpus), _n_jobs(side)
    vectorizer = partial(lc.TextVectorizer, n_jobs=n_jobs)
    model = tfidf_svm(n_jobs).fit(split.train, split.train_labels)
    return {
        "fit_transform": measure(lambda: vectorizer().fit_transform(split.train), budget=2)[1],
        "transform": measure(lambda: model.features_.transform(split.test), budget=1)[1],
        "predict": measure(lambda: model.predict(split.test), budget=1)[1],
    }


def threaded_training(side, corpus):
    split = matrix.tfidf(corpus)
    model = lc.LinearSVM(n_jobs=_n_jobs(side))
    return {"fit": measure(lambda: model.fit(split.train, split.train_labels), budget=2)[1]}


def threaded_tagging(side, corpus):
    split, tagger = corpora.sentences(corpus), lc.CRFTagger(n_jobs=_n_jobs(side))
    _, fit = measure(lambda: tagger.fit(split.train, split.train_labels), budget=3)
    fit.accuracy = quality.tagging_score(split.test_labels, tagger.predict(split.test))
    return {"fit": fit, "predict": measure(lambda: tagger.predict(split.train), budget=1)[1]}


def growth_text(side, corpus):
    return _growth(side, tfidf_svm, corpora.texts(corpus))


def growth_tagging(side, corpus):
    return _growth(side, lc.CRFTagger, corpora.sentences(corpus))


def _growth(side, make, split):
    step = 10 if side == TENTH else 1
    items, labels = split.train[::step], split.train_labels[::step]
    _, fit = measure(lambda: make().fit(items, labels), budget=2)
    fit.seconds *= step
    fit.peak_mb = fit.peak_mb and fit.peak_mb * step
    return {"fit": fit}
