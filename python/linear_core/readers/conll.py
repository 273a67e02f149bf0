"""A token a line and a blank line between sentences: CoNLL columns and CoNLL-U."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from linear_core._core import parsing
from linear_core.readers.columns import usual_width
from linear_core.readers.options import Column, ReadOptions, UsedColumns, option
from linear_core.readers.source import Source, with_line_feeds

# https://universaldependencies.org/format.html
_CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
FORM, UPOS = 1, 3
UPOS_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT"}
    | {"SCONJ", "SYM", "VERB", "X", "_"}
)
_NAMED_COMMENT = re.compile(r"# [\w. -]+ = ")
_UP_TO_THE_LAST_BLANK_LINE = re.compile(r"(?s:.*\n)?[ \t]*+\n")
_WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}
_OTHER_NAMES = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "pos", "upos", "chunk"}
_DOCUMENT_START = "-DOCSTART-"


class Sentences(NamedTuple):
    """The sentences in `text`, a part of the file from `first_line` on. `lines` numbers the tokens' lines."""

    text: str
    first_line: int
    lines: list[list[int]]
    tokens: list[list[Any]]
    tags: list[list[str]]


def _sample(lines: Sequence[str]) -> list[str]:
    filled = [line for line in lines if line.strip()]
    return [line for line in filled if not line.startswith(("#", _DOCUMENT_START))] or filled


def _usual_width(sample: list[str], at_tabs: bool) -> tuple[int, float]:
    return usual_width([parsing.conll_cells(line, at_tabs) for line in sample])


def looks_like_conllu(lines: Sequence[str]) -> bool:
    filled = (line for line in lines if line.strip() and not line.startswith(("#", _DOCUMENT_START)))
    rows = [line.split("\t") for line in islice(filled, 5)]
    return bool(rows) and all(len(row) == 10 and parsing.is_conllu_number(row[0]) for row in rows)


def looks_like_conll(lines: Sequence[str], least_columns: int = 2) -> bool:
    """Whether blank lines part runs of lines that nearly all have the same number of words."""
    filled = [bool(line.strip()) for line in lines]
    runs = sum(after and not before for before, after in pairwise([False, *filled]))
    if not 1 < runs < sum(filled):
        return False
    width, evenness = _usual_width(_sample(lines), False)
    return width >= least_columns and evenness > 0.95


def column_names(used: UsedColumns) -> tuple[list[Column], Column]:
    """The input columns and the label's, as the options would name them."""
    *inputs, label = (
        _CONLLU_COLUMNS[int(column) - 1] if used.format == "conllu" else column
        for column in (*used.inputs, used.label)
    )
    return inputs, label


