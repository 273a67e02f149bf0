"""Featurizers beside scikit-learn's, or beside plain Python."""

import re
from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
from nltk.sentiment.util import mark_negation
from scipy.sparse import csr_matrix
from sklearn import feature_extraction
from sklearn.feature_extraction.text import (
    ENGLISH_STOP_WORDS,
    CountVectorizer,
    HashingVectorizer,
    TfidfVectorizer,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import linear_core as lc
from bench.grid import inputs
from bench.grid.cells import BUDGET, PARITY, Contest, by_size, timed
from bench.measure import measure
from bench.peers.crfsuite import feature_dicts

_TOKENS = re.compile(r"\w+|[^\w\s]").findall


def _positioned(text):
    words = _TOKENS(text)
    return [f"{word}@{(4 * i // len(words) + 1) // 2}" for i, word in enumerate(words)]


def _tfidf(**options):
    return partial(TfidfVectorizer, **{"ngram_range": (1, 2), "sublinear_tf": True} | options)


def _tokenized(tokenizer):
    return _tfidf(tokenizer=tokenizer, token_pattern=None)


def _same(**options):
    return options, _tfidf(**options)


# Our options, and scikit-learn's vectorizer for the same job.
OPTIONS = {
    "counts": ({"weighting": "count"}, partial(CountVectorizer, ngram_range=(1, 2))),
    "tf-idf": _same(),
    "presence of words": ({"words": (1, 1), "weighting": "presence"}, partial(CountVectorizer, binary=True)),
    "words 1–3": ({"words": (1, 3)}, _tfidf(ngram_range=(1, 3))),
    "characters 3–5": ({"words": None, "chars": (3, 5)}, _tfidf(analyzer="char_wb", ngram_range=(3, 5))),
    "case kept": _same(lowercase=False),
    "accents stripped": ({"strip_accents": True}, _tfidf(strip_accents="unicode")),
    "vocabulary limits": _same(min_df=2, max_df=0.5, max_features=20_000),
    "stop words": _same(stop_words=sorted(ENGLISH_STOP_WORDS)),
    "hashing": (
        {"hash_bits": 20, "weighting": "count"},
        partial(HashingVectorizer, ngram_range=(1, 2), norm=None),
    ),
    "negation": ({"negation": True}, _tokenized(lambda text: mark_negation(_TOKENS(text), shallow=True))),
    "position": ({"position": True}, _tokenized(_positioned)),
    "own tokenizer": ({"tokenizer": str.split}, _tokenized(str.split)),
    "ready tokens": ({}, _tfidf(tokenizer=list, token_pattern=None, lowercase=False)),
}


def contests():
    for option in OPTIONS:
        for source in inputs.TEXTS if option == "counts" else ("reviews",):
            needs = {"fit_transform": 30} if option == "counts" else {}
            yield Contest("featurizer", option, source, vectorize, (option, source), "scikit-learn", needs)
    for source in ("Chinese", "Korean", "emoji"):
        yield Contest("featurizer", "a megabyte", source, per_megabyte, (source,), "ours, English", need=0.5)
    yield Contest("featurizer", "Arrow", "reviews", from_arrow, (), "ours, list", need=PARITY)
    yield Contest("featurizer", "lexicons", "reviews", count_lexicons, (), "plain Python")
    yield Contest("featurizer", "dicts", "English tags", vectorize_dicts, (), "scikit-learn")
    yield Contest("featurizer", "encoder", "questions", scale_vectors, (), "scikit-learn", need=PARITY)


def _steps(make, train, test):
    vectorizer = make()
    steps = {"fit_transform": measure(lambda: vectorizer.fit_transform(train), 4 * BUDGET)[1]}
    return vectorizer, steps | by_size("transform", vectorizer.transform, test)


def vectorize(side, option, source):
    split = inputs.load(source)
    train, test = split.train, split.test
    if option == "ready tokens":
        train, test = (list(map(str.split, texts)) for texts in (train, test))
    elif option.startswith("characters"):
        train, test = train[:400], test[:400]
    options, make = OPTIONS[option]
    if side == "ours":
        make = partial(lc.TextVectorizer, **options)
    elif source == "Chinese":
        make = partial(make, analyzer="char")
    vectorizer, steps = _steps(make, train, test)
    if option == "counts":
        column = pa.array(test)
        steps["transform Arrow"] = timed(
            lambda: vectorizer.transform(column if side == "ours" else column.to_pylist())
        )
    return steps


def per_megabyte(side, source):
    split = inputs.load(source if side == "ours" else "reviews")
    vectorizer = lc.TextVectorizer()

    def timed_on(call, texts):
        return measure(lambda: call(texts), 4 * BUDGET, len("".join(texts).encode()) / 1e6)[1]

    return {
        "fit_transform": timed_on(vectorizer.fit_transform, split.train),
        "transform": timed_on(vectorizer.transform, split.test),
    }


def from_arrow(side):
    split = inputs.load("reviews")
    vectorizer, texts = lc.TextVectorizer().fit(split.train), split.test
    column = pa.array(texts) if side == "ours" else texts
    return {"transform": measure(lambda: vectorizer.transform(column), 4 * BUDGET)[1]}


def count_lexicons(side):
    split = inputs.load("reviews")
    frequent = [word for word, _ in Counter(_TOKENS(" ".join(split.train).lower())).most_common(6000)]
    lexicons = {"first": set(frequent[200::2]), "second": set(frequent[201::2])}

    def plain(texts):
        rows = (_TOKENS(text.lower()) for text in texts)
        counts = [
            [len(row), *(sum(map(words.__contains__, row)) for words in lexicons.values())] for row in rows
        ]
        return csr_matrix(np.array(counts, np.float32))

    return by_size(
        "transform", lc.LexiconVectorizer(lexicons).fit().transform if side == "ours" else plain, split.test
    )


def vectorize_dicts(side):
    split = inputs.load("English tags")
    train, test = (
        [row for rows in map(feature_dicts, part) for row in rows] for part in (split.train, split.test)
    )
    return _steps((lc if side == "ours" else feature_extraction).DictVectorizer, train, test)[1]


def scale_vectors(side):
    """The encoder costs nothing here, which leaves what the featurizer adds."""
    split = inputs.load("questions")
    vectors = np.random.default_rng(0).standard_normal((len(split.train) + 1, 384), np.float32)

    def encode(texts):
        return vectors[: len(texts)]

    def pipeline():
        return make_pipeline(FunctionTransformer(encode), StandardScaler(), FunctionTransformer(csr_matrix))

    return _steps(
        partial(lc.EncoderVectorizer, encode) if side == "ours" else pipeline, split.train, split.test
    )[1]
