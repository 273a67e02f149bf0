"""What every `TextClassifier` promises, whatever its features and model."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import linear_core as lc
from linear_core.text import scoring

ODD_TEXTS = ["", "zzqq", "a\nb\tc\0d", "lone \ud800 surrogate", "好き 👍", "not the invoice, " * 400]


@pytest.fixture(scope="module", params=["two classes", "five classes", "several labels"])
def data(request, messages):
    texts, labels = messages
    if request.param == "two classes":
        return texts, [label in ("spam", "billing") for label in labels]
    if request.param == "several labels":
        return texts, [
            [label, "question"] if "?" in text else [label] for text, label in zip(*messages, strict=True)
        ]
    return texts, labels


@pytest.fixture(scope="module")
def fitted(make, data):
    return make().fit(*data)


def as_list(answers):
    return answers if isinstance(answers, list) else answers.tolist()


def test_learns_its_training_texts(fitted, data):
    assert fitted.score(*data) > (0.1 if fitted.model_.binary_input else 0.7)


def test_one_text_a_batch_and_the_matrix_agree(fitted, data):
    texts = data[0][:40] + ODD_TEXTS
    expected = fitted.model_.decision_function(fitted.features_.transform(texts))
    np.testing.assert_allclose(fitted.decision_function(texts), expected, rtol=1e-4, atol=1e-4)
    answers = as_list(fitted.predict(texts))
    singles = [fitted.predict_one(text) for text in texts]
    assert singles == answers
    assert set(map(type, singles)) == {type(data[1][0])}
    assert len(fitted.predict([])) == 0


def test_probabilities_agree_with_the_labels(fitted, data):
    if not hasattr(fitted, "predict_proba"):
        with pytest.raises(AttributeError, match="calibrate=True"):
            fitted.predict_proba(["a"])
        return
    texts = data[0][:40] + ODD_TEXTS
    probabilities = fitted.predict_proba(texts)
    assert probabilities.shape == (len(texts), len(fitted.classes_))
    assert 0 <= probabilities.min() <= probabilities.max() <= 1
    singles = np.vstack([fitted.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(singles, probabilities, atol=1e-6)
    best = fitted.classes_[probabilities.argmax(axis=1)].tolist()
    assert [row[0][0] for row in fitted.predict_top_k(texts, 2)] == best
    if not fitted.model_.multilabel_:
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
        assert best == fitted.predict(texts).tolist()


def test_explanations_add_up_to_the_score(fitted, data, set_up):
    for text in data[0][:5] + ODD_TEXTS:
        scores = np.atleast_1d(fitted.decision_function([text])[0])
        scores = scores if len(scores) > 1 else [-scores[0], scores[0]]
        assert fitted.explain(text).label == fitted.classes_[np.argmax(scores)]
        for label, score in zip(fitted.classes_.tolist(), scores, strict=True):
            why = fitted.explain(text, label)
            assert why.score == pytest.approx(score, rel=1e-4, abs=1e-4)
            assert why.bias + sum(value for _, value in why.contributions) == pytest.approx(why.score)
            if set_up not in ("list", "tokenizer"):
                assert why.bias + sum(weight for *_, weight in why.highlights) == pytest.approx(why.score)
    assert any("invoice" in name.split(" | ") for name, _ in fitted.explain("my invoice").contributions)


def test_copies_give_the_same_answers(fitted, data, reload):
    expected = fitted.decision_function(data[0])
    for other in (reload(fitted), reload(fitted, mmap=True), copy.deepcopy(fitted)):
        np.testing.assert_array_equal(other.decision_function(data[0]), expected)
        assert other.predict_one(data[0][0]) == fitted.predict_one(data[0][0])
        assert other.recipe_ == fitted.recipe_
        other.partial_fit(data[0][:3], data[1][:3])
    np.testing.assert_array_equal(fitted.decision_function(data[0]), expected)


def test_threads_change_nothing(make, fitted, data, monkeypatch):
    monkeypatch.setattr(scoring, "_LEAST_SLICE", 100)
    expected, answers = fitted.decision_function(data[0]), as_list(fitted.predict(data[0][:50]))
    np.testing.assert_array_equal(make(n_jobs=2).fit(*data).decision_function(data[0]), expected)

    def use(_):
        return fitted.decision_function(data[0]), [fitted.predict_one(text) for text in data[0][:50]]

    with ThreadPoolExecutor(8) as pool:
        for scores, singles in pool.map(use, range(8)):
            np.testing.assert_array_equal(scores, expected)
            assert singles == answers


def test_compressing_keeps_the_answers(fitted, data, reload):
    small = reload(fitted.compress())
    same = [
        a == b for a, b in zip(as_list(small.predict(data[0])), as_list(fitted.predict(data[0])), strict=True)
    ]
    assert np.mean(same) > 0.95


def test_a_failed_call_leaves_the_model_as_it_was(fitted, data):
    model, expected = copy.deepcopy(fitted), fitted.decision_function(data[0])
    label = data[1][0]
    for method in (model.fit, model.partial_fit):
        for arguments in [
            ([], []),
            (["new words", None], [label, label]),
            (["new words", "more"], [label]),
            (["new words", "more"], [label, None]),
            (["new words", "more"], [label, label], *([None] * (method == model.partial_fit)), [1, -1]),
        ]:
            with pytest.raises((ValueError, TypeError)):
                method(*arguments)
    with pytest.raises((ValueError, TypeError)):
        model.partial_fit(["new words"], [3.0 if fitted.model_.multilabel_ else [1]])
    np.testing.assert_array_equal(model.decision_function(data[0]), expected)
    assert model.features_.n_features_out_ == model.model_.n_features_in_ == fitted.model_.n_features_in_


def test_partial_fit_adds_words_and_classes(make, messages):
    model = make().fit(*messages)
    for _ in range(20):
        model.partial_fit(["zebra giraffe okapi"] * 5 + messages[0][:4], ["animals"] * 5 + messages[1][:4])
    assert model.predict_one("zebra giraffe okapi") == "animals"
    assert model.score(*messages) > (0.1 if model.model_.binary_input else 0.7)


def test_partial_fit_can_start_from_one_class(make):
    model = make().partial_fit(["good fine", "fine film"], [1, 1])
    assert model.predict_one("bad") == 1
    for _ in range(10):
        model.partial_fit(["bad awful"], [0]).partial_fit(["good fine"], [1])
    assert model.predict(["bad awful", "good fine"]).tolist() == [0, 1]


def test_an_unfitted_model_says_so(make, tmp_path):
    model = make()
    for call in (model.predict, model.predict_one, model.explain, model.top_features, model.save):
        with pytest.raises(lc.NotFittedError, match="call fit"):
            call("a")


def test_pickle(messages):
    model = lc.TextClassifier().fit(*messages)
    assert (
        pickle.loads(pickle.dumps(model)).predict(messages[0]).tolist() == model.predict(messages[0]).tolist()
    )


@pytest.mark.parametrize("weight", [1.0, 2e38])
def test_two_classes_are_scored_as_rows_of_length_one(weight):
    features = lc.TextVectorizer(words=(1, 1)).fit(["a b", "b c"])
    model = lc.LinearSVM.from_weights([[weight, 0, 0]], [0], [False, True])
    scores = lc.TextClassifier.from_fitted(features, model).decision_function(["a " * 50, "c", ""])
    assert scores == pytest.approx([weight, 0, 0], rel=1e-6)


def test_fitting_the_default_imports_no_scipy():
    code = """
import sys, linear_core as lc
lc.TextClassifier().fit(["win now", "see you", "pay up"] * 9, [1, 2, 3] * 9)
print(sorted({"scipy", "sklearn"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
