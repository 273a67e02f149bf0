"""A token a line and a blank line between sentences: CoNLL columns and CoNLL-U."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import chain, compress, pairwise, repeat
from typing import Any, NamedTuple

from linear_core.readers.columns import usual_width
from linear_core.readers.options import Column, ReadOptions, option
from linear_core.readers.source import Source

# https://universaldependencies.org/format.html
_CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
UPOS_TAGS = frozenset(
    {
        *(
            "ADJ",
            "ADP",
            "ADV",
            "AUX",
            "CCONJ",
            "DET",
            "INTJ",
            "NOUN",
            "NUM",
            "PART",
            "PRON",
            "PROPN",
            "PUNCT",
        ),
        *("SCONJ", "SYM", "VERB", "X", "_"),
    }
)
_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_NAMED_COMMENT = re.compile(r"# [\w. -]+ = ")
_DOCUMENT_START = "-DOCSTART-"


class Sentence(NamedTuple):
    """`lines` is all that the file has up to the next sentence. `token_lines` numbers the tokens' lines."""

    first_line: int
    lines: list[str]
    token_lines: list[int]
    tokens: list[Any]
    tags: list[str]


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
    filled = [bool(line.strip()) for line in lines]
    runs = sum(after and not before for before, after in pairwise([False, *filled]))
    if not 1 < runs < sum(filled):
        return False
    width, evenness = usual_width(list(map(_split_at_spaces, _sample(lines))))
    return width >= least_columns and evenness > 0.95


class ConllReader:
    """The tag is the last column, or UPOS. A token is the columns before the tag, or FORM.

    Without tags, a token of CoNLL columns is its first `n_columns`.
    """

    def __init__(self, source: Source, options: ReadOptions, n_columns: int | None = None) -> None:
        self.source = source
        self._labelled = options.labelled
        self._universal = options.format == "conllu"
        sample = _sample(source.head_lines)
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
        self._token_columns = columns

    def batches(self) -> Iterator[list[Sentence]]:
        """One pass. A sentence has no tokens if it stands for comments or spare blank lines."""
        first = 1
        waiting: list[str] = []
        for _, lines in self.source.numbered_lines():
            end = next((end for end in range(len(lines), 0, -1) if not lines[end - 1].strip(" \t")), 0)
            if end:
                yield self._sentences(first, waiting + lines[:end])
                first, waiting = first + len(waiting) + end, []
            waiting += lines[end:]
        if waiting:
            yield self._sentences(first, waiting)

    def with_tags(self, sentence: Sentence, tags: Sequence[str]) -> list[str]:
        """The sentence's lines with `tags` in CoNLL-U's tag column, or in a new last column."""
        lines = list(sentence.lines)
        for number, tag in zip(sentence.token_lines, tags, strict=True):
            index = number - sentence.first_line
            if self._universal:
                cells = lines[index].split("\t")
                cells[self._tag] = tag
                lines[index] = "\t".join(cells)
            else:
                lines[index] = lines[index].rstrip("\t ") + self._separator + tag
        return lines

    def _sentences(self, first: int, lines: list[str]) -> list[Sentence]:
        """Works on whole columns, since a Python step for each token would take most of the time."""
        is_token, ends = self._classify(lines)
        numbers = list(compress(range(first, first + len(lines)), is_token))
        cells = self._cells(numbers, list(compress(lines, is_token)))
        wanted = [*self._token_columns, self._tag]
        *columns, tags = (cells[index :: self._width] for index in wanted)
        if self._universal:
            is_word = self._are_words(numbers, cells[:: self._width])
            numbers = list(compress(numbers, is_word))
            tags, *columns = (list(compress(column, is_word)) for column in (tags, *columns))
        tokens = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        edges = [(end, bisect_left(numbers, first + end)) for end in (0, *ends)]
        return [
            Sentence(first + start, lines[start:end], numbers[a:b], tokens[a:b], tags[a:b])
            for (start, a), (end, b) in pairwise(edges)
        ]

    def _classify(self, lines: list[str]) -> tuple[list[bool], list[int]]:
        """Which lines have a token's columns, and the index after each sentence."""
        is_token, ends = [True] * len(lines), []
        head = 0  # the first line that follows only comments in its sentence
        for index in [index for index, line in enumerate(lines) if line[:1] in "#- \t"]:
            line = lines[index]
            if not line.strip(" \t"):
                ends.append(index + 1)
            elif not (line.startswith(_DOCUMENT_START) or self._is_comment(line, index == head)):
                continue
            is_token[index], head = False, index + 1
        return is_token, ends if ends[-1:] == [len(lines)] else [*ends, len(lines)]

    def _is_comment(self, line: str, at_head: bool) -> bool:
        """Outside CoNLL-U a token may start with "#", so a comment must also be unlike a token's line."""
        if line[0] != "#" or self._universal or not at_head:
            return line[0] == "#" and self._universal
        cells = self._split(line)
        if len(cells) == self._width:
            return "\t" not in line and _NAMED_COMMENT.match(line) is not None
        return line.startswith(("# ", "#\t")) or " " in cells[0]

    def _cells(self, numbers: list[int], lines: list[str]) -> list[str]:
        """All cells, one line after another."""
        separator = self._separator
        text = separator.join(lines)
        edged = separator + text + separator
        is_untidy = any(
            part in edged for part in ((" \t", "\t ", "\t\t") if separator == "\t" else ("\t", "  "))
        )
        if not is_untidy and set(map(str.count, lines, repeat(separator))) == {self._width - 1}:
            return text.split(separator)
        rows = list(map(self._split, lines))
        for number, row in zip(numbers, rows, strict=True):
            if len(row) != self._width:
                raise self.source.error(
                    number,
                    f"{len(row)} columns where the file has {self._width}; give every token the same "
                    f"columns, with {'spaces' if separator == ' ' else 'a tab'} between them",
                )
        return list(chain.from_iterable(rows))

    def _are_words(self, numbers: list[int], ids: list[str]) -> list[bool]:
        """False for CoNLL-U's ranges and empty nodes."""
        for name in dict.fromkeys(ids):
            if not _CONLLU_ID.fullmatch(name):
                problem = (
                    f"{name!r} is no CoNLL-U word number; for plain columns give {option('format')} conll"
                )
                raise self.source.error(numbers[ids.index(name)], problem)
        return list(map(str.isdecimal, ids))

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
