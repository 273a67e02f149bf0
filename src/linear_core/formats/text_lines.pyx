"""Splitting a block of text into lines, and the error of the parsers of line formats."""

from linear_core.formats.scanning cimport find, piece


class LineError(ValueError):
    def __init__(self, line, found=None):
        super().__init__(line, found)
        self.line, self.found = line, found


def split(str block not None, bint keep_ends=False, Py_ssize_t limit=-1):
    """Unlike `str.splitlines`, this leaves form feeds and Unicode separators inside their line."""
    cdef Py_ssize_t start = 0, end, after, length = len(block), line_feed = -1, carriage_return = -1
    cdef list lines = []
    while start < length and len(lines) != limit:
        if line_feed < start:
            line_feed = find(block, "\n", start, length)
        if carriage_return < start:
            carriage_return = find(block, "\r", start, length)
        end = min(line_feed, carriage_return)
        after = min(end + 1 + (carriage_return + 1 == line_feed), length)
        lines.append(piece(block, start, after if keep_ends else end))
        start = after
    return lines
