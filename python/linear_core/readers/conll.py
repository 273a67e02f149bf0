"""A token a line and a blank line between sentences: CoNLL columns and CoNLL-U."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter
from typing import Any

from linear_core.readers.columns import usual_width
from linear_core.readers.options import Column, ReadOptions, option
from linear_core.readers.source import Source

# https://universaldependencies.org/format.html
_CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_NAMED_COMMENT = re.compile(r"# [\w. -]+ = ")
_DOCUMENT_START = "-DOCSTART-"


@dataclass
class Sentence:
    """`lines` is all that the file has up to the next sentence; `token_lines` says which are tokens."""

    first_line: int
    lines: list[str] = field(default_factory=list)
    token_lines: list[int] = field(default_factory=list)
    tokens: list[Any] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)

    @property
    def place(self) -> int:
        """The line of the first token."""
        return self.first_line + self.token_lines[0]


def _split_at_tabs(line: str) -> list[str]:
    cells = line.rstrip("\t ").split("\t")
    return [cell.strip(" ") or cell for cell in cells] if " " in line else cells


def _split_at_spaces(line: str) -> list[str]:
    """Unlike `str.split()`, this keeps a token that is a no-break or ideographic space."""
    cells = line.replace("\t", " ").split(" ")
    return [cell for cell in cells if cell] if "" in cells else cells


def _sample(lines: Sequence[str]) -> list[str]:
    filled = [line for line in lines if line.strip()]
    return [line for line in filled if not line.startswith(("#", _DOCUMENT_START))] or filled


def looks_like_conllu(lines: Sequence[str]) -> bool:
    rows = [line.split("\t") for line in _sample(lines)[:5] if not line.startswith("#")]
    return bool(rows) and all(len(row) == 10 and _CONLLU_ID.fullmatch(row[0]) for row in rows)


def looks_like_conll(lines: Sequence[str], least_columns: int = 2) -> bool:
    """Whether blank lines part runs of lines that nearly all have the same number of words."""
    width, evenness = usual_width(list(map(_split_at_spaces, _sample(lines))))
    filled = [bool(line.strip()) for line in lines]
    runs = sum(after and not before for before, after in pairwise([False, *filled]))
    return width >= least_columns and evenness > 0.95 and 1 < runs < sum(filled)


class ConllReader:
    """The tag is the last column, or UPOS. A token is the columns before the tag, or FORM.

    Without tags, a token of CoNLL columns is its first `n_columns`.
    """

    def __init__(self, source: Source, options: ReadOptions, n_columns: int | None = None) -> None:
        self.source = source
        self._labelled = options.labelled
        self._universal = options.format == "conllu"
        sample = _sample(source.head_lines())
        has_tabs = self._universal or 2 * sum("\t" in line.strip() for line in sample) > len(sample)
        self._separator = "\t" if has_tabs else " "
        self._split = _split_at_tabs if has_tabs else _split_at_spaces
        self._width = 10 if self._universal else usual_width(list(map(self._split, sample)))[0] or 2

        self._tag = 3 if self._universal else self._width - 1
        if options.tag_column is not None and (self._labelled or self._universal):
            self._tag = self._index(options.tag_column, "tag_column")
        if options.token_columns:
            columns = [self._index(column, "token_columns") for column in options.token_columns]
        elif self._universal:
            columns = [1]
        elif self._labelled:
            columns = list(range(self._tag) or range(1, self._width))[:n_columns]
        else:
            columns = list(range(self._width))[:n_columns]
        if not columns or (self._labelled and self._tag in columns):
            raise source.error(
                None,
                "found no column of tags beside the tokens; write a token and its tag a line, or choose "
                f"with {option('tag_column', 'token_columns')}",
            )
        self._token = itemgetter(*columns)

    def batches(self) -> Iterator[list[Sentence]]:
        """One pass. A sentence has no tokens if it stands for comments or spare blank lines."""
        sentence = Sentence(1)
        for numbers, lines in self.source.numbered_lines():
            finished = []
            for number, line in zip(numbers, lines, strict=True):
                sentence.lines.append(line)
                if not line.strip(" \t"):
                    finished.append(sentence)
                    sentence = Sentence(number + 1)
                elif cells := self._cells(number, line, sentence):
                    sentence.token_lines.append(number - sentence.first_line)
                    sentence.tokens.append(self._token(cells))
                    if self._labelled:
                        sentence.tags.append(cells[self._tag])
            yield finished
        if sentence.lines:
            yield [sentence]

    def with_tags(self, sentence: Sentence, tags: Sequence[str]) -> list[str]:
        """The sentence's lines with `tags` in CoNLL-U's tag column, or in a new last column."""
        lines = list(sentence.lines)
        for index, tag in zip(sentence.token_lines, tags, strict=True):
            if self._universal:
                cells = lines[index].split("\t")
                cells[self._tag] = tag
                lines[index] = "\t".join(cells)
            else:
                lines[index] = lines[index].rstrip("\t ") + self._separator + tag
        return lines

    def _cells(self, number: int, line: str, sentence: Sentence) -> list[str] | None:
        """The columns of a token, or None for any other line."""
        cells = self._split(line)
        if line.startswith(_DOCUMENT_START) or (line[0] == "#" and self._is_comment(line, cells, sentence)):
            return None
        if len(cells) != self._width:
            raise self.source.error(
                number,
                f"{len(cells)} columns where the file has {self._width}; give every token the same "
                f"columns, with {'a tab' if self._separator != ' ' else 'spaces'} between them",
            )
        if self._universal and not cells[0].isdecimal():
            if not _CONLLU_ID.fullmatch(cells[0]):
                raise self.source.error(number, f"{cells[0]!r} is no CoNLL-U word number; try --format conll")
            return None  # a range or an empty node
        return cells

    def _is_comment(self, line: str, cells: list[str], sentence: Sentence) -> bool:
        """Outside CoNLL-U a token may start with "#", so a comment must also be unlike a token's line."""
        if self._universal or sentence.tokens:
            return self._universal
        if len(cells) == self._width:
            return "\t" not in line and _NAMED_COMMENT.match(line) is not None
        return line.startswith(("# ", "#\t")) or " " in cells[0]

    def _index(self, column: Column, name: str) -> int:
        key = str(column).lower()
        if self._universal and key in _CONLLU_COLUMNS:
            return _CONLLU_COLUMNS.index(key)
        if key.removeprefix("-").isdecimal() and 1 <= abs(int(key)) <= self._width:
            return int(key) - 1 if int(key) > 0 else self._width + int(key)
        names = f" or one of {', '.join(_CONLLU_COLUMNS)}" if self._universal else ""
        raise self.source.error(
            None, f"no column {column!r}; give {option(name)} a number from 1 to {self._width}{names}"
        )
