"""What all six models promise about files, threads, processes and memory."""

import copy
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import linear_core as lc
from linear_core.runtime import memory
from linear_core.solvers import dual_cd
from linear_core.validation import matrices
from linear_core.validation.matrices import checked_rows
from tests.models.samples import topics


@pytest.fixture
def small_slices(monkeypatch):
    monkeypatch.setattr(matrices, "SLICE_WORK", 2000)
    monkeypatch.setattr(dual_cd, "SLICE_WORK", 2000)


@pytest.mark.parametrize("n_classes", [2, 11])
def test_copies_predict_and_learn_on_alike(make, n_classes, tmp_path):
    X, y = topics(n_classes=n_classes)
    model = make(calibrate=True).fit(X, y)
    model.save(tmp_path / "model.lcm")
    twins = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    twins += [lc.load(tmp_path / "model.lcm", mmap=mapped) for mapped in (False, True)]
    before = model.predict_proba(X)
    after = model.partial_fit(X, y[::-1]).predict_proba(X)
    for twin in twins:
        np.testing.assert_array_equal(twin.predict_proba(X), before)
        np.testing.assert_array_equal(twin.partial_fit(X, y[::-1]).predict_proba(X), after)


def test_damaged_files_and_missing_folders(make, tmp_path):
    model, path = make().fit(*topics()), tmp_path / "model.lcm"
    model.save(path)
    whole = path.read_bytes()
    for damaged in whole[:-1], b"", whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], pickle.dumps(model):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"model\.lcm"):
            lc.load(path)
    with pytest.raises(OSError, match="absent"):
        model.save(tmp_path / "absent" / "model.lcm")


def _arrays(state):
    for name, value in state.items():
        if isinstance(value, dict):
            yield from _arrays(value)
        elif isinstance(value, np.ndarray):
            yield state, name


def test_every_stored_array_is_checked(make):
    saved = copy.deepcopy(make(calibrate=True).fit(*topics()).__getstate__())
    for holder, name in _arrays(saved["state"]):
        good = holder[name]
        wild = np.full_like(good, np.nan if good.dtype.kind == "f" else -1)
        for holder[name] in good[..., :-1], wild, np.zeros_like(good, np.float16):
            with pytest.raises(ValueError, match=r"shape|range|array|ascend"):
                make.__new__(make).__setstate__(saved)
        holder[name] = good
    for saved["state"]["classes"] in [], [0, 1], [0, 0, 1], [2, 1, 0], list(range(9)):
        with pytest.raises(ValueError, match=r"shape|classes"):
            make.__new__(make).__setstate__(saved)


@pytest.mark.parametrize("n_classes", [2, 20, 70])
def test_threads_change_no_bit(make, n_classes, small_slices):
    X, y = topics(n_rows=140, n_classes=n_classes)
    model = make().fit(X, y)
    expected = model.decision_function(X)
    np.testing.assert_array_equal(make(n_jobs=3).fit(X, y).decision_function(X), expected)
    with ThreadPoolExecutor(8) as pool:
        for scores in pool.map(model.decision_function, [X] * 16):
            np.testing.assert_array_equal(scores, expected)


def _weights(make):
    return make(n_jobs=2).fit(*topics(n_classes=12)).coef_


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_fit_fork_fit(make):
    expected = _weights(make)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(_weights, [make]).get(60), expected)


@pytest.mark.parametrize(
    "model",
    [
        lc.LinearSVM(solver="sgd", max_epochs=10**9, tol=None),
        lc.NBSVM(solver="sgd", max_epochs=10**9, tol=None, n_jobs=2),
        lc.Perceptron(max_epochs=10**9),
    ],
)
@pytest.mark.parametrize("at_main", [True, False])
@pytest.mark.filterwarnings("ignore:(?s).*KeyboardInterrupt:pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_ends_a_fit_and_its_threads(model, at_main, ctrl_c):
    threads = threading.active_count()
    with ctrl_c(0.2, at_main):
        model.fit(*topics())
    assert threading.active_count() == threads
    assert not hasattr(model, "classes_")


def test_silent_unless_asked(make, capfd):
    make(calibrate=True).fit(*topics())
    assert capfd.readouterr() == ("", "")
    make(progress=True).fit(*topics())
    out, err = capfd.readouterr()
    assert not out and "training" in err


def test_refuses_what_cannot_fit(make, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 1e9)
    X = sparse.csr_matrix((np.ones(200, np.float32), np.arange(200), np.arange(201)), (200, 10**7))
    with pytest.raises(MemoryError, match="max_features"):
        make().fit(X, np.arange(200))


def test_predicting_imports_neither_scipy_nor_scikit_learn(tmp_path):
    lc.LogisticRegression().fit(*topics()).save(tmp_path / "model.lcm")
    program = (
        "import sys, linear_core; linear_core.load(sys.argv[1]).predict_proba([[1] * 60]);"
        "print({'scipy', 'sklearn', 'tqdm'} & sys.modules.keys())"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program, tmp_path / "model.lcm"]).strip() == b"set()"
    )


def test_rows_that_arrive_misaligned_are_copied():
    buffers = []
    message = pickle.dumps(checked_rows(topics()[0]), protocol=5, buffer_callback=buffers.append)
    rows = pickle.loads(message, buffers=[memoryview(bytearray(1) + bytes(part))[1:] for part in buffers])
    assert buffers
    assert all(array.flags.aligned for array in (rows.data, rows.indices, rows.squared_norms))
    np.testing.assert_array_equal(rows.data, checked_rows(topics()[0]).data)
