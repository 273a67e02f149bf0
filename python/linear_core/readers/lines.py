"""One text a line: plain, or with fastText's `__label__` words."""

import re
from collections.abc import Iterator
from itertools import repeat

from linear_core.readers.batch import Batch, Reader
from linear_core.readers.options import ReadOptions, option
from linear_core.readers.source import Source

LABEL_PREFIX = "__label__"
# fastText takes a label anywhere in the line.
_LABEL_WORD = re.compile(rf"{LABEL_PREFIX}(?<!\S{LABEL_PREFIX})(\S+)\s*")


def has_label_word(line: str) -> bool:
    return _LABEL_WORD.search(line) is not None


class LineReader(Reader):
    """Every line is a text, an empty one too, so that answers stay beside their lines."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        if options.labelled and source.head.strip():
            raise source.error(
                None,
                "found plain lines and no labels; give a table with a text and a label column, or name the "
                f"format with {option('format')}. In Python, labelled=False reads the texts alone",
            )

    def batches(self) -> Iterator[Batch]:
        for numbers, lines in () if self.options.labelled else self.source.numbered_lines():
            yield Batch(numbers, lines, [], lines)


class FastTextReader(Reader):
    """A line with several labels gives a list."""

    def batches(self) -> Iterator[Batch]:
        labelled = self.options.labelled
        for numbers, lines in self.source.numbered_lines():
            if batch := self._one_label_first(numbers, lines):
                yield batch
                continue
            parts = list(map(_LABEL_WORD.split, lines))
            texts = ["".join(part[::2]).strip() for part in parts]
            labels = [part[1] if len(part) == 3 else part[1::2] or None for part in parts if labelled]
            batch = Batch(numbers, texts, labels, lines)
            yield batch.where([bool(line.strip()) for line in lines]) if labelled else batch

    def _one_label_first(self, numbers: range, lines: list[str]) -> Batch | None:
        """The usual form, which needs no pattern matching for each line."""
        words, _, texts = zip(*map(str.partition, lines, repeat(" ")), strict=True)
        matches = {word: _LABEL_WORD.fullmatch(word) for word in set(words)}
        names = {word: match[1] for word, match in matches.items() if match}
        if len(names) < len(matches) or LABEL_PREFIX in "".join(texts):
            return None
        labels = list(map(names.__getitem__, words)) if self.options.labelled else []
        return Batch(numbers, list(map(str.strip, texts)), labels, lines)
