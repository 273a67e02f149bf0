"""Errors and warnings that know which sentence, token or text they are about.

They count in the list that a tagger was given. A caller who gave a part of the user's data, or read it from
a file, has them worded for the position that the user knows.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

from linear_core.errors import warn

Namer = Callable[[int, int | None], str]  # from a sentence's number, and perhaps a token's


class Position(NamedTuple):
    """`unit` is what the list holds: sentences, or raw texts."""

    sentence: int
    token: int | None = None
    unit: str = "sentence"

    def __str__(self) -> str:
        return f"{self.unit} {self.sentence}" + ("" if self.token is None else f", token {self.token}")


class SentenceProblem(Exception):
    """Its message is `before`, the position, and `after`."""

    def __init__(self, position: Position, after: str, before: str = "") -> None:
        super().__init__(position, after, before)
        self.position, self.after, self.before = position, after, before

    def __str__(self) -> str:
        return f"{self.before}{self.position}{self.after}"

    def worded(self, name: Namer) -> str:
        """The message, with the position as `name` gives it."""
        return self.before + name(self.position.sentence, self.position.token) + self.after

    def moved_to(self, sentence: int) -> Self:
        """The same problem, in the sentence of another number."""
        return type(self)(self.position._replace(sentence=sentence), self.after, self.before)


class SentenceError(SentenceProblem, ValueError):
    """A sentence, or its tags or spans, has a wrong value."""


class SentenceTypeError(SentenceProblem, TypeError):
    """A sentence, or its tags or spans, has a wrong type."""


class SentenceWarning(SentenceProblem, UserWarning):
    """The position is that of the first sentence that the warning is about."""

    def issue(self) -> None:
        warn(self)


def located(error: Exception, position: Position, before: str = "") -> SentenceProblem:
    """A `TypeError` or `ValueError` with its position in front."""
    kind = SentenceTypeError if isinstance(error, TypeError) else SentenceError
    return kind(position, f": {error}", before)
