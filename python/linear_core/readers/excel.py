"""Excel workbooks, through openpyxl."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from linear_core.base.extras import import_extra
from linear_core.readers.options import option
from linear_core.readers.table import NumberedRows, TableReader

_ROWS_AT_ONCE = 2048


class ExcelReader(TableReader):
    """Cells are read as text, as they would be from the sheet saved as CSV."""

    unit = "row"
    delimiter = " "

    def row_blocks(self) -> Iterator[NumberedRows]:
        openpyxl = import_extra("openpyxl", "excel", "reading Excel")
        with open(self.source.path, "rb") as file:
            with self.source.library_errors("Excel (.xlsx)"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                sheet = book[self._sheet_name([sheet.title for sheet in book.worksheets])]
                sheet.reset_dimensions()  # some programs store a wrong size, which would cut the table short
                rows, first = sheet.iter_rows(values_only=True), 1
                with self.source.library_errors("Excel (.xlsx)"):
                    while block := list(islice(rows, _ROWS_AT_ONCE)):
                        width = max(map(len, block))
                        cells = [[*map(_as_text, row), *[""] * (width - len(row))] for row in block]
                        yield list(range(first, first + len(block))), cells
                        first += len(block)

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


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
