"""Errors and warnings. Where scikit-learn is already loaded they are also instances of its classes."""

import functools
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

_Problem = TypeVar("_Problem", bound=Exception)
_is_command = False


class NotFittedError(ValueError, AttributeError):
    """A model or featurizer was used before `fit`."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before it reached its tolerance."""


def _rebuild(ours: type[_Problem], arguments: tuple[object, ...]) -> _Problem:
    return with_sklearn_base(ours)(*arguments)


@functools.cache
def _joined(ours: type, theirs: type) -> type:
    members = {"__module__": ours.__module__, "__reduce__": lambda self: (_rebuild, (ours, self.args))}
    return type(ours.__name__, (ours, theirs), members)


def with_sklearn_base(ours: type[_Problem]) -> type[_Problem]:
    """`ours`, joined with scikit-learn's class of the same name if that has been imported."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), ours.__name__, None)
    return ours if theirs is None else cast("type[_Problem]", _joined(cast(type, ours), theirs))


def not_fitted(estimator: object) -> NotFittedError:
    name = type(estimator).__name__
    return with_sklearn_base(NotFittedError)(f"this {name} is not fitted yet: call fit first")


@contextmanager
def wording_for_the_command() -> Iterator[None]:
    """Leave out of messages what only a caller in Python needs."""
    global _is_command
    before, _is_command = _is_command, True
    try:
        yield
    finally:
        _is_command = before


def in_python(advice: str) -> str:
    """The Python form of some advice, to follow the command's form. The command itself leaves it out."""
    return "" if _is_command else f" (in Python: {advice})"


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the caller's own code that led here."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, with_sklearn_base(category), stacklevel=level)
