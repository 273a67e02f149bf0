import zlib

import numpy as np
import pytest

import linear_core as lc


def encode(texts):
    return np.array([[len(text), zlib.crc32(text.encode(errors="replace")) % 7] for text in texts])


def lexicon():
    return lc.LexiconVectorizer({"money": ["invoice", "refund", "charged"]})


SET_UPS = {
    "default": lambda: {},
    "MultinomialNB": lambda: {"model": lc.MultinomialNB()},
    "BernoulliNB": lambda: {"model": lc.BernoulliNB()},
    "BernoulliNB on counts": lambda: {
        "features": lc.TextVectorizer(weighting="count"),
        "model": lc.BernoulliNB(),
    },
    "LogisticRegression": lambda: {"model": lc.LogisticRegression(C=20)},
    "LinearSVM": lambda: {"model": lc.LinearSVM()},
    "Perceptron": lambda: {"model": lc.Perceptron()},
    "NBSVM": lambda: {"model": lc.NBSVM(calibrate=True)},
    "hashed": lambda: {"features": lc.TextVectorizer(chars=(3, 4), hash_bits=12)},
    "marked": lambda: {"features": lc.TextVectorizer(chars=(3, 3), negation=True, stop_words="english")},
    "tokenizer": lambda: {"features": lc.TextVectorizer(tokenizer=str.split, weighting="count")},
    "list": lambda: {
        "features": [
            lexicon(),
            lc.TextVectorizer(),
            lc.EncoderVectorizer(encode, weight=0.1),
            lc.TextVectorizer(None, (3, 3)),
        ]
    },
}
FUNCTIONS = {"tokenizer": {"tokenizer": str.split}, "list": {"encoder": encode}}


@pytest.fixture(params=SET_UPS, scope="module")
def set_up(request):
    return request.param


@pytest.fixture(scope="module")
def make(set_up):
    return lambda **options: lc.TextClassifier(**SET_UPS[set_up](), **options)


@pytest.fixture(scope="module")
def reload(set_up, tmp_path_factory):
    def saved_and_loaded(model, **options):
        path = tmp_path_factory.mktemp("model") / "model.lcm"
        model.save(path)
        return lc.load(path, **FUNCTIONS.get(set_up, {}), **options)

    return saved_and_loaded
