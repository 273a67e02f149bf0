"""The tokenizer, the vectorizer and the scorer, on any bytes. The first four choose the options."""

import numpy as np
import pyarrow as pa

import linear_core as lc
from linear_core.features.tokens import token_spans
from tests.hardening.kinds import LEXICONS, ODD_TEXTS, sample_texts

OPTIONS = {
    "words": [(1, 2), (1, 1), (2, 4), None],
    "chars": [None, (1, 1), (2, 5), (16, 16)],
    "lowercase": [True, False],
    "strip_accents": [False, True],
    "weighting": ["tfidf", "count", "presence"],
    "norm": ["auto", "l1"],
    "min_df": [1, 2],
    "max_features": [None, 5],
    "hash_bits": [None, None, 1, 8],
    "negation": [False, True],
    "position": [False, True],
    "stop_words": [None, ["a", "é"]],
}
LEXICON = lc.LexiconVectorizer(LEXICONS, phrases=["a", "a a", "é"], negation=True).fit()


def seeds(path):
    marks = "a\u0301\u0323 \u1100\u1161\u11a8 ﬃİ 👩\u200d👩 don’t 1,5 ภาษาไทย"
    for number, text in enumerate([*ODD_TEXTS, marks, "\n".join(sample_texts(3)[0])]):
        yield (number * 7919).to_bytes(4, "little") + text.encode()


def chosen_options(number):
    options = {}
    for name, values in OPTIONS.items():
        number, place = divmod(number, len(values))
        options[name] = values[place]
    return options


def unchecked_arrow(pieces):
    edges = np.cumsum([0, *map(len, pieces)], dtype=np.int32)
    buffers = [None, pa.py_buffer(edges), pa.py_buffer(b"".join(pieces))]
    return pa.Array.from_buffers(pa.string(), len(pieces), buffers)


def check(data, path):
    options, pieces = chosen_options(int.from_bytes(data[:4], "little")), data[4:].split(b"\n")
    # Between them these give strings of one, two and four bytes a character, and lone surrogates.
    texts = [piece.decode("utf-8", "surrogateescape") for piece in pieces]
    texts += [data[4:].decode("latin-1"), data[4 : len(data) & -2].decode("utf-16-le", "surrogatepass")]
    for text in texts:
        tokens, spans = lc.tokenize(text), token_spans(text)
        assert len(tokens) == len(spans) and all(0 <= start < end <= len(text) for start, end in spans)
    LEXICON.transform(texts).check_format()
    columns = texts, unchecked_arrow(pieces), [text.split(" ") for text in texts]
    check_column(lc.TextVectorizer(**options), columns[len(data) % 3])


def check_column(vectorizer, column):
    try:
        learned = vectorizer.fit_transform(column)
    except ValueError as error:
        assert "no n-gram" in str(error) or "both None" in str(error) or "hash_bits" in str(error)
        return
    rows = vectorizer.transform(column).toarray()
    np.testing.assert_allclose(learned.toarray(), rows, rtol=1e-4, equal_nan=False)
    assert len(vectorizer.get_feature_names_out()) == rows.shape[1]
    weights = np.cos(np.arange(rows.shape[1]))
    classifier = lc.TextClassifier.from_fitted(vectorizer, lc.LinearSVM.from_weights(weights, 0, [0, 1]))
    np.testing.assert_allclose(classifier.decision_function(column), rows @ weights, rtol=1e-3, atol=1e-2)
    if isinstance(column, list):
        classifier.predict_one(column[0])
        classifier.explain(column[0])
    vectorizer.partial_fit(column[::-1])
