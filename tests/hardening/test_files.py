"""Every kind of model in files that are damaged, forged or cannot be written."""

import os
import random
import signal

import pytest

from linear_core.persistence import model_file
from tests.hardening.forgery import forge, load_and_use
from tests.hardening.kinds import answers, assert_same
from tests.hardening.processes import capped, exit_code_in_fork, linux_only


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.lcm")
    return tmp_path / "model.lcm"


@pytest.mark.parametrize("mmap", [False, True])
def test_a_loaded_model_answers_and_learns_alike(kind, model, path, mmap):
    saved, loaded = path.read_bytes(), kind.load(path, mmap=mmap)
    assert_same(answers(loaded, kind.questions), answers(model, kind.questions))
    further = [answers(one.partial_fit(*kind.data), kind.questions) for one in (loaded, kind.train())]
    assert_same(*further, tolerance=1e-5)
    assert path.read_bytes() == saved


@pytest.mark.parametrize("mmap", [False, True])
def test_a_cut_or_changed_file_is_refused(kind, path, mmap):
    whole = path.read_bytes()
    places = [*range(10), *range(10, len(whole), len(whole) // 20), len(whole) - 1]
    changed = [whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :] for place in places]
    for number, content in enumerate([*changed, *(whole[:place] for place in places), whole + b"\0"]):
        (damaged := path.with_name(f"damaged-{number}.lcm")).write_bytes(content)
        with pytest.raises(ValueError, match=damaged.name):
            kind.load(damaged, mmap=mmap)


def test_a_newer_format_says_to_upgrade(kind, model, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        model.save(path)
    with pytest.raises(ValueError, match="upgrade"):
        kind.load(path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
def test_a_forged_file_is_refused_or_harmless(name, tmp_path):
    path, pick, loaded = tmp_path / "forged.lcm", random.Random(name).choice, []
    for _ in range(40):
        forge(name, path, pick)
        loaded.append(load_and_use(name, path))
    assert not all(loaded)


def test_a_missing_folder_is_named(model, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        model.save(tmp_path / "absent" / "model.lcm")


@linux_only
def test_a_full_disk_leaves_the_old_file_and_no_other(model, path):
    old = path.read_bytes()
    with pytest.raises(OSError, match=path.name), capped("RLIMIT_FSIZE", len(old) // 2):
        model.save(path)
    assert path.read_bytes() == old
    assert os.listdir(path.parent) == [path.name]


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_while_saving_leaves_the_old_file(model, path):
    def die_half_way():
        signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        with capped("RLIMIT_FSIZE", len(old) // 2):
            model.save(path)

    old = path.read_bytes()
    assert exit_code_in_fork(die_half_way) == -signal.SIGKILL
    assert path.read_bytes() == old
