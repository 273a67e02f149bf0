"""CoNLL columns and CoNLL-U: a token a line, and a blank line between sentences."""

from linear_core.formats.label_cache cimport cached_piece, new_cache
from linear_core.formats.scanning cimport find, past_digits, piece, view_lines
from linear_core.support.buffers cimport Buffer, release, reserve
from linear_core.tokenizer.text_view cimport TextView, character_at, view_text

from linear_core._core import text_lines


ctypedef struct Slice:
    Py_ssize_t start
    Py_ssize_t end


cdef enum Number:
    NO_NUMBER
    WORD
    NOT_A_WORD


cdef inline bint is_blank(const TextView* view, Py_ssize_t at) noexcept:
    """Only these part CoNLL's cells, so a no-break or ideographic space can be a token."""
    return character_at(view, at) == c" " or character_at(view, at) == c"\t"


cdef inline Py_ssize_t before_blanks(const TextView* view, Py_ssize_t start, Py_ssize_t end) noexcept:
    while end > start and is_blank(view, end - 1):
        end -= 1
    return end


cdef Py_ssize_t split_cells(const TextView* view, Slice line, bint at_tabs, Buffer* cells) except -1:
    """Note each cell's slice, and return how many there are."""
    cdef Py_ssize_t at = line.start, end = before_blanks(view, line.start, line.end), count = 0
    cdef Slice cell, trimmed
    while at < end:
        while not at_tabs and is_blank(view, at):
            at += 1
        cell.start = at
        while at < end and not (character_at(view, at) == c"\t" if at_tabs else is_blank(view, at)):
            at += 1
        cell.end = at
        trimmed = Slice(cell.start, before_blanks(view, cell.start, cell.end))
        if trimmed.start < trimmed.end:  # a cell of nothing but spaces stays as it is
            while is_blank(view, trimmed.start):
                trimmed.start += 1
            cell = trimmed
        (<Slice*>reserve(cells, (count + 1) * sizeof(Slice)))[count] = cell
        count += 1
        at += 1
    return count


def split(str line not None, bint at_tabs):
    """One line's cells, which stand between tabs, or else between runs of spaces and tabs."""
    cdef TextView view
    cdef Buffer cells = Buffer(NULL, 0)
    cdef Py_ssize_t i, count
    view_text(line, &view)
    try:
        count = split_cells(&view, Slice(0, view.length), at_tabs, &cells)
        return [cell_text(line, &cells, i) for i in range(count)]
    finally:
        release(&cells)


cdef inline str cell_text(str text, const Buffer* cells, Py_ssize_t column):
    cdef Slice cell = (<Slice*>cells.data)[column]
    return piece(text, cell.start, cell.end)


cdef Number kind_of_number(const TextView* view, Slice cell) noexcept:
    """CoNLL-U numbers a word as 3, a range as 3-4 and an empty node as 3.1."""
    cdef Py_ssize_t at = past_digits(view, cell.start)
    if at == cell.start:
        return NO_NUMBER
    if at == cell.end:
        return WORD
    if character_at(view, at) in (c"-", c".") and at + 1 < past_digits(view, at + 1) == cell.end:
        return NOT_A_WORD
    return NO_NUMBER


def is_conllu_number(str cell not None):
    cdef TextView view
    cdef str line = cell + "\n"
    view_lines(line, &view)
    return kind_of_number(&view, Slice(0, len(cell))) != NO_NUMBER


def parse(
    str text, Py_ssize_t first, Py_ssize_t width, bint at_tabs, bint numbered, tuple columns, is_skipped
):
    """For each sentence, its tokens' line numbers, its tokens and its tags.

    `first` is the number of the first line, and `columns` are the token's, then the tag's. If `numbered`, the
    first column is CoNLL-U's ID. `is_skipped(line, at_head)` is asked about lines that start with "#" or "-";
    `at_head` says that no token of the sentence has come yet.
    """
    cdef TextView view
    cdef Buffer cells = Buffer(NULL, 0)
    cdef Py_ssize_t start, end = -1, number = first - 1, count, column
    cdef list all_numbers = [], all_tokens = [], all_tags = [], numbers = None, tokens = None, tags = None
    cdef list cache = new_cache()
    cdef Slice tag
    cdef bint at_head = True
    cdef Number kind
    if len(columns) < 2 or min(columns) < 0 or max(columns) >= width:
        raise ValueError("the columns must be a token's and a tag's, inside the width")
    cdef tuple token_columns = columns[:len(columns) - 1]
    cdef Py_ssize_t tag_column = columns[len(columns) - 1]
    view_lines(text, &view)
    try:
        while (start := end + 1) < view.length:
            end, number = start, number + 1
            while character_at(&view, end) != c"\n":
                end += 1
            if character_at(&view, start) in (c"#", c"-") and is_skipped(piece(text, start, end), at_head):
                continue
            count = split_cells(&view, Slice(start, end), at_tabs, &cells)
            at_head = count == 0
            if at_head:
                numbers = None
                continue
            if count != width:
                raise text_lines.LineError(number, count)
            kind = kind_of_number(&view, (<Slice*>cells.data)[0]) if numbered else WORD
            if kind == NO_NUMBER:
                raise text_lines.LineError(number, cell_text(text, &cells, 0))
            if kind == WORD:
                if numbers is None:
                    numbers, tokens, tags = [], [], []
                    all_numbers.append(numbers)
                    all_tokens.append(tokens)
                    all_tags.append(tags)
                numbers.append(number)
                if len(token_columns) == 1:
                    tokens.append(cell_text(text, &cells, token_columns[0]))
                else:
                    tokens.append(tuple([cell_text(text, &cells, column) for column in token_columns]))
                tag = (<Slice*>cells.data)[tag_column]
                tags.append(cached_piece(text, &view, tag.start, tag.end, cache))
    finally:
        release(&cells)
    return all_numbers, all_tokens, all_tags


def with_tags(str text, Py_ssize_t first, numbers, tags, Py_ssize_t column, str separator):
    """The text with a tag on each numbered line: in `column`, or if that is -1 in a new last one."""
    cdef TextView view
    cdef Py_ssize_t number, start = 0, end, copied = 0, _
    cdef list pieces = []
    view_lines(text, &view)
    for number, tag in zip(numbers, tags, strict=True):
        while first < number:
            start, first = min(find(text, "\n", start, view.length) + 1, view.length), first + 1
        end = find(text, "\n", start, view.length)
        if column < 0:
            pieces.append(piece(text, copied, before_blanks(&view, start, end)))
            pieces.append(separator)
            copied = end
        else:
            for _ in range(column):
                start = min(find(text, "\t", start, end) + 1, end)
            pieces.append(piece(text, copied, start))
            copied = find(text, "\t", start, end)
        pieces.append(tag)
        start, first = min(end + 1, view.length), first + 1
    pieces.append(piece(text, copied, view.length))
    return "".join(pieces)
