"""One text a line: plain, or with fastText's `__label__` words."""

from collections.abc import Iterator

from linear_core._core import parsing
from linear_core.readers.batch import Batch, Reader
from linear_core.readers.options import ReadOptions, option
from linear_core.readers.source import Source, with_line_feeds


def has_label_word(line: str) -> bool:
    return parsing.fasttext_rows(line + "\n")[1] != [None]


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
        first = 1
        for block in map(with_line_feeds, self.source.blocks()):
            texts, labels = parsing.fasttext_rows(block)
            numbers = range(first, first + len(texts))
            first = numbers.stop
            if not self.options.labelled:
                yield Batch(numbers, texts, [], parsing.split_lines(block))
            elif all(labels):
                yield Batch(numbers, texts, labels, ())
            else:
                is_filled = list(map(any, zip(texts, labels, strict=True)))
                yield Batch(numbers, texts, labels, ()).where(is_filled)
