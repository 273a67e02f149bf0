import csv
import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The public corpora, which are not part of the project."""
    folder = Path(os.environ.get("LINEAR_CORE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set LINEAR_CORE_DATA to run the corpus tests")
    return folder


@pytest.fixture(scope="session")
def messages():
    """The project's own sample, as (texts, labels)."""
    with open(ROOT / "examples" / "messages.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]
