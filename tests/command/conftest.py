import io
import json
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import linear_core as lc
from linear_core.command import main

SAMPLE = Path(__file__).parents[2] / "examples" / "messages.csv"
PEOPLE, PLACES = ["Ana", "Ben", "Chen", "Dara", "Eli"], ["Oslo", "Lima", "Pune", "Accra"]
CONLL = "".join(f"{a} B-PER\nvisited O\nNew B-LOC\n{b} I-LOC\n. O\n\n" for a in PEOPLE for b in PLACES)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1]]


@pytest.fixture(scope="session")
def prepared(tmp_path_factory, messages):
    folder = tmp_path_factory.mktemp("prepared")
    shutil.copy(SAMPLE, folder)
    (folder / "trips.conll").write_text(CONLL)
    lc.TextClassifier().fit(*messages).save(folder / "m.lcm")
    lc.CRFTagger().fit(*lc.read_conll(folder / "trips.conll")).save(folder / "ner.lcm")
    return folder


@pytest.fixture(autouse=True)
def folder(prepared, tmp_path, monkeypatch):
    """Each test runs beside messages.csv and its model m.lcm, and trips.conll and its model ner.lcm."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capsys, monkeypatch):
    """Run the command in this process, and check that it succeeds, or fails in one line."""

    def run(line, *more, stdin="", fails=False):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode()))))
        try:
            status = main([*line.split(), *more])
        except SystemExit as stop:
            status = stop.code
        outcome = Outcome(status, *capsys.readouterr())
        assert bool(status) == fails, outcome.err
        assert not fails or outcome.err.count("\n") == 1
        return outcome

    return run
