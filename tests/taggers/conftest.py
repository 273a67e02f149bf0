from pathlib import Path

import pytest

import linear_core as lc


@pytest.fixture(scope="session")
def entities():
    """The project's own sample, as (sentences, tags)."""
    return lc.read_conll(Path(__file__).parents[2] / "examples" / "entities.conll")


@pytest.fixture(scope="session", params=[lc.CRFTagger, lc.MEMMTagger, lc.PerceptronTagger, lc.HMMTagger])
def kind(request):
    return request.param


@pytest.fixture(scope="session", params=[lc.CRFTagger, lc.MEMMTagger, lc.PerceptronTagger])
def discriminative(request):
    return request.param


@pytest.fixture(scope="session")
def tagger(kind, entities):
    """Shared between tests, which must not change it."""
    return kind().fit(*entities)
