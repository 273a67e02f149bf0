import pytest

from tests.models.samples import MODELS


@pytest.fixture(params=MODELS)
def make(request):
    """Each of the six model classes."""
    return request.param
