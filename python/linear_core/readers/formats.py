"""Which format a file has: from its name where that settles it, or else from its first lines."""

import os
from dataclasses import replace

from linear_core.readers.columns import Rows, find_header, usual_width
from linear_core.readers.conll import looks_like_conll, looks_like_conllu
from linear_core.readers.delimited import Dialect, find_dialect
from linear_core.readers.lines import has_label_word
from linear_core.readers.options import FORMATS_OF_OPTION, ReadOptions, option
from linear_core.readers.records import first_records
from linear_core.readers.source import Source
from linear_core.readers.spans import has_spans
from linear_core.readers.svmlight import looks_like_svmlight

_BY_ENDING = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".xls": "excel",
    ".conll": "conll",
    ".iob": "conll",
    ".bio": "conll",
    ".conllu": "conllu",
    ".svm": "svmlight",
    ".svmlight": "svmlight",
    ".libsvm": "svmlight",
}
_ARCHIVES = (".zip", ".bz2", ".xz", ".zst", ".7z", ".rar", ".tar", ".tar.gz", ".tgz")


def format_by_name(path: str) -> str | None:
    return _BY_ENDING.get(os.path.splitext(path.lower().removesuffix(".gz"))[1])


def with_format(
    source: Source, options: ReadOptions, *, tagged: bool | None = None, shares_options: bool = False
) -> ReadOptions:
    """`options` with the format filled in. `tagged` says whether a tagger's data is expected, if known.

    An option that the format has no use for is an error, unless the file `shares_options` with another.
    """
    if source.path.lower().endswith(_ARCHIVES) and not source.is_folder:
        raise source.error(None, "of packed files only one gzipped file is read; unpack it first")
    found = options.format or _find_format(source, options, tagged)
    if source.is_folder and found != "folder":
        raise source.error(None, f"this is a folder; give a {found} file")
    for name, formats in FORMATS_OF_OPTION.items():
        if getattr(options, name) is not None and found not in formats and not shares_options:
            others = [
                other for other, fits in FORMATS_OF_OPTION.items() if found in fits and "column" in other
            ]
            remedy = f"its columns are chosen with {option(*others)}" if others else "leave it out"
            raise source.error(None, f"{option(name)} does not apply to {found} data; {remedy}")
    return replace(options, format=found)


def _find_format(source: Source, options: ReadOptions, tagged: bool | None) -> str:
    named = "folder" if source.is_folder else format_by_name(source.path)
    if named is not None and named not in ("jsonl", "tsv", "conll"):
        return named
    records = first_records(source) if named in (None, "jsonl") else []
    if named == "jsonl" or records:
        is_spans = has_spans(records, options.label_column) if tagged is None else tagged
        return "spans" if is_spans and options.labelled else "jsonl"
    lines = source.head_lines
    if looks_like_conllu(lines):
        return "conllu"
    if named == "conll":
        return named
    if has_label_word(next(filter(str.strip, lines), "")):
        return "fasttext"
    if not named and options.labelled and looks_like_svmlight(lines):
        return "svmlight"
    if tagged and options.labelled:
        return "conll"
    may_be_tagged = options.labelled if tagged is None else tagged
    is_conll = may_be_tagged and looks_like_conll(lines, 2 if options.labelled else 1)
    if named and not is_conll:
        return named
    dialect = find_dialect(lines, options)
    rows = dialect.sample(lines)
    is_table = _has_header(rows, dialect, options) or bool(options.text_columns or options.delimiter)
    if is_conll and not is_table:
        return "conll"
    width, evenness = usual_width(rows)
    if options.trained and all(isinstance(column, int) for column in options.trained.inputs):
        is_plain = dialect.delimiter == "\t" or (len(rows) > 2 and not dialect.spaced)
        is_table = is_table or (width == options.trained.width and evenness > 0.9 and is_plain)
    if named or is_table or options.header is not None or (options.labelled and width > 1 and evenness > 0.5):
        return named or ("tsv" if dialect.delimiter == "\t" else "csv")
    return "lines"


def _has_header(rows: Rows, dialect: Dialect, options: ReadOptions) -> bool:
    """Whether the first row names columns so plainly that it cannot be a line of prose."""
    layout = find_header(rows, options)
    if layout is None or len(layout.names) < 2:
        return False
    if options.labelled:
        return True
    is_even = usual_width(rows)[0] == len(layout.names) and usual_width(rows)[1] > 0.9
    name = layout.names[layout.texts[0]]
    if layout.header == 0 and options.trained and name in options.trained.inputs and is_even:
        return True
    return layout.header == 0 and not dialect.spaced and is_even and (len(rows) > 2 or name.lower() == "text")
