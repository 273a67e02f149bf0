import copy
import pickle
import random

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies
from sklearn.feature_extraction.text import TfidfVectorizer

import linear_core as lc
from linear_core.features import ngram_counts
from tests.text import twins

DOCUMENTS = strategies.lists(
    strategies.lists(
        strategies.sampled_from(
            ["a", "b", "abc", "é", "!", "好", "き", "elevenbytes", "twelve_bytes", "x" * 60]
        ),
        max_size=12,
    ),
    min_size=1,
    max_size=6,
)
OPTIONS = strategies.fixed_dictionaries(
    {
        "words": strategies.sampled_from([None, (1, 1), (1, 2), (2, 2), (1, 4), (3, 4)]),
        "chars": strategies.sampled_from([None, (1, 2), (3, 5)]),
        "weighting": strategies.sampled_from(["count", "presence", "tfidf"]),
        "norm": strategies.sampled_from(["auto", "l1", "l2", None]),
        "min_df": strategies.integers(1, 2),
        "max_df": strategies.sampled_from([1.0, 0.7, 3]),
    }
)


def assert_same(a, b):
    assert a.shape == b.shape
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))


def names(vectorizer):
    return vectorizer.get_feature_names_out().tolist()


@pytest.fixture
def tiny_slices(monkeypatch):
    monkeypatch.setattr(ngram_counts, "_WORTH_A_THREAD", 8)
    monkeypatch.setattr(ngram_counts, "_SHARED_SLICE", 300)
    monkeypatch.setattr(ngram_counts, "_SMALL_BATCH", 64)


@settings(max_examples=300)
@given(DOCUMENTS, DOCUMENTS, OPTIONS)
def test_agrees_with_the_twin(train, test, options):
    assume(any(twins.vectorize(train, train, **options)))
    vectorizer = lc.TextVectorizer(**options)
    fitted = vectorizer.fit_transform(map(" ".join, train))
    restored = pickle.loads(pickle.dumps(vectorizer))
    for documents, matrix in [(train, fitted), (test, restored.transform(map(" ".join, test)))]:
        assert matrix.dtype == np.float32
        expected = twins.vectorize(train, documents, **options)
        assert twins.named_rows(vectorizer, matrix) == [pytest.approx(row, rel=1e-5) for row in expected]


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.usefixtures("tiny_slices")
def test_long_documents_agree_with_the_twin(n_jobs):
    """Repeats past 16 bits, and words and runs of letters that span the batches of lookups."""
    generator = random.Random(0)
    words = [
        "好",
        "き",
        "好",
        "a",
        "twelve_bytes",
        *("".join(generator.choices("abc", k=k)) for k in range(2, 70)),
    ]
    train = [
        ["a"] * 66_000,
        ["abc" * 400, *["好", "き"] * 300, "b"],
        *(generator.choices(words[:size], k=700) for size in (3, 20, 70)),
    ]
    test, options = [generator.choices([*words, "new", "cab" * 300], k=700), *train], {"chars": (2, 4)}
    vectorizer = lc.TextVectorizer(**options, n_jobs=n_jobs)
    fitted = vectorizer.fit_transform(map(" ".join, train))
    for documents, matrix in [(train, fitted), (test, vectorizer.transform(map(" ".join, test)))]:
        expected = twins.vectorize(train, documents, **options)
        assert twins.named_rows(vectorizer, matrix) == [pytest.approx(row, rel=1e-5) for row in expected]


def test_agrees_with_scikit_learn(messages):
    options = {"tokenizer": lc.tokenize, "token_pattern": None, "sublinear_tf": True}
    theirs = TfidfVectorizer(ngram_range=(1, 2), min_df=2, **options)
    ours = lc.TextVectorizer(min_df=2)
    expected, found = theirs.fit_transform(messages[0]), ours.fit_transform(messages[0])
    order = [theirs.vocabulary_[name] for name in names(ours)]
    assert ours.vocabulary_.keys() == theirs.vocabulary_.keys()
    np.testing.assert_allclose(ours.idf_, theirs.idf_[order], rtol=1e-6)
    np.testing.assert_allclose(found.toarray(), expected.toarray()[:, order], atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"words": (1, 3), "chars": (3, 4), "min_df": 2},
        {"hash_bits": 10, "min_df": 2},
        {"max_features": 99},
        {"chars": (2, 3), "negation": True, "stop_words": "english"},
    ],
    ids=str,
)
@pytest.mark.usefixtures("tiny_slices")
def test_threads_change_nothing(messages, options):
    one, three = lc.TextVectorizer(**options), lc.TextVectorizer(**options, n_jobs=3)
    assert_same(one.fit_transform(messages[0][:200]), three.fit_transform(messages[0][:200]))
    for vectorizer in (one, three):
        vectorizer.partial_fit(messages[0][200:])
    assert names(one) == names(three)
    assert_same(one.transform(messages[0]), three.transform(messages[0]))


