"""The protocols of two papers, through the public interface. Both sides' models get our features."""

import numpy as np
from scipy.sparse import hstack
from sklearn import linear_model, naive_bayes, svm
from sklearn.preprocessing import normalize

import linear_core as lc
from bench import corpora, quality
from bench.peers.scikit import Nbsvm

_OPEN_CLASSES = {"ADJ", "NOUN", "PROPN", "VERB"}


def _models(side):
    """Return a maker for each model, by its name in the papers' tables."""
    if side == "ours":
        return {
            "NB": lc.MultinomialNB,
            "Logistic": lc.LogisticRegression,
            "SVM": lc.LinearSVM,
            "NBSVM": lc.NBSVM,
        }
    return {
        "NB": naive_bayes.MultinomialNB,
        "Logistic": lambda: linear_model.LogisticRegression(max_iter=1000),
        "SVM": lambda **options: svm.LinearSVC(max_iter=10_000, random_state=0, **options),
        "NBSVM": Nbsvm,
    }


def _given_folds(records):
    fold = np.array([record["fold"] for record in records])
    return [(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in np.unique(fold)]


def _accuracy(model, train, train_labels, test, test_labels):
    return quality.accuracy(test_labels, model.fit(train, train_labels).predict(test))


def pang(side):
    """Return, by feature set, its size and each model's accuracy over the three given folds."""
    records = [record for record in corpora.records("polarity-v1") if record["cv"] != 699]
    y, models, table = np.array([record["label"] for record in records]), _models(side), {}
    for name, X in _pang_features([record["text"] for record in records]).items():
        table[name] = {"features": X.shape[1]}
        for model, options in (("NB", {}), ("Logistic", {}), ("SVM", {"loss": "hinge"})):
            rows = normalize(X) if model == "SVM" else X
            table[name][model] = np.mean(
                [
                    _accuracy(models[model](**options), rows[train], y[train], rows[test], y[test])
                    for train, test in _given_folds(records)
                ]
            )
    return table


def _counts(items, words=(1, 1), least=4, **options):
    """Return the counts of what the whole corpus has `least` times, the most frequent first."""
    X = lc.TextVectorizer(words=words, weighting="count", **options).fit_transform(items)
    totals = np.asarray(X.sum(axis=0))[0]
    return X[:, np.argsort(-totals, kind="stable")[: np.sum(totals >= least)]]


def _pang_features(texts):
    unigrams = _counts(texts, negation=True)
    bigrams = _counts(texts, words=(2, 2))[:, : unigrams.shape[1]]
    tagged = _tagged(texts)
    # Only open classes get their tag, so that negators and punctuation still mark the scope of negation.
    suffixed = [[f"{word}/{tag}" if tag in _OPEN_CLASSES else word for word, tag in row] for row in tagged]
    presence = {
        "unigrams, presence": unigrams,
        "unigrams + bigrams": hstack([unigrams, bigrams], "csr"),
        "bigrams": bigrams,
        "unigrams + POS": _counts(suffixed, negation=True),
        "adjectives": _counts([[word for word, tag in row if tag == "ADJ"] for row in tagged]),
        "top 2,633 unigrams": unigrams[:, :2633],
        "unigrams + position": _counts(texts, negation=True, position=True),
    }
    return {"unigrams, counts": unigrams} | {name: X.sign() for name, X in presence.items()}


def _tagged(texts):
    """Return (word, tag) pairs. The reviews are in lower case, so the tagger is trained so too."""
    treebank = corpora.sentences("ud-en-ewt")
    tagger = lc.CRFTagger().fit(
        [[word.lower() for word in row] for row in treebank.train], treebank.train_labels
    )
    words = list(map(lc.tokenize, texts))
    return [list(zip(*pair, strict=True)) for pair in zip(words, tagger.predict(words), strict=True)]


def wang(side, corpus, order):
    """Return each model's accuracy on the presence of words 1 to `order`."""
    if corpus == "polarity-v2":
        splits = [
            corpora.Split.of(*corpora.whole(corpus), *rows) for rows in _given_folds(corpora.records(corpus))
        ]
    else:
        splits = corpora.splits(corpus, 10)
    models, options = _models(side), {"NB": {}, "SVM": {"C": 0.1}, "NBSVM": {}}
    scores = {model: [] for model in options}
    for split in splits:
        vectorizer = lc.TextVectorizer(words=(1, order), weighting="presence")
        train, test = vectorizer.fit_transform(split.train), vectorizer.transform(split.test)
        for model, found in scores.items():
            found.append(
                _accuracy(models[model](**options[model]), train, split.train_labels, test, split.test_labels)
            )
    return {model: np.mean(found) for model, found in scores.items()}
