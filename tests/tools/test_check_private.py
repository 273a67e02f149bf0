import pytest

from tools.check_private import violations

OWNER = """
_LIMIT = 3

class Model:
    def _train(self):
        self._weights = []
"""


@pytest.mark.parametrize(
    ("path", "code", "count"),
    [
        ("text/use.py", "model._train(); model._weights = None", 2),
        ("text/use.py", "from linear_core.models.base import Model, _LIMIT", 1),
        ("text/use.py", "from linear_core.models import base; base._LIMIT", 1),
        ("models/use.py", "from linear_core.models.base import _LIMIT; model._train()", 0),
        ("text/use.py", "self._train(); super()._train(); model.__class__; sys._getframe()", 0),
        ("text/use.py", "def _train(other): other._train()", 0),
    ],
)
def test_only_uses_across_packages_are_found(tmp_path, path, code, count):
    for name, content in {"models/base.py": OWNER, path: code}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    assert len(list(violations(tmp_path))) == count
