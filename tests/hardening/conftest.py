import functools

import pytest

from tests.hardening.kinds import KINDS


@pytest.fixture(params=KINDS)
def name(request):
    return request.param


@pytest.fixture
def kind(name):
    return KINDS[name]


@pytest.fixture(scope="session")
def trained():
    """`trained(name)` is shared between tests, which must not change it."""
    return functools.cache(lambda name: KINDS[name].train())


@pytest.fixture
def model(trained, name):
    return trained(name)
