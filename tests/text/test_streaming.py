import csv
import errno
import io
import tempfile
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import linear_core as lc
from linear_core.datasets import out_of_core
from linear_core.text import stream_reading, streaming
from tests.datasets.samples import reviews

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(stream_reading, "_CHUNK", 40_000)


def pairs(data):
    return zip(*data, strict=True)


def words():
    return lc.TextVectorizer(words=(1, 1))


def by_name(classifier):
    return classifier.model_.coef_[:, np.argsort(classifier.get_feature_names_out())]


@pytest.mark.parametrize(
    ("features", "model", "n_classes"),
    [
        (None, None, 2),
        (None, None, 5),
        (words(), None, 5),
        (words(), lc.LinearSVM(), 5),
        (words(), lc.LinearSVM(loss="hinge"), 2),
        (words(), lc.LogisticRegression(C=10), 5),
        (words(), lc.LogisticRegression(penalty="l1"), 2),
        (words(), lc.Perceptron(), 5),
        (None, lc.NBSVM(), 2),
        (None, lc.NBSVM(), 5),
        (lc.TextVectorizer(hash_bits=16), lc.LinearSVM(), 2),
        ([words(), lc.DictVectorizer(lambda text: {"last": text[-5:]})], lc.LinearSVM(), 2),
    ],
    ids=lambda part: str(part) if isinstance(part, int) else type(part).__name__,
)
def test_a_sorted_stream_is_as_good_as_memory(features, model, n_classes):
    train, test = reviews(3000, n_classes), reviews(4000, n_classes, seed=1)
    streamed = lc.TextClassifier(features, model).fit_stream(pairs(train))
    assert streamed.score(*test) > lc.TextClassifier(features, model).fit(*train).score(*test) - 0.015


@pytest.mark.parametrize("lists", [False, True])
@pytest.mark.parametrize("model", [lc.MultinomialNB(), lc.BernoulliNB(class_weight="balanced")], ids=repr)
def test_naive_bayes_equals_the_one_in_memory(model, lists):
    train = reviews(2000, 3, lists=lists)
    features = lc.TextVectorizer(weighting="count", min_df=2, max_df=0.5)
    streamed = lc.TextClassifier(features, model).fit_stream(pairs(train))
    whole = lc.TextClassifier(features, model).fit(*train)
    assert sorted(streamed.get_feature_names_out()) == sorted(whole.get_feature_names_out())
    np.testing.assert_allclose(by_name(streamed), by_name(whole), atol=1e-5)
    np.testing.assert_allclose(streamed.model_.intercept_, whole.model_.intercept_, atol=1e-4)


def test_balanced_weights_are_those_of_the_whole_stream():
    texts, labels = reviews(4000)
    train = texts[:2200], labels[:2200]
    options = {"features": words(), "model": lc.LogisticRegression(), "class_weight": "balanced"}
    streamed = lc.TextClassifier(**options).fit_stream(pairs(train), passes=30)
    whole = lc.TextClassifier(**options).fit(*train)
    assert np.abs(streamed.predict_proba(texts) - whole.predict_proba(texts)).mean() < 0.01


@pytest.mark.parametrize(
    ("model", "plenty"), [(None, 10**6), (None, 1000), (lc.LinearSVM(calibrate=True), 0)]
)
def test_probabilities_are_calibrated(monkeypatch, model, plenty):
    monkeypatch.setattr(out_of_core, "_PLENTY", plenty)
    classifier, test = lc.TextClassifier(model=model).fit_stream(pairs(reviews(5000, 3))), reviews(4000, 3, 1)
    assert classifier.predict_proba(test[0]).max(axis=1).mean() == pytest.approx(
        classifier.score(*test), abs=0.03
    )


def test_several_labels_and_a_class_of_one_row():
    (texts, labels), test = reviews(3000, 3, lists=True), reviews(2000, 3, 1, lists=True)
    # As in a fastText file, a single label comes without a list.
    stream = [(text, row[0] if len(row) == 1 else row) for text, row in pairs((texts, labels))]
    streamed = lc.TextClassifier().fit_stream([*stream, ("lonely", "rare")])
    assert "rare" in streamed.classes_
    assert streamed.score(*test) > lc.TextClassifier().fit(texts, labels).score(*test) - 0.03


