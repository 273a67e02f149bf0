import copy
import pickle
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import linear_core as lc

MOODS = {"positive": ["good", "great", "very good"], "negative": {"bad", "awful"}}


def counts(vectorizer, text):
    row = vectorizer.fit_transform([text]).toarray()[0]
    return {name: value for name, value in zip(vectorizer.get_feature_names_out(), row, strict=True) if value}


@pytest.fixture(scope="module")
def tagger():
    sentences = [["the", "big", "dog"], ["a", "red", "cat"], ["the", "cat"]] * 10
    tags = [["DET", "ADJ", "NOUN"], ["DET", "ADJ", "NOUN"], ["DET", "NOUN"]] * 10
    return lc.PerceptronTagger().fit(sentences, tags)


def test_textbook_features_and_probabilities():
    vectorizer = lc.LexiconVectorizer({"positive": ["great"], "negative": ["awful"]}, phrases=["great"])
    X = vectorizer.fit_transform(["The movie was great", "The movie was okay"])
    assert X.dtype == np.float32 and X.format == "csr"
    assert X.toarray().tolist() == [[4, 1, 1, 0], [4, 0, 0, 0]]
    model = lc.LogisticRegression.from_weights([[-0.5, 2, 1, -2]], [2], [0, 1])
    assert model.predict_proba(X)[:, 1] == pytest.approx([0.9526, 0.5], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("not good", 1),
        ("It ISN’T very good", 1),
        ("never a really good one", 1),
        ("not what I call good", 0),
        ("no, good", 0),
        ("good, not", 0),
    ],
)
def test_a_negator_reaches_through_its_window_up_to_punctuation(text, negated):
    found = counts(lc.LexiconVectorizer(MOODS, negation=True), text)
    assert (found["lexicon=positive"], found["count=negators"]) == (1, 1)
    assert found.get("negated=positive", 0) == negated


def test_entries_match_as_the_tokenizer_sees_them():
    lexicons = {"x": [unicodedata.normalize("NFD", "CAFÉ"), "很好", ":-)", "👍", ""]}
    assert counts(lc.LexiconVectorizer(lexicons), "café 不很好 :-) 👍!") == {"count=words": 4, "lexicon=x": 4}
    assert counts(lc.LexiconVectorizer(phrases=["US"], length=False, lowercase=False), "us US") == {
        "phrase=US": 1
    }


def test_weights_add_up_and_entries_that_fold_together_share_their_mean():
    lexicons = {"valence": {"good": 2, "Bad": -4, "bad": -2}}
    for weighting, expected in {"count": -4, "log": -np.log(5), "presence": -1}.items():
        found = counts(lc.LexiconVectorizer(lexicons, length=False, weighting=weighting), "good bad bad")
        assert found == {"lexicon=valence": pytest.approx(expected)}


def matches(tokens, phrases):
    position = 0
    while position < len(tokens):
        sizes = [len(p) for p in phrases if tokens[position : position + len(p)] == p]
        if sizes:
            yield position, position + max(sizes)
        position += max(sizes, default=1)


PHRASES = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=3), min_size=1, max_size=4)


@given(
    PHRASES,
    PHRASES,
    st.lists(st.lists(st.sampled_from("abcdn,"), max_size=20), max_size=4),
    st.integers(1, 4),
)
def test_counts_equal_a_plain_python_twin(first, second, documents, window):
    lexicons = {"first": list(map(" ".join, first)), "second": list(map(" ".join, second))}
    X = lc.LexiconVectorizer(lexicons, negation=["n"], window=window).fit_transform(map(" ".join, documents))
    assert X.shape == (len(documents), 6)
    for row, tokens in zip(X.toarray().tolist(), documents, strict=True):
        expected = [len(tokens) - tokens.count(",")]
        for phrases in (first, second):
            before = [
                "".join(tokens[max(start - window, 0) : start]) for start, _ in matches(tokens, phrases)
            ]
            expected += [len(before), sum("n" in part.split(",")[-1] for part in before)]
        assert row == [*expected, tokens.count("n")]


