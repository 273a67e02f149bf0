"""A call takes effect all at once, touches nothing shared, and starts a new class as unlikely."""

import copy
import pickle

import numpy as np
import pytest

from tests.models.samples import tagged, topics


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("new", [-1, 99])
@pytest.mark.parametrize("n_classes", [2, 6])
def test_a_named_class_is_unlikely_and_old_odds_stay(make, n_classes, new, calibrate):
    X, y = topics(600, n_classes, length=3)
    model = make(calibrate=calibrate).fit(X, y)
    grown = copy.copy(model).partial_fit(X[:1], y[:1], classes=[new], sample_weight=[0])
    assert (grown.predict(X) == model.predict(X)).mean() > 0.99
    if hasattr(model, "predict_proba"):
        after = grown.predict_proba(X)
        assert after[:, grown.classes_ == new].mean() < 0.01
        np.testing.assert_allclose(after[:, grown.classes_ != new], model.predict_proba(X), atol=0.02)


@pytest.mark.parametrize("new", [[-1], [99], [-1, 99]])
def test_a_lone_class_stays_ahead_of_named_ones(make, new):
    X = topics()[0]
    model = make().partial_fit(X, np.zeros(240, int)).partial_fit(X[:1], [0], classes=new)
    assert (model.predict(X) == 0).all()


@pytest.mark.parametrize("calibrate", [False, True])
def test_a_named_label_is_given_to_no_row(make, calibrate):
    X, truth = tagged()
    y = [np.flatnonzero(row).tolist() for row in truth]
    model = make(calibrate=calibrate).fit(X, y).partial_fit(X[:1], y[:1], classes=[9])
    assert not any(9 in labels for labels in model.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_a_new_class_is_learned_from_mixed_batches(make, n_classes):
    X, y = topics(3000, n_classes)
    model = make().partial_fit(X[y > 0], y[y > 0]).partial_fit(X, y)
    assert model.score(*topics(600, n_classes, seed=1)) > 0.93


@pytest.mark.parametrize("grow", [False, True])
def test_shallow_copies_share_no_change(make, grow):
    X, y = topics()
    model = make(calibrate=True).fit(X[:, :50], y).widen(55)
    saved = pickle.dumps(model)
    twin, other = copy.copy(model).widen(60), copy.copy(model).widen(60)
    twin.partial_fit(X, y[::-1] + grow)
    copy.copy(model).partial_fit(X[:, :55], y[::-1] + grow)
    assert pickle.dumps(model) == saved
    assert not other.coef_[:, 50:].any()


def test_an_interrupted_call_changes_nothing(make, monkeypatch):
    X, y = topics()
    model = make(calibrate=True).fit(X, y)
    saved, train = pickle.dumps(model), type(model)._train_further

    def interrupted(*arguments):
        train(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(type(model), "_train_further", interrupted)
    for labels in (y[::-1], y + 1):
        with pytest.raises(KeyboardInterrupt):
            model.partial_fit(X, labels)
    assert pickle.dumps(model) == saved