def test_ties_at_the_cut_do_not_depend_on_document_order(messages):
    texts, seen = list(messages[0]), set()
    for seed in range(3):
        random.Random(seed).shuffle(texts)
        seen.add(frozenset(names(lc.TextVectorizer((1, 3), (3, 3), max_features=3000).fit(texts))))
    assert [len(vocabulary) for vocabulary in seen] == [3000]


def test_max_features_keeps_the_most_frequent():
    assert names(lc.TextVectorizer((1, 1), max_features=2).fit(["c b a", "a b", "a d"])) == ["b", "a"]


def test_a_removed_word_is_absent_from_the_file(tmp_path):
    vectorizer = lc.TextVectorizer(chars=(3, 8), min_df=2).fit(["common zqsecretqz", "common word"])
    vectorizer.partial_fit(["common xyprivyx", "common"]).save(tmp_path / "v.lcm")
    content = (tmp_path / "v.lcm").read_bytes()
    assert b"common" in content
    assert b"secret" not in content
    assert b"priv" not in content


@pytest.mark.parametrize("options", [{"words": (1, 3), "chars": (2, 3)}, {"hash_bits": 12}], ids=str)
def test_partial_fit_equals_one_fit_and_keeps_columns(messages, options):
    texts = messages[0]
    whole, parts = (
        lc.TextVectorizer(**options).fit(texts),
        lc.TextVectorizer(**options).partial_fit(texts[:100]),
    )
    before = names(parts)
    parts.partial_fit(texts[100:])
    assert names(parts)[: len(before)] == before
    expected = twins.named_rows(whole, whole.transform(texts[:20]))
    assert twins.named_rows(parts, parts.transform(texts[:20])) == [pytest.approx(row) for row in expected]


def test_partial_fit_respects_earlier_limits():
    vectorizer = lc.TextVectorizer((1, 1), max_df=0.5, max_features=4).fit(["the a", "the b", "the c"])
    assert sorted(names(vectorizer.partial_fit(["the d", "d e"]))) == ["a", "b", "c", "d"]


def feature_hash(*words):
    """As docs/model-file.md specifies it."""

    def pair(left, right):
        product = (left ^ 0x243F6A8885A308D3) * (right ^ 0x13198A2E03707344)
        return ((product ^ product >> 64) * 0x9E3779B97F4A7C15) % 2**64

    def of_text(text):
        data = text.encode()
        state = len(data)
        for start in range(0, len(data), 8):
            state = pair(state, int.from_bytes(data[start : start + 8], "little"))
        return state

    if words[0] is None:
        return pair(1, of_text(words[1]))
    state = of_text(words[0])
    for word in words[1:]:
        state = pair(state, of_text(word))
    return state


def test_the_feature_hash_is_pinned():
    tokens = ["good", "eightchr", "übermäßig"]
    vectorizer = lc.TextVectorizer((1, 3), (6, 6), lowercase=False, hash_bits=20).fit(["x"])
    grams = [f" {token} "[i : i + 6] for token in tokens for i in range(len(token) - 3)]
    expected = [tokens[i : i + n] for n in (1, 2, 3) for i in range(4 - n)] + [(None, gram) for gram in grams]
    found = vectorizer.transform([" ".join(tokens)]).indices.tolist()
    assert found == [feature_hash(*ngram) >> 44 for ngram in expected]
    assert [hex(feature_hash(*ngram)) for ngram in [("good",), ("not", "good"), (None, " goo")]] == [
        "0xfb60e17eff072f7d",
        "0x4bda2e52f87fa41a",
        "0x9af92085fc4a58ed",
    ]


def test_negation_runs_to_the_next_punctuation():
    vectorizer = lc.TextVectorizer((1, 1), negation=True).fit(["I didn’t like it 👍, but fine"])
    assert names(vectorizer) == ["i", "didn't", "NOT_like", "NOT_it", "👍", ",", "but", "fine"]
    assert names(lc.TextVectorizer((1, 1), negation=["Nicht"]).fit(["nicht gut"])) == ["nicht", "NOT_gut"]


def test_position_marks_quarters():
    marks = [
        name.partition("@")[2]
        for name in names(lc.TextVectorizer((1, 1), position=True).fit(["a b c d e f g h"]))
    ]
    assert marks == ["first"] * 2 + ["middle"] * 4 + ["last"] * 2


def test_stop_words_go_before_ngrams_and_after_negation():
    assert names(lc.TextVectorizer(stop_words=["THE"]).fit(["see the sea"])) == ["see", "sea", "see sea"]
    assert names(lc.TextVectorizer((1, 1), stop_words="english").fit(["it is not good"])) == ["not", "good"]
    assert names(lc.TextVectorizer((1, 1), negation=True, stop_words=["not"]).fit(["not good"])) == [
        "NOT_good"
    ]