class ConllReader:
    """The tag is the last column, or UPOS. A token is the columns before the tag, or FORM.

    Without tags, a token of CoNLL columns is its first `n_columns`. The columns of `options.trained` come
    before these rules, and the user's own options before both. Columns are counted from 0 here.
    """

    def __init__(self, source: Source, options: ReadOptions, n_columns: int | None = None) -> None:
        self.source = source
        self._labelled = options.labelled
        self._universal = options.format == "conllu"
        self._has_header = options.header
        if options.header is None and source.head_lines:
            names = set(source.head_lines[0].lower().split())
            self._has_header = bool(names & _WORD_NAMES and names & _OTHER_NAMES) and not self._universal
        sample = _sample(source.head_lines[bool(self._has_header) :])
        self.at_tabs = self._universal or 2 * sum("\t" in line.strip() for line in sample) > len(sample)
        self._width = 10 if self._universal else _usual_width(sample, self.at_tabs)[0] or 2

        self.tag_column = UPOS if self._universal else self._width - 1
        if options.tag_column is not None and (self._labelled or self._universal):
            self.tag_column = self._index(options.tag_column, "tag_column")
        elif options.trained and self._is_like(options.trained):
            self.tag_column = int(options.trained.label) - 1
        if options.token_columns:
            columns = [self._index(column, "token_columns") for column in options.token_columns]
        elif options.trained and sample:
            columns = self._as_trained(options.trained, sample)
        elif self._universal:
            columns = [FORM]
        elif self._labelled:
            columns = list(range(self.tag_column) or range(1, self._width))[:n_columns]
        else:
            columns = list(range(self._width))[:n_columns]
        if not columns or (self._labelled and self.tag_column in columns):
            raise source.error(
                None,
                "found no column of tags beside the tokens; write a token and its tag a line, or choose "
                f"with {option('tag_column', 'token_columns')}",
            )
        if sample and n_columns and len(columns) < n_columns:
            raise source.error(
                None,
                f"the tagger reads {n_columns} columns a token, and this gives it {len(columns)}; add the "
                f"others, or choose with {option('token_columns')}",
            )
        self._token_columns = columns
        self._sample = sample

    @property
    def used(self) -> UsedColumns:
        tokens = tuple(column + 1 for column in self._token_columns)
        words = FORM if self._universal else self._word_column(self._sample)
        name = "conllu" if self._universal else "conll"
        return UsedColumns(name, self._width, tokens, self.tag_column + 1, self._token_columns == [words])

    def batches(self) -> Iterator[Sentences]:
        """One pass. Every line of the file is in the text of one batch."""
        first = 1
        waiting: list[str] = []
        for block in map(with_line_feeds, self.source.blocks()):
            if whole := _UP_TO_THE_LAST_BLANK_LINE.match(block):
                text = "".join([*waiting, whole[0]])
                yield self._sentences(text, first)
                first, waiting, block = first + text.count("\n"), [], block[whole.end() :]
            waiting.append(block)
        if text := "".join(waiting):
            yield self._sentences(text, first)

    def read(self) -> tuple[list[list[int]], list[list[Any]], list[list[str]]]:
        """The line numbers, tokens and tags of all sentences."""
        lines, tokens, tags = [], [], []
        for batch in self.batches():
            lines += batch.lines
            tokens += batch.tokens
            tags += batch.tags
        return lines, tokens, tags

    def with_tags(self, batch: Sentences, tags: Iterable[str]) -> str:
        """The batch's text with a tag for each token, in CoNLL-U's tag column or in a new last column."""
        column, separator = self.tag_column if self._universal else -1, "\t" if self.at_tabs else " "
        numbers = chain.from_iterable(batch.lines)
        return parsing.conll_with_tags(batch.text, batch.first_line, numbers, tags, column, separator)

    def _sentences(self, text: str, first: int) -> Sentences:
        layout = self._width, self.at_tabs, self._universal, (*self._token_columns, self.tag_column)
        body, start = (text.partition("\n")[2], 2) if first == 1 and self._has_header else (text, first)
        try:
            return Sentences(text, first, *parsing.conll_sentences(body, start, *layout, self._is_skipped))
        except parsing.LineError as error:
            number, found = error.args
        problem = f"{found!r} is no CoNLL-U word number; for plain columns give {option('format')} conll"
        if isinstance(found, int):
            problem = (
                f"{found} columns where the file has {self._width}; give every token the same "
                f"columns, with {'a tab' if self.at_tabs else 'spaces'} between them"
            )
        raise self.source.error(number, problem)

    def _is_skipped(self, line: str, at_head: bool) -> bool:
        """Outside CoNLL-U a token may start with "#", so a comment must also be unlike a token's line."""
        if line[0] != "#":
            return line.startswith(_DOCUMENT_START)
        if self._universal or not at_head:
            return self._universal
        cells = parsing.conll_cells(line, self.at_tabs)
        if len(cells) == self._width:
            return "\t" not in line and _NAMED_COMMENT.match(line) is not None
        return line.startswith(("# ", "#\t")) or " " in cells[0]

    def _word_column(self, sample: list[str]) -> int | None:
        """The first column that holds neither the tags nor only numbers."""
        rows = [parsing.conll_cells(line, self.at_tabs) for line in sample]
        for column in range(self._width):
            is_numbers = all(row[column].isdecimal() for row in rows if column < len(row))
            if not (is_numbers or (self._labelled and column == self.tag_column)):
                return column
        return None

    def _is_like(self, trained: UsedColumns) -> bool:
        return trained.width == self._width and (trained.format == "conllu") == self._universal

    def _as_trained(self, trained: UsedColumns, sample: list[str]) -> list[int]:
        """Where this file has the training file's token columns. Only a layout beyond doubt is taken."""
        columns, tag = [int(column) - 1 for column in trained.inputs], int(trained.label) - 1
        width = self._width - self._labelled
        if self._is_like(trained):
            return columns
        if self._universal and trained.reads_words:
            return [FORM]
        if not self._universal and width == len(columns) and (not self._labelled or tag > max(columns)):
            return [sorted(columns).index(column) for column in columns]  # it has no others
        is_numbered = self._word_column(sample) != 0
        if not self._universal and trained.format == "conllu" and trained.reads_words and not is_numbered:
            return [0]
        if not self._universal and trained.format == "conll":
            if not self._labelled and width == trained.width - 1:
                return [column - (column > tag) for column in columns]  # it lacks the tags
            is_usual = columns == list(range(len(columns))) and (
                not self._labelled or tag == trained.width - 1
            )
            if is_usual and not is_numbered:
                return columns[:width]
        inputs, label = column_names(trained)
        raise self.source.error(
            None,
            f"the model was trained on columns {','.join(map(str, inputs))} of {trained.width}, "
            f"with tags in {label}, and this file has other columns; say which "
            f"to read with {option('token_columns', *['tag_column'] * self._labelled)}",
        )

    def _index(self, column: Column, name: str) -> int:
        key = str(column).strip().lower()
        if self._universal and key in _CONLLU_COLUMNS:
            return _CONLLU_COLUMNS.index(key)
        if key.removeprefix("-").isdecimal() and 1 <= abs(int(key)) <= self._width:
            return int(key) - 1 if int(key) > 0 else self._width + int(key)
        names = f" or one of {', '.join(_CONLLU_COLUMNS)}" if self._universal else ""
        raise self.source.error(
            None, f"no column {column!r}; give {option(name)} a number from 1 to {self._width}{names}"
        )