def test_every_kind_of_source_gives_the_same_model(tmp_path):
    texts, labels = reviews(1500)
    with open(path := tmp_path / "reviews.csv", "w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *pairs((texts, labels))])
    sources = [
        path,
        str(path),
        lc.open_texts(path),
        lambda: pairs((texts, labels)),
        [(texts[start : start + 7], labels[start : start + 7]) for start in range(0, 1500, 7)],
        ((part["text"], part["label"]) for part in pd.read_csv(io.StringIO(path.read_text()), chunksize=400)),
    ]
    expected = lc.TextClassifier(words(), lc.LinearSVM()).fit_stream(pairs((texts, labels)))
    for source in sources:
        found = lc.TextClassifier(words(), lc.LinearSVM()).fit_stream(source)
        np.testing.assert_array_equal(found.model_.coef_, expected.model_.coef_)


def test_tokens_threads_and_progress_change_nothing(capsys):
    texts, labels = reviews(1500)
    plain = lc.TextClassifier().fit_stream(pairs((texts, labels)), passes=2)
    assert capsys.readouterr() == ("", "")
    watched = lc.TextClassifier(n_jobs=2, progress=True).fit_stream(pairs((texts, labels)), passes=2)
    assert "counting" in capsys.readouterr().err
    np.testing.assert_array_equal(watched.model_.coef_, plain.model_.coef_)
    counts = lc.TextClassifier(model=lc.MultinomialNB())
    expected = by_name(counts.fit(texts, labels))
    np.testing.assert_array_equal(
        by_name(counts.fit_stream(pairs((map(str.split, texts), labels)))), expected
    )


def test_a_short_stream_is_fitted_in_memory(messages):
    streamed, whole = lc.TextClassifier().fit_stream(pairs(messages)), lc.TextClassifier().fit(*messages)
    np.testing.assert_array_equal(streamed.model_.coef_, whole.model_.coef_)


@pytest.mark.parametrize("model", [None, lc.NBSVM(), lc.MultinomialNB(), lc.Perceptron()], ids=repr)
def test_the_model_can_be_saved_and_trained_further(tmp_path, model):
    texts, labels = reviews(1500)
    classifier = lc.TextClassifier(model=model).fit_stream(pairs((texts, labels)), passes=3)
    assert isinstance(model, lc.MultinomialNB | lc.Perceptron) or classifier.model_.n_iter_ == 3
    classifier.save(tmp_path / "model.lcm")
    loaded = lc.load(tmp_path / "model.lcm")
    np.testing.assert_array_equal(loaded.decision_function(texts), classifier.decision_function(texts))
    assert "novel" in loaded.partial_fit(["novel"], labels[:1]).get_feature_names_out()


def test_new_words_do_not_grow_the_memory(monkeypatch):
    monkeypatch.setattr(streaming, "MAX_STREAM_TERMS", 6000)
    texts, labels = reviews(1500)

    def run(repeats):
        stream = (
            (f"{text} n{repeat}x{row}", label)
            for repeat in range(repeats)
            for row, (text, label) in enumerate(pairs((texts, labels)))
        )
        tracemalloc.start()
        with pytest.warns(UserWarning, match="3,000 most frequent"):
            classifier = lc.TextClassifier(lc.TextVectorizer(), lc.LinearSVM()).fit_stream(stream, passes=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return classifier, peak

    run(1)  # imports
    (_, short), (classifier, long) = run(1), run(10)
    assert long < 1.2 * short
    # The counts of what is kept are exact.
    names, vocabulary = classifier.get_feature_names_out().tolist(), classifier.features_._vocabulary
    for name in names[::300]:
        assert vocabulary.frequencies[names.index(name)] == 10 * sum(f" {name} " in f" {t} " for t in texts)


def test_the_default_model_levels_large_columns():
    features = [words(), lc.DictVectorizer(lambda text: {"size": 1e4 * len(text)})]
    train, test = reviews(1500), reviews(4000, seed=1)
    streamed = lc.TextClassifier(features).fit_stream(pairs(train))
    assert streamed.score(*test) > lc.TextClassifier(words()).fit(*train).score(*test) - 0.015


def test_columns_that_sgd_cannot_learn_are_reported():
    features = [words(), lc.DictVectorizer(lambda text: {"size": 1e4 * len(text)})]
    with pytest.warns(lc.ConvergenceWarning, match="Scale the columns"):
        lc.TextClassifier(features, lc.LinearSVM(C=10)).fit_stream(pairs(reviews(1500)))


@pytest.mark.parametrize(
    ("tail", "error", "message"),
    [
        ([(None, "class 0")], (TypeError, ValueError), "text 1500 of the stream"),
        ([("text", None)], ValueError, "from row .* on, the label in row .* is missing"),
        ([("text", 3)], ValueError, "mix types"),
        (["text"], TypeError, "item 1500 of the stream"),
        ([(["a", "b"], ["class 0"])], ValueError, "batch 1500 has 2 texts and 1 labels"),
        ([(["a"], np.ones((1, 2)))], TypeError, "matrix"),
    ],
)
def test_a_bad_stream_leaves_the_model_and_no_file(messages, tmp_path, monkeypatch, tail, error, message):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    classifier = lc.TextClassifier(words(), lc.LinearSVM()).fit(*messages)
    with pytest.raises(error, match=message):
        classifier.fit_stream([*pairs(reviews(1500)), *tail])
    assert len(classifier.classes_) == 5
    assert not list(tmp_path.iterdir())


def test_bad_calls():
    texts, labels = reviews(1500)
    for source, passes, message in [
        (iter([]), None, "empty"),
        (3, None, "source must be"),
        ((texts, labels), None, "source must be"),
        (pairs((texts, labels)), 0, "passes"),
        (((text, "same") for text in texts), None, "one class"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            lc.TextClassifier().fit_stream(source, passes=passes)


def test_a_full_disk_names_the_remedy(monkeypatch):
    class Full(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    with pytest.raises(OSError, match="TMPDIR"):
        lc.TextClassifier().fit_stream(pairs(reviews(1500)))