def test_ready_tokens_and_own_tokenizers_are_not_split_again(tmp_path):
    tokens = [["New York", "CAFE\u0301", "", "u.s."], ["new", "york"]]
    ready = lc.TextVectorizer().fit(tokens)
    assert names(ready).count("new york") == 2
    assert {"café", "u.s."} < set(names(ready))

    def split(text):
        return text.split("|")

    own = lc.TextVectorizer(tokenizer=split)
    assert_same(own.fit_transform(map("|".join, tokens)), ready.transform(tokens))
    own.save(tmp_path / "v.lcm")
    with pytest.raises(ValueError, match="tokenizer="):
        lc.load(tmp_path / "v.lcm")
    assert_same(
        lc.load(tmp_path / "v.lcm", tokenizer=split).transform(["new|york"]), ready.transform(tokens[1:])
    )


def test_texts_wrapped_in_lists_are_not_taken_for_tokens():
    with pytest.raises(ValueError, match="give each text as a string"):
        lc.TextVectorizer().fit([["a good film"], ["bad"]])
    vectorizer = copy.deepcopy(lc.TextVectorizer().fit(["a good film"]))
    with pytest.raises(ValueError, match=r"texts\[1\] is a list"):
        vectorizer.transform([["a"], ["a good film", "bad"]])
    assert_same(vectorizer.transform([["good", "film"]]), vectorizer.transform(["good film"]))


def test_options_changed_after_fitting_wait_for_the_next_fit(messages):
    vectorizer = lc.TextVectorizer().fit(messages[0])
    expected = vectorizer.transform(messages[0])
    vectorizer.set_params(words=(1, 1), lowercase=False)
    assert_same(copy.deepcopy(vectorizer).transform(messages[0]), expected)


def test_the_matrix_behaves_like_one_that_scipy_built(messages):
    matrix = lc.TextVectorizer().fit_transform(messages[0])
    assert not matrix.has_sorted_indices
    matrix.check_format()
    dense = matrix.toarray()
    np.testing.assert_allclose((matrix @ matrix.T).toarray(), dense @ dense.T, atol=1e-5)
    matrix.sort_indices()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(matrix))[3:9].toarray(), dense[3:9])


def test_no_texts_give_no_rows():
    assert lc.TextVectorizer().fit(["a b"]).transform([]).shape == (0, 3)


def test_counts_stay_exact_in_a_long_document():
    row = lc.TextVectorizer(weighting="count").fit_transform(["a b " * 100_000])
    assert row.data.tolist() == [100_000, 100_000, 100_000, 99_999]


@pytest.mark.parametrize(
    "options",
    [
        {"words": 2},
        {"words": (2, 1)},
        {"words": (1, 99)},
        {"words": None},
        {"weighting": "idf"},
        {"norm": "max"},
        {"min_df": 1.5},
        {"min_df": 5},
        {"min_df": 5, "hash_bits": 4},
        {"max_features": 0},
        {"hash_bits": 40},
        {"stop_words": "klingon"},
        {"negation": "not"},
        {"tokenizer": "split"},
        {"tokenizer": str.lower},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_option_is_named_and_changes_nothing(options):
    vectorizer = lc.TextVectorizer().fit(["a b"]).set_params(**options)
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        vectorizer.fit(["c d"])
    assert names(vectorizer) == ["a", "b", "a b"]


def test_a_union_joins_columns_and_keeps_them_as_it_grows(messages):
    texts = messages[0]
    parts = [lc.TextVectorizer((1, 1)), lc.TextVectorizer(None, (3, 3), weighting="count")]
    union = lc.FeatureUnion(parts).fit(texts[:50])
    before = names(union)
    assert before == [name for part in union.parts_ for name in names(part)]
    union = copy.deepcopy(union.partial_fit(texts[50:]))
    assert names(union)[: len(before)] == before
    assert union.names_of(np.arange(union.n_features_out_)) == names(union)
    rows = [twins.named_rows(part, part.fit(texts).transform(texts[-9:])) for part in parts]
    expected = [pytest.approx(words | characters) for words, characters in zip(*rows, strict=True)]
    assert twins.named_rows(union, union.transform(texts[-9:])) == expected


@pytest.mark.usefixtures("tiny_slices")
def test_a_failure_on_one_thread_stops_the_others(messages, monkeypatch):
    def fail_halfway(self, start, stop):
        if stop > 150:
            raise MemoryError("halfway")

    monkeypatch.setattr(ngram_counts._RowCounter, "_reserve_pairs", fail_halfway)
    with pytest.raises(MemoryError, match="halfway"):
        lc.TextVectorizer(n_jobs=4).fit(messages[0])
