"""A token a line and a blank line between sentences: CoNLL columns and CoNLL-U."""

import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

from linear_core._core import conll_lines, text_lines
from linear_core.readers.checks import are_span_tags, doubt_tags
from linear_core.readers.columns import usual_width
from linear_core.readers.examples import Examples, joined
from linear_core.readers.options import Annotation, Column, ReadOptions, UsedColumns, option
from linear_core.readers.source import Source, with_line_feeds

# https://universaldependencies.org/format.html
_CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
UPOS_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT"}
    | {"SCONJ", "SYM", "VERB", "X", "_"}
)
_NAMED_COMMENT = re.compile(r"# [\w. -]+ = ")
_DOCUMENT_COMMENT = re.compile(r"#(?:begin|end) document\b")  # CoNLL-2012
_COLUMNS_COMMENT = re.compile(r"# ?global\.columns ?= ?(\S.*)")  # CoNLL-U Plus
_POSITION = re.compile(r"[0-9]{1,12}(?:\.0|[-:][0-9]{1,12})?")
_PLACEHOLDER = re.compile(r"-X-|[-_*]+")
_ENOUGH_TOKENS = 20  # to tell a constant column from chance
_UP_TO_THE_LAST_BLANK_LINE = re.compile(r"(?s:.*\n)?[ \t]*+\n")
_WORD_NAMES = {"word", "words", "token", "tokens", "form", "text"}
_OTHER_NAMES = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "pos", "upos", "chunk"}
_DOCUMENT_START = "-DOCSTART-"


class Sentences(NamedTuple):
    """The sentences in `text`, a part of the file from `first_line` on. `lines` numbers the tokens' lines."""

    text: str
    first_line: int
    lines: list[list[int]]
    inputs: list[list[Any]]
    tags: list[list[str]]


def _sample(lines: Sequence[str]) -> list[str]:
    filled = [line for line in lines if line.strip()]
    return [line for line in filled if not line.startswith(("#", _DOCUMENT_START))] or filled


def _usual_width(sample: list[str], at_tabs: bool) -> tuple[int, float]:
    return usual_width([conll_lines.split(line, at_tabs) for line in sample])


def names_its_columns(lines: Sequence[str]) -> list[str] | None:
    """The columns of CoNLL-U Plus, unless they are the ten of CoNLL-U."""
    comment = _COLUMNS_COMMENT.match(lines[0]) if lines else None
    names = comment[1].lower().split() if comment else None
    return None if names == list(_CONLLU_COLUMNS) else names


def looks_like_conllu(lines: Sequence[str]) -> bool:
    filled = (line for line in lines if line.strip() and not line.startswith(("#", _DOCUMENT_START)))
    rows = [line.split("\t") for line in islice(filled, 5)]
    return bool(rows) and all(len(row) == 10 and conll_lines.is_conllu_number(row[0]) for row in rows)


def looks_like_conll(lines: Sequence[str], least_columns: int = 2) -> bool:
    """Whether blank lines part runs of lines that nearly all have the same number of words."""
    filled = [bool(line.strip()) for line in lines]
    runs = sum(after and not before for before, after in pairwise([False, *filled]))
    if not 1 < runs < sum(filled):
        return False
    width, evenness = _usual_width(_sample(lines), False)
    return width >= least_columns and evenness > 0.95


def _are_positions(values: Sequence[str]) -> bool:
    """Whether they are numbers that rise, and fall back only now and then, as at the start of a sentence."""
    if not all(map(_POSITION.fullmatch, values)):
        return False
    numbers = [int(re.split("[-:.]", value)[0]) for value in values]
    rises, falls = (sum(map(compare, numbers, numbers[1:])) for compare in (operator.lt, operator.gt))
    return rises > 0 and (falls == 0 or (rises >= 2 * falls and rises + falls >= 0.9 * (len(numbers) - 1)))


def column_names(used: UsedColumns) -> tuple[list[Column], list[Column]]:
    """The input columns and the label columns, as the options would name them."""
    inputs, labels = (
        [_CONLLU_COLUMNS[int(column) - 1] if used.format == "conllu" else column for column in part]
        for part in (used.inputs, used.labels)
    )
    return inputs, labels


