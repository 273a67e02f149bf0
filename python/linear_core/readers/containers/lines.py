"""One text a line: plain, or with fastText's `__label__` words."""

import re
from collections.abc import Iterator
from itertools import compress
from typing import Any

from linear_core._core import fasttext_lines, text_lines
from linear_core.errors import in_python
from linear_core.readers.columns import fixed_layout
from linear_core.readers.containers.base import Container, Records
from linear_core.readers.labels import NONE_CHOSEN
from linear_core.readers.options import ReadOptions, option
from linear_core.readers.source import Source, with_line_feeds

_USUAL_PREFIX = "__label__"
_OTHER_PREFIX = re.compile(r"(__\w+?__)\S+\s")


def label_words(line: str, options: ReadOptions) -> list[str]:
    (labels,) = fasttext_lines.parse(line + "\n", options.label_prefix or _USUAL_PREFIX)[1]
    return [labels] if isinstance(labels, str) else labels or []


def refuse_other_prefix(source: Source) -> None:
    matches = [_OTHER_PREFIX.match(line) for line in source.head_lines if line.strip()]
    if matches and matches[0] and all(match and match[1] == matches[0][1] for match in matches):
        raise source.error(
            None,
            f"every line starts with {matches[0][1]}; if labels do, give that to {option('label_prefix')}",
        )


class PlainLines(Container):
    """Every line is a text, an empty one too, so that answers stay beside their lines."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.layout = fixed_layout(options)
        if options.labelled and source.head.strip():
            raise source.error(
                None,
                "found plain lines and no labels; give a table with a text and a label column, name the "
                f"format with {option('format')}, or fastText's mark of a label with "
                f"--label-prefix{in_python('label_prefix=, or labelled=False for the texts alone')}",
            )

    def read(self) -> Iterator[Records]:
        for numbers, texts in () if self.options.labelled else self.source.numbered_lines():
            yield Records(numbers, [texts].__getitem__, texts)


class FastTextLines(Container):
    """A line with several labels gives a list."""

    has_only_strings = True

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.description = "fastText"
        self.layout = fixed_layout(options)

    def read(self) -> Iterator[Records]:
        first = 1
        labels: list[Any]
        for block in map(with_line_feeds, self.source.blocks()):
            texts, labels = fasttext_lines.parse(block, self.options.label_prefix or _USUAL_PREFIX)
            numbers = range(first, first + len(texts))
            first = numbers.stop
            if not self.options.labelled:
                yield Records(numbers, [texts].__getitem__, text_lines.split(block))
            elif all(labels):
                yield Records(numbers, (texts, labels).__getitem__)
            else:
                is_filled = list(map(any, zip(texts, labels, strict=True)))
                labels = [label or NONE_CHOSEN for label in compress(labels, is_filled)]
                columns = [list(compress(texts, is_filled)), labels]
                yield Records(list(compress(numbers, is_filled)), columns.__getitem__)
