"""What a user can say about a file. Each field is a keyword in Python and an option of the command."""

from collections.abc import Sequence
from dataclasses import dataclass

TEXT_FORMATS = ("csv", "tsv", "jsonl", "fasttext", "lines", "folder", "parquet", "excel")
TAGGED_FORMATS = ("conll", "conllu", "spans")
FORMATS = (*TEXT_FORMATS, "svmlight", *TAGGED_FORMATS)

_NAMED_COLUMNS = ("csv", "tsv", "jsonl", "parquet", "excel", "spans")
FORMATS_OF_OPTION = {
    "text_column": _NAMED_COLUMNS,
    "label_column": _NAMED_COLUMNS,
    "delimiter": ("csv", "tsv"),
    "sheet": ("excel",),
    "tag_column": ("conll", "conllu"),
    "token_columns": ("conll", "conllu"),
}

Column = str | int  # a name, or a number counted from 1


@dataclass(frozen=True)
class UsedColumns:
    """The columns that were read from a file of `width` columns: by name, or by number if they have none."""

    format: str
    width: int
    inputs: tuple[Column, ...]
    label: Column
    reads_words: bool = False  # a tagger's token is the word alone

    def __post_init__(self) -> None:
        columns = [*self.inputs, self.label]
        numbers = [column for column in columns if isinstance(column, int)]
        allowed = int if self.is_conll else str | int
        if (
            not (self.inputs and all(isinstance(column, allowed) for column in columns))
            or not all(1 <= number <= self.width for number in numbers)
            or (self.format == "conllu" and self.width != 10)
        ):
            raise ValueError(f"{self} does not describe a file")

    @property
    def is_conll(self) -> bool:
        return self.format in ("conll", "conllu")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`None` means that the answer follows from the file; docs/files.md describes each field.

    `trained` has the columns that a model learned from, which stand in for those that are not given.
    """

    format: str | None = None
    encoding: str = "utf-8-sig"
    labelled: bool = True
    text_column: Column | Sequence[Column] | None = None
    label_column: Column | None = None
    label_separator: str | None = None
    skip_unlabelled: bool = False
    delimiter: str | None = None
    quoted: bool | None = None
    header: bool | None = None
    sheet: str | None = None
    tag_column: Column | None = None
    token_columns: Sequence[Column] | None = None
    trained: UsedColumns | None = None

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise ValueError(f"format must be one of {', '.join(FORMATS)}; got {self.format!r}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"delimiter must be one character, such as ';'; got {self.delimiter!r}")
        if self.label_separator == "":
            raise ValueError("label_separator is empty; give the text between two labels, such as '|'")

    @property
    def text_columns(self) -> list[Column]:
        """The columns that the user asked for, which may be none."""
        if self.text_column is None:
            return []
        if isinstance(self.text_column, str | int):
            return [self.text_column]
        return list(self.text_column)


def option(*names: str) -> str:
    """Name options in a message that users of the command and of Python both read."""
    flags = " and ".join("--" + name.replace("_", "-") for name in names)
    return f"{flags} (in Python: {', '.join(name + '=' for name in names)})"
