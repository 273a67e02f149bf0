"""The ways in which tools count offsets into a text.

Python counts characters. Tools that run in a browser count UTF-16 units, of which most emoji take two.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from linear_core.features.tokens import token_spans

Bounds = tuple[int, int]
WIDE_CHARACTER = re.compile("[\U00010000-\U0010ffff]")


class Readings:
    """`bounds` has a span's start and end in characters for each unit, or None where it cannot be meant."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text, self._given = text, (start, end)
        wide = _wide_offsets(text)
        before = [bisect_left(wide, offset) for offset in (start, end)]
        splits_one = any(
            n and wide[n - 1] == offset - 1 for n, offset in zip(before, (start, end), strict=True)
        )
        self.bounds = {
            "characters": self._checked(start, end),
            "utf-16": None if splits_one else self._checked(start - before[0], end - before[1]),
        }
        self.differ = self.bounds["characters"] != self.bounds["utf-16"]

    def covered(self, unit: str) -> str:
        return self.text[slice(*self.bounds[unit] or (0, 0))]

    def candidates(self) -> Iterator[tuple[str, Bounds]]:
        """The two units, then rarer ways of counting, which only a span's own text can confirm."""
        yield from ((unit, bounds) for unit, bounds in self.bounds.items() if bounds)
        start, end = self._given
        line_ends = _line_end_offsets(self.text)
        others = {
            "CR LF as one": (start + bisect_left(line_ends, start), end + bisect_left(line_ends, end)),
            "inclusive end": (start, end + 1),
            "from 1, or after a BOM": (start - 1, end - 1),
        }
        yield from ((name, bounds) for name, bounds in others.items() if self._checked(*bounds))

    def _checked(self, start: int, end: int) -> Bounds | None:
        return (start, end) if 0 <= start < end <= len(self.text) else None


# The spans of one text come in a row, so a cache of one keeps the work linear.
@lru_cache(1)
def _wide_offsets(text: str) -> list[int]:
    """Where each character of two units starts, in units."""
    return [match.start() + before for before, match in enumerate(WIDE_CHARACTER.finditer(text))]


@lru_cache(1)
def _line_end_offsets(text: str) -> list[int]:
    """Where each CR LF stands, if each counts as one character."""
    return [match.start() - before for before, match in enumerate(re.finditer("\r\n", text))]


def votes(spans: Sequence[Readings], known: Collection[str]) -> Iterator[str]:
    """Each span's likelier unit, if one makes it cover whole tokens, or the text of a `known` span."""
    text = None
    starts: set[int] = set()
    ends: set[int] = set()
    for span in spans:
        if span.text is not text:
            text = span.text
            tokens = token_spans(text)
            starts, ends = {start for start, _ in tokens}, {end for _, end in tokens}
        merits = {
            unit: -1
            if not bounds
            else (bounds[0] in starts and bounds[1] in ends) + (span.covered(unit) in known)
            for unit, bounds in span.bounds.items()
        }
        if len(set(merits.values())) > 1:
            yield max(merits, key=merits.__getitem__)
