import numpy as np
import pytest
from scipy import sparse, special
from sklearn.metrics import f1_score, log_loss

import linear_core as lc
from linear_core.models.calibration import fit_calibration
from linear_core.validation.labels import encode_labels
from tests.models.samples import topics


def calibration_error(model, X, y):
    probabilities = model.predict_proba(X)
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    return np.abs(np.bincount((10 * confidence).astype(int).clip(max=9), confidence - right)).sum() / len(y)


def overconfident(n_classes, seed):
    """Every word counts three times, as in no model's assumptions."""
    X, y = topics(4000, n_classes, length=3, seed=seed)
    return 3 * X, y


@pytest.mark.parametrize("n_classes", [2, 5])
def test_calibrated_probabilities_hold_on_new_rows(make, n_classes):
    model = make(calibrate=True).fit(*overconfident(n_classes, 0))
    X, y = overconfident(n_classes, 1)
    probabilities = model.predict_proba(X)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(X))
    assert calibration_error(model, X, y) < 0.04


@pytest.mark.parametrize("n_classes", [2, 5])
def test_calibration_is_kept_up_in_a_stream(make, n_classes):
    X, y = overconfident(n_classes, 0)
    model = make(calibrate=True)
    for start in range(0, 4000, 200):
        model.partial_fit(X[start : start + 200], y[start : start + 200])
    assert calibration_error(model, *overconfident(n_classes, 1)) < 0.05


def memorable(n_rows, n_classes, seed):
    """Rows with many rare words of no class, by which a model can learn them by heart."""
    X, y = topics(n_rows, n_classes, length=2, seed=seed)
    rare = np.random.default_rng(seed).integers(3000, size=4 * n_rows)
    noise = sparse.csr_matrix((np.ones(len(rare)), rare, 4 * np.arange(n_rows + 1)), (n_rows, 3000))
    return sparse.hstack([X, noise], "csr"), y


def overconfidence(model, X, y):
    return model.predict_proba(X).max(axis=1).mean() - model.score(X, y)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(("size", "passes", "bound"), [(4000, 1, 0.04), (4000, 5, 0.08), (200, 5, 0.08)])
def test_calibration_survives_large_and_repeated_batches(make, n_classes, size, passes, bound):
    """Were repeated rows taken for new ones, confidence would be far too high."""
    (X, y), model = memorable(4000, n_classes, 0), make(calibrate=True)
    for start in [*range(0, 4000, size)] * passes:
        model.partial_fit(X[start : start + size], y[start : start + size])
    assert abs(overconfidence(model, *memorable(4000, n_classes, 1))) < bound


def test_a_saved_model_knows_the_rows_of_fit(make, tmp_path):
    X, y = memorable(4000, 2, 0)
    make(calibrate=True).fit(X, y).save(tmp_path / "model")
    model = lc.load(tmp_path / "model").partial_fit(X, y)
    assert abs(overconfidence(model, *memorable(4000, 2, 1))) < 0.05


def test_calibration_is_learned_from_single_rows():
    (X, y), model = memorable(800, 2, 0), lc.LinearSVM(calibrate=True)
    for row in range(800):
        model.partial_fit(X[row], y[row : row + 1])
    assert abs(overconfidence(model, *memorable(4000, 2, 1))) < 0.05


@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
@pytest.mark.parametrize("n_outputs", [1, 4])
def test_recovers_a_known_scale_and_offset(n_outputs, unit):
    random = np.random.default_rng(0)
    scores, offsets = random.normal(size=(20_000, n_outputs)), np.linspace(-0.6, 0.6, n_outputs)
    logits = 2 * (scores + offsets)
    logits = np.hstack([0 * logits, logits]) if n_outputs == 1 else logits
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    fitted = fit_calibration((unit * scores).astype(np.float32), encode_labels(y).targets())
    assert fitted.scale * unit == pytest.approx(2, rel=0.05)
    np.testing.assert_allclose(fitted.offsets / unit, offsets, atol=0.06)


