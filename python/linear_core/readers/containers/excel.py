"""Excel workbooks, through openpyxl."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import IO, Any

from linear_core.base.extras import import_extra
from linear_core.readers.containers.table import NumberedRows, Table
from linear_core.readers.options import option

_ROWS_AT_ONCE = 2048
_BYTES_AT_ONCE = 1 << 20
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff])_")  # of a control character, or of "_" itself
# In its streaming mode openpyxl tells of neither of these, so they are looked for in the sheet's XML.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]+):[A-Z]+([0-9]+)"')
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*+><f[^<]*+(?:</f>)?(?:<v ?/>|<v></v>)?</c>')

_Merges = dict[int, list[tuple[int, int]]]  # by first row: the column from 0, and the last row


class Excel(Table):
    """Cells are read as text, as they would be from the sheet saved as CSV."""

    unit = "row"
    delimiter = " "

    def row_blocks(self) -> Iterator[NumberedRows]:
        excel = import_extra("openpyxl", "excel", "reading Excel").reader.excel
        self.description = "Excel"
        with open(self.source.path, "rb") as file:
            with self.source.library_errors("Excel (.xlsx)"):
                reader = excel.ExcelReader(file, read_only=True, data_only=True)
                reader.read()
            with closing(reader.wb) as book:
                name = self._sheet_name([sheet.title for sheet in book.worksheets])
                with self.source.library_errors("Excel (.xlsx)"):
                    part = next(
                        link.target for sheet, link in reader.parser.find_sheets() if sheet.name == name
                    )
                    with reader.archive.open(part) as xml:
                        merges, uncomputed = _scan(xml)
                if uncomputed:
                    self.source.warn(
                        f"cell {uncomputed}",
                        "a formula has no stored value, and counts as empty; open the workbook in a "
                        "spreadsheet and save it",
                    )
                with self.source.library_errors("Excel (.xlsx)"):
                    yield from _row_blocks(book[name], merges)

    def _sheet_name(self, names: list[str]) -> str:
        wanted, listed = self.options.sheet, ", ".join(map(repr, names))
        if wanted is None and names:
            if len(names) > 1:
                self.source.warn(None, f"reading the first sheet of {listed}; choose with {option('sheet')}")
            return names[0]
        if wanted not in names:
            raise self.source.error(
                None, f"no sheet {wanted!r} among {listed}; choose with {option('sheet')}"
            )
        return wanted


def _scan(xml: IO[bytes]) -> tuple[_Merges, str | None]:
    """The merged cells, and the first formula without a value."""
    from openpyxl.utils import column_index_from_string

    merges: _Merges = {}
    uncomputed, rest = None, b""
    while True:
        data = xml.read(_BYTES_AT_ONCE)
        whole, _, rest = (rest + data).rpartition(b"</row>") if data else (rest, b"", b"")
        for column, top, bottom in _MERGED.findall(whole):
            merges.setdefault(int(top), []).append(
                (column_index_from_string(column.decode()) - 1, int(bottom))
            )
        if not uncomputed and b"<f" in whole and (cell := _UNCOMPUTED.search(whole)):
            uncomputed = cell[1].decode()
        if not data:
            return merges, uncomputed


def _row_blocks(sheet: Any, merges: _Merges) -> Iterator[NumberedRows]:
    """A cell that is merged with those below it gives its value to each of their rows that has content."""
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
    rows, first = sheet.iter_rows(values_only=True), 1
    merged: dict[int, tuple[int, str]] = {}  # by column: the last row, and the value
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        numbers = list(range(first, first + len(block)))
        width = max([*map(len, block), *(column + 1 for column in merged)])
        cells = [[*map(_as_text, row), *[""] * (width - len(row))] for row in block]
        for number, row in zip(numbers, cells, strict=True) if merges else ():
            merged |= {
                column: (last, row[column]) for column, last in merges.get(number, ()) if column < width
            }
            for column, (last, value) in merged.items() if any(row) else ():
                if number <= last:
                    row[column] = value
        yield numbers, cells
        first += len(block)


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value) if "_x" in value else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