def test_threads_and_slices_give_the_same_rows(messages):
    texts = messages[0] * 100
    vectorizer = lc.LexiconVectorizer({"mine": ["my", "I"]}, negation=True, n_jobs=2).fit()
    assert np.array_equal(
        vectorizer.transform(texts).toarray(), np.tile(vectorizer.transform(messages[0]).toarray(), (100, 1))
    )


def test_tags_and_functions_survive_every_kind_of_copy(tagger, tmp_path):
    vectorizer = lc.LexiconVectorizer(
        MOODS, tagger=tagger, tags=["ADJ", "DET"], functions={"characters": len}
    )
    expected = {"count=words": 3, "tag=ADJ": 1, "tag=DET": 1, "function=characters": 11}
    assert counts(vectorizer, "the big cat") == counts(clone(vectorizer), "the big cat") == expected
    vectorizer.save(tmp_path / "v.lcm")
    texts = ["a red dog", "", "good"]
    loaded = lc.load(tmp_path / "v.lcm", characters=len)
    for twin in (loaded, copy.deepcopy(vectorizer), pickle.loads(pickle.dumps(vectorizer))):
        assert (twin.transform(texts) != vectorizer.transform(texts)).nnz == 0
    assert vectorizer.transform([]).shape == (0, 6)


def test_changes_after_fit_wait_for_the_next_fit(tmp_path):
    words = ["good"]
    vectorizer = lc.LexiconVectorizer({"positive": words}).fit()
    words.append("fine")
    vectorizer.set_params(length=False).save(tmp_path / "v.lcm")
    assert lc.load(tmp_path / "v.lcm").transform(["fine good"]).toarray().tolist() == [[2, 1]]


def test_word_lists_of_any_kind_are_saved_with_the_model(tmp_path):
    lexicons = {"a": pd.Series(["good"]), "b": {"bad": 1}.keys(), "c": np.array(["good", "bad"])}
    lc.LexiconVectorizer(lexicons, length=False).fit().save(tmp_path / "v.lcm")
    assert lc.load(tmp_path / "v.lcm").fit_transform(["good bad bad"]).toarray().tolist() == [[1, 2, 3]]


def test_a_lexicon_carries_a_classifier_to_unseen_words(tagger, tmp_path):
    features = [lc.TextVectorizer(), lc.LexiconVectorizer(MOODS, negation=True, tagger=tagger)]
    texts, labels = ["a good film", "a bad film", "good acting", "bad acting"] * 5, ["up", "down"] * 10
    lc.TextClassifier(features).fit(texts, labels).save(tmp_path / "m.lcm")
    model = lc.load(tmp_path / "m.lcm")
    assert list(model.predict(["a great film", "a awful film"])) == ["up", "down"]
    assert any("lexicon=positive" in name for name, _ in model.explain("a great film").contributions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lexicons": ["good"]}, "lexicons must be a dict"),
        ({"lexicons": {"a": "good"}}, r"lexicons\['a'\] must be a list"),
        ({"lexicons": {"a": iter(["good"])}}, "must be a list"),
        ({"lexicons": {"a": ["good", None]}}, "holds None"),
        ({"lexicons": {"a": {1: 2.0}}}, "only strings"),
        ({"lexicons": {"a": {"good": np.nan}}}, "finite"),
        ({"phrases": [" "]}, "has 0 tokens"),
        ({"phrases": ["a " * 65]}, "has 65 tokens"),
        ({"length": False}, "nothing to count"),
        ({"window": 0}, "window"),
        ({"tags": ["ADJ"]}, "needs a tagger"),
        ({"tagger": len}, "taggers"),
        ({"weighting": "tfidf"}, "weighting"),
        ({"functions": {"f": 1}}, "must be a function"),
        ({"functions": {"f": lambda text: None}}, "must give numbers"),
        ({"functions": {"f": lambda text: [1, 2]}}, "one number"),
        ({"functions": {"f": lambda text: np.inf if text == "b" else 0}}, "inf for row 1"),
    ],
)
def test_bad_options_are_named_and_change_nothing(options, message):
    vectorizer = lc.LexiconVectorizer().fit().set_params(**options)
    with pytest.raises((TypeError, ValueError), match=message):
        vectorizer.fit_transform(["a", "b"])
    assert vectorizer.transform(["a b"]).toarray().tolist() == [[2]]
