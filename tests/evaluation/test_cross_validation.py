import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import MultinomialNB

import linear_core as lc


def test_held_out_probabilities_equal_scikit_learns(messages):
    texts, labels = messages
    X = lc.TextVectorizer(weighting="count").fit_transform(texts)
    model = lc.MultinomialNB()
    result = lc.cross_validate(model, X, labels, n_jobs=2)
    folds = PredefinedSplit(result.folds)
    expected = cross_val_predict(MultinomialNB(), X, labels, cv=folds, method="predict_proba")
    np.testing.assert_allclose(result.answers.values, expected, atol=1e-4)
    assert result.accuracy == pytest.approx(
        np.average(result.fold_accuracies, weights=np.bincount(result.folds))
    )
    assert np.ptp(np.bincount(result.folds[np.array(labels) == "spam"])) <= 1
    assert not hasattr(model, "classes_")


def test_copies_cannot_vouch_for_each_other():
    texts = [f"word{number}" for number in range(100)]
    labels = np.random.default_rng(0).integers(2, size=100).tolist()
    model = lc.TextClassifier(model=lc.MultinomialNB())
    result = lc.cross_validate(model, texts + [f" {text.upper()}" for text in texts], labels * 2)
    assert (result.folds[:100] == result.folds[100:]).all()
    assert result.accuracy < 0.7 and result.conflicts == []


@pytest.mark.parametrize("model", [None, lc.LinearSVM()], ids=["probabilities", "margins"])
def test_changed_labels_lead_the_suspects(messages, model):
    texts, labels = messages[0], list(messages[1])
    changed = set(range(0, len(labels), 17))
    for row in changed:
        labels[row] = "spam" if labels[row] != "spam" else "billing"
    suspects = lc.cross_validate(lc.TextClassifier(model=model), texts, labels).suspects(10)
    assert len(changed & {suspect.row for suspect in suspects}) >= 7


def test_a_class_of_one_row_and_a_single_fit(messages):
    texts, labels = [*messages[0], "alone"], [*messages[1], "rare"]
    model = lc.TextClassifier(model=lc.MultinomialNB())
    result = lc.cross_validate(model, texts, labels)
    assert result.answers.values[-1, result.answers.classes.index("rare")] == 0
    one = lc.cross_validate(model, texts, labels, max_fits=1)
    assert one.answers.labels == [result.answers.labels[row] for row in np.flatnonzero(result.folds == 0)]


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="two different texts"):
        lc.cross_validate(lc.TextClassifier(), ["a", "A"], [0, 1])
    with pytest.raises(ValueError, match="sentence 1"):
        lc.cross_validate(lc.CRFTagger(), [["a"], ["b"]], [["X"], []])
    with pytest.raises(TypeError, match="classifiers or taggers"):
        lc.cross_validate(lc.TextVectorizer(), ["a", "b"], [0, 1])