def test_thresholds_and_sigmoids_for_rare_labels():
    random = np.random.default_rng(0)
    scores = random.normal(-1, 0.4, (20_000, 3)).astype(np.float32)
    chances = special.expit(6 * scores + [3, 1.5, 0])
    truth = random.random(scores.shape) < chances
    fitted = fit_calibration(scores, encode_labels(truth).targets(), multilabel=True)
    moved = scores + fitted.offsets
    for k in range(3):
        best = max(f1_score(truth[:, k], scores[:, k] > cut) for cut in np.linspace(-1, 0, 11))
        assert f1_score(truth[:, k], moved[:, k] > 0) > best - 0.015
        assert log_loss(truth[:, k], fitted.probabilities(moved, True)[:, k]) < 1.01 * log_loss(
            truth[:, k], chances[:, k]
        )


def long_tailed(seed):
    """Each label brings a word of its own, most of the time. The last ten have a row or two."""
    random = np.random.default_rng(seed)
    truth = random.random((2000, 16)) < np.array([0.4, 0.2, 0.1, 0.1, 0.05, 0.05] + [0.0003] * 10)
    truth[range(10), range(6, 16)] = True
    signal = truth * random.uniform(0.3, 1, truth.shape) * (np.arange(16) < 6)
    return signal + random.normal(0, 0.12, truth.shape), truth


@pytest.mark.parametrize("class_weight", ["balanced", dict.fromkeys(range(6, 16), 2000)])
def test_heavy_rare_labels_are_not_given_to_every_row(class_weight):
    random = np.random.default_rng(0)
    (X, y), (test, truth) = long_tailed(0), long_tailed(1)
    X, test = (np.hstack([part, random.normal(0, 0.05, (2000, 200))]) for part in (X, test))
    model = lc.LinearSVM(calibrate=True, class_weight=class_weight).fit(X, y)
    assert f1_score(truth, model.predict(test), average="micro") > 0.9
    assert model.predict_proba(test)[:, 6:].mean() < 0.01


def test_a_label_with_a_larger_weight_is_found_more_often():
    (X, y), (test, truth) = long_tailed(0), long_tailed(1)
    X, test = (part + np.random.default_rng(2).normal(0, 0.3, part.shape) for part in (X, test))
    models = [lc.LinearSVM(calibrate=True, class_weight={1: w}).fit(X, y) for w in (0.1, 1, 10)]
    recalls = [model.predict(test)[truth[:, 1], 1].mean() for model in models]
    assert np.diff(recalls).min() > 0.05
    plain, heavy = (special.logit(model.predict_proba(test)[:, 1]) for model in models[1:])
    assert np.median(heavy - plain) == pytest.approx(np.log(10), abs=0.3)


@pytest.mark.parametrize("margin_model", [lc.LinearSVM, lc.Perceptron, lc.NBSVM])
def test_margins_are_not_probabilities(margin_model):
    model = margin_model().fit(*topics())
    with pytest.raises(AttributeError, match="calibrate=True"):
        model.predict_proba(topics()[0])


def test_an_update_adds_the_offsets_only_once():
    X, y = overconfident(3, 0)
    model = lc.LinearSVM(calibrate=True).fit(X[:500], y[:500])
    once = model.predict_proba(X)
    assert model.converged_ and model.calibration_.offsets.any()
    np.testing.assert_allclose(model.partial_fit(X, y, sample_weight=0).predict_proba(X), once, atol=1e-5)


@pytest.mark.parametrize("n_classes", [3, 8, 21])
def test_softmax_keeps_tiny_probabilities_and_near_ties(n_classes):
    model = lc.LogisticRegression.from_weights(np.eye(n_classes), 0, range(n_classes))
    X = np.random.default_rng(0).standard_normal((3, n_classes), np.float32) * np.float32(
        [[1e-12], [1], [80]]
    )
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities, special.softmax(X.astype(float), axis=1), rtol=1e-5)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), X.argmax(axis=1))


def test_top_k_and_abstaining():
    model = lc.LogisticRegression.from_weights(np.eye(3), 0, ["a", "b", "c"])
    X = np.log([[0.1, 0.7, 0.2], [0.4, 0.25, 0.35]])
    assert model.predict_top_k(X, 2)[0] == [("b", pytest.approx(0.7)), ("c", pytest.approx(0.2))]
    assert len(model.predict_top_k(X, 9)[1]) == 3
    assert model.predict(X, abstain_below=0.5).tolist() == ["b", None]