class ConllReader:
    """The tag is the last column, or UPOS. A token is the informative columns before the tag, or FORM.

    A model needs `n_columns` of them. The columns of `options.trained` come before these rules, and the
    user's own options before both. Columns are counted from 0 here.
    """

    annotation: Annotation = "tags"

    def __init__(
        self, source: Source, options: ReadOptions, n_columns: int | None = None, *, keeps_all: bool = False
    ) -> None:
        self.source, self.options = source, options
        self._labelled = options.labelled
        self._universal = options.format == "conllu"
        head = source.head_lines
        self._declared = list(_CONLLU_COLUMNS) if self._universal else names_its_columns(head) or []
        self._is_numbered = self._declared[:1] == ["id"]
        self._has_header = options.header
        if options.header is None and head:
            names = set(head[0].lower().split())
            self._has_header = bool(names & _WORD_NAMES and names & _OTHER_NAMES) and head[0][0] != "#"
        self._names = self._declared or (head[0].lower().split() if self._has_header and head else [])
        sample = _sample(head[bool(self._has_header) :])
        self.at_tabs = self._universal or 2 * sum("\t" in line.strip() for line in sample) > len(sample)
        rows = [conll_lines.split(line, self.at_tabs) for line in sample]
        self._width = len(self._declared) or usual_width(rows)[0] or 2
        self._columns = list(zip(*(row for row in rows if len(row) == self._width), strict=True))

        self.writes_in_place = self._universal
        if options.tag_column is not None and (self._labelled or self._declared):
            self.tag_column = self._index(options.tag_column, "tag_column")
            self.writes_in_place = bool(self._declared)
        elif options.trained and self._is_like(options.trained):
            self.tag_column = int(options.trained.labels[0]) - 1
            self.writes_in_place = bool(self._declared)
        else:
            self.tag_column = self._usual_tag_column()
        if options.token_columns:
            columns = [self._index(column, "token_columns") for column in options.token_columns]
        elif options.trained and sample:
            columns = self._as_trained(options.trained)
        elif "form" in self._declared:
            columns = [self._declared.index("form")]
        else:
            columns = list(
                range(self.tag_column) or range(1, self._width) if self._labelled else range(self._width)
            )
            informative = columns if keeps_all or len(columns) < 2 else self._informative(columns)
            columns = (informative if len(informative) >= (n_columns or 1) else columns)[:n_columns]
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

    @property
    def used(self) -> UsedColumns:
        tokens = tuple(column + 1 for column in self._token_columns)
        name = "conllu" if self._universal else "conll"
        reads_words = self._token_columns == [self._word_column()]
        return UsedColumns(name, self._width, tokens, (self.tag_column + 1,), reads_words)

    def describe(self) -> str:
        """The format, and the columns that are used and left."""
        names = self._names if len(self._names) == self._width else list(map(str, range(1, self._width + 1)))
        used = [*self._token_columns, self.tag_column]
        *tokens, tags = (names[column] for column in used)
        unused = ", ".join(name for column, name in enumerate(names) if column not in used)
        columns = f"tokens from column {', '.join(tokens)}, tags from column {tags}"
        return (
            f"CoNLL-U: {columns}"
            if self._universal
            else f"CoNLL: {columns}" + f"; not used: {unused}" * bool(unused)
        )

    def doubt(self, examples: Examples) -> str | None:
        return doubt_tags(examples.inputs, examples.labels)

    def batches(self) -> Iterator[Sentences]:
        """One pass. Every line of the file is in the text of one batch."""
        return self._batches(self.source.blocks(), (*self._token_columns, self.tag_column))

    def read(self) -> Examples:
        return joined(
            Examples(
                [row[0] for row in b.lines],
                b.inputs,
                b.tags if self._labelled else [],
                token_locations=b.lines,
            )
            for b in self.batches()
        )

    def _batches(self, blocks: Iterable[str], columns: tuple[int, ...]) -> Iterator[Sentences]:
        first = 1
        waiting: list[str] = []
        for block in map(with_line_feeds, blocks):
            if whole := _UP_TO_THE_LAST_BLANK_LINE.match(block):
                text = "".join([*waiting, whole[0]])
                yield self._sentences(text, first, columns)
                first, waiting, block = first + text.count("\n"), [], block[whole.end() :]
            waiting.append(block)
        if text := "".join(waiting):
            yield self._sentences(text, first, columns)

    def with_tags(self, batch: Sentences, tags: Iterable[str]) -> str:
        """The batch's text with a tag for each token, in CoNLL-U's tag column or in a new last column."""
        column, separator = self.tag_column if self.writes_in_place else -1, "\t" if self.at_tabs else " "
        numbers = chain.from_iterable(batch.lines)
        text = conll_lines.with_tags(batch.text, batch.first_line, numbers, tags, column, separator)
        is_unnamed = batch.first_line == 1 and self._declared and not self.writes_in_place
        return text.replace("\n", " PREDICTED:TAG\n", 1) if is_unnamed else text

    def _sentences(self, text: str, first: int, columns: tuple[int, ...]) -> Sentences:
        layout = self._width, self.at_tabs, self._is_numbered, columns
        body, start = (text.partition("\n")[2], 2) if first == 1 and self._has_header else (text, first)
        try:
            return Sentences(text, first, *conll_lines.parse(body, start, *layout, self._is_skipped))
        except text_lines.LineError as error:
            number, found = error.line, error.found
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
        if self._is_numbered or _DOCUMENT_COMMENT.match(line):
            return True
        if not at_head:
            return False
        cells = conll_lines.split(line, self.at_tabs)
        if " " in cells[0] or len(cells) == self._width:
            return " " in cells[0] or ("\t" not in line and _NAMED_COMMENT.match(line) is not None)
        return not cells[0].strip("#")

    def _usual_tag_column(self) -> int:
        if "upos" in self._declared and self._declared[-1] in _CONLLU_COLUMNS:
            return self._declared.index("upos")
        is_first = self._columns and are_span_tags(self._columns[0]) and not are_span_tags(self._columns[-1])
        return 0 if is_first else self._width - 1

    def _informative(self, columns: list[int]) -> list[int]:
        """Without those that count tokens or characters, and those that never change."""
        if not self._columns:
            return columns
        kept = [column for column in columns if not _are_positions(self._columns[column])]
        constant = {
            column: values[0]
            for column in kept[1:]
            if len(set(values := self._columns[column])) == 1
            and (
                _PLACEHOLDER.fullmatch(values[0])
                or (len(values) >= _ENOUGH_TOKENS and self.source.rereadable)
            )
        }
        varied: set[int] = set()
        if constant and self.source.rereadable:  # a rare feature may well start further down
            for batch in self._batches(self.source.blocks(), (*constant, *constant)):
                for token in set(chain.from_iterable(batch.inputs)):
                    cells = [token] if isinstance(token, str) else token
                    varied.update(c for c, cell in zip(constant, cells, strict=False) if cell != constant[c])
        return [column for column in kept if column not in constant or column in varied]

    def _word_column(self) -> int | None:
        """FORM, or the first column that holds neither the tags nor only numbers."""
        if "form" in self._declared:
            return self._declared.index("form")
        for column, values in enumerate(self._columns):
            if not (all(map(_POSITION.fullmatch, values)) or (self._labelled and column == self.tag_column)):
                return column
        return None

    def _is_like(self, trained: UsedColumns) -> bool:
        if trained.width != self._width or (trained.format == "conllu") != self._universal:
            return False
        return not (
            trained.reads_words and self._columns and are_span_tags(self._columns[int(trained.inputs[0]) - 1])
        )

    def _as_trained(self, trained: UsedColumns) -> list[int]:
        """Where this file has the training file's token columns. Only a layout beyond doubt is taken."""
        columns, tag = [int(column) - 1 for column in trained.inputs], int(trained.labels[0]) - 1
        width = self._width - self._labelled
        if self._is_like(trained):
            return columns
        if "form" in self._declared and trained.reads_words:
            return [self._declared.index("form")]
        untagged = [column for column, values in enumerate(self._columns) if not are_span_tags(values)]
        if trained.reads_words and len(untagged) == 1:
            return untagged
        if not self._universal and width == len(columns) and (not self._labelled or tag > max(columns)):
            return [sorted(columns).index(column) for column in columns]  # it has no others
        is_numbered = self._word_column() != 0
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
        inputs, (label, *_) = column_names(trained)
        raise self.source.error(
            None,
            f"the model was trained on columns {','.join(map(str, inputs))} of {trained.width}, "
            f"with tags in {label}, and this file has other columns; say which "
            f"to read with {option('token_columns', *['tag_column'] * self._labelled)}",
        )

    def _index(self, column: Column, name: str) -> int:
        key = str(column).strip().lower()
        if key in self._names[: self._width]:
            return self._names.index(key)
        if key.removeprefix("-").isdecimal() and 1 <= abs(int(key)) <= self._width:
            return int(key) - 1 if int(key) > 0 else self._width + int(key)
        names = f" or one of {', '.join(self._names)}" if self._names else ""
        raise self.source.error(
            None, f"no column {column!r}; give {option(name)} a number from 1 to {self._width}{names}"
        )
