"""Lines, and the line formats that no library reads: fastText, svmlight and CoNLL.

A `text` is whole lines, each ended by a line feed, and `first` is the number of its first line.
"""

from cpython.unicode cimport Py_UNICODE_ISSPACE, PyUnicode_FindChar, PyUnicode_Substring
from libc.float cimport FLT_MAX
from libc.math cimport pow
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint64_t

from linear_core.support.buffers cimport Buffer, release, reserve
from linear_core.tokenizer.text_view cimport TextView, character_at, view_text


class LineError(ValueError):
    """The arguments are the line's number and what was found there."""


ctypedef struct Stretch:
    Py_ssize_t start
    Py_ssize_t end


cdef enum:
    EXACT_POWERS = 23  # of ten, in a double
    RECENT_BITS = 10

cdef enum Number:
    NO_NUMBER
    WORD
    NOT_A_WORD


cdef double TENS[EXACT_POWERS]
cdef int power
for power in range(EXACT_POWERS):
    TENS[power] = pow(10, power)


cdef int view_lines(str text, TextView* view) except -1:
    """The last line feed is the sentinel that stops every scan."""
    if text is None or (text and not text.endswith("\n")):
        raise ValueError("the text must end with a line feed")
    return view_text(text, view)


cdef inline Py_ssize_t find(str text, Py_UCS4 wanted, Py_ssize_t start, Py_ssize_t end) except -1:
    """The first place of the character, or else `end`."""
    cdef Py_ssize_t found = PyUnicode_FindChar(text, wanted, start, end, 1)
    return end if found < 0 else found


cdef inline str piece(str text, Py_ssize_t start, Py_ssize_t end):
    return <str>PyUnicode_Substring(text, start, end)


cdef list no_recent():
    return [""] * (1 << RECENT_BITS)


cdef inline str shared_piece(str text, const TextView* view, Stretch place, list recent):
    """Labels repeat, and one found among the `recent` is neither allocated nor hashed again."""
    cdef uint32_t key = 0, difference = 0
    cdef Py_ssize_t i, length = place.end - place.start
    cdef TextView other
    for i in range(length):
        key += character_at(view, place.start + i) << (i & 15)
    key = (key * 0x9E3779B1U) >> (32 - RECENT_BITS)
    cdef str known = <str>recent[key]
    view_text(known, &other)
    if other.length == length:
        for i in range(length):
            difference |= character_at(&other, i) ^ character_at(view, place.start + i)
        if difference == 0:
            return known
    known = recent[key] = piece(text, place.start, place.end)
    return known


cdef inline bint stands_at(const TextView* view, Py_ssize_t at, const char* word) noexcept:
    while word[0] != 0 and character_at(view, at) == <uint32_t>word[0]:
        at += 1
        word += 1
    return word[0] == 0


cdef inline bint is_space(const TextView* view, Py_ssize_t at) noexcept:
    cdef uint32_t character = character_at(view, at)
    return not c" " < character < 0x80 and Py_UNICODE_ISSPACE(<Py_UCS4>character)


cdef inline bint is_blank(const TextView* view, Py_ssize_t at) noexcept:
    """Only these part CoNLL's cells, so a no-break or ideographic space can be a token."""
    return character_at(view, at) == c" " or character_at(view, at) == c"\t"


cdef inline Py_ssize_t past_spaces(const TextView* view, Py_ssize_t at, Py_ssize_t end) noexcept:
    while at < end and is_space(view, at):
        at += 1
    return at


cdef inline Py_ssize_t past_digits(const TextView* view, Py_ssize_t at) noexcept:
    while character_at(view, at) - c"0" < 10:
        at += 1
    return at


cdef inline Py_ssize_t before_blanks(const TextView* view, Py_ssize_t start, Py_ssize_t end) noexcept:
    while end > start and is_blank(view, end - 1):
        end -= 1
    return end


def split_lines(str block not None, bint keep_ends=False, Py_ssize_t limit=-1):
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


def fasttext_rows(str text):
    """Each line's text and label: None, a string or a list. A label may stand anywhere in its line."""
    cdef TextView view
    cdef Py_ssize_t start = 0, end, at, name, stop
    cdef list texts = [], labels = [], pieces = [], recent = no_recent()
    cdef bint is_label
    cdef str rest
    cdef object label
    view_lines(text, &view)
    while start < view.length:
        end = find(text, "\n", start, view.length)
        at, label = start, None
        while (at := at if character_at(&view, at) == c"_" else find(text, "_", at, end)) < end:
            name = at + 9
            is_label = (at == 0 or is_space(&view, at - 1)) and stands_at(&view, at, b"__label__")
            if not is_label or is_space(&view, name):
                at += 1
                continue
            stop = name
            while not is_space(&view, stop):
                stop += 1
            if label is None:
                label = shared_piece(text, &view, Stretch(name, stop), recent)
            else:
                label = [label] if type(label) is str else label
                label.append(piece(text, name, stop))
            if at > start:
                pieces.append(piece(text, start, at))
            at = start = past_spaces(&view, stop, end)
        rest = piece(text, start, end)
        if pieces or start == end or is_space(&view, start) or is_space(&view, end - 1):
            rest, pieces = "".join([*pieces, rest]).strip(), []
        texts.append(rest)
        labels.append(label)
        start = end + 1
    return texts, labels


cdef inline Py_ssize_t read_whole(const TextView* view, Py_ssize_t at, uint64_t* value) noexcept:
    """Return where the digits end. The value stops growing past 2^32."""
    value[0] = 0
    while character_at(view, at) - c"0" < 10:
        value[0] = min(10 * value[0] + character_at(view, at) - c"0", <uint64_t>1 << 32)
        at += 1
    return at


cdef inline Py_ssize_t read_sign(const TextView* view, Py_ssize_t at, int* sign) noexcept:
    sign[0] = -1 if character_at(view, at) == c"-" else 1
    return at + (sign[0] < 0 or character_at(view, at) == c"+")


cdef inline Py_ssize_t read_decimal(const TextView* view, Py_ssize_t at, float* value) noexcept:
    """Return where the number ends, or -1 if there is none that a float32 holds.

    18 digits are kept and scaled in a double, whose error is far below a float32's last place.
    """
    cdef int sign, exponent_sign
    cdef uint64_t digits = 0, written
    cdef Py_ssize_t exponent = 0, start = read_sign(view, at, &sign)
    cdef bint after_point = False
    cdef uint32_t digit
    at = start
    while True:
        digit = character_at(view, at) - c"0"
        if digit < 10:
            if digits < 100_000_000_000_000_000ULL:
                digits = 10 * digits + digit
                exponent -= after_point
            else:
                exponent += not after_point
        elif character_at(view, at) == c"." and not after_point:
            after_point = True
        else:
            break
        at += 1
    if at == start + after_point:
        return -1
    if character_at(view, at) == c"e" or character_at(view, at) == c"E":
        start = read_sign(view, at + 1, &exponent_sign)
        at = read_whole(view, start, &written)
        if at == start:
            return -1
        exponent += exponent_sign * <Py_ssize_t>written
    cdef double size = digits
    if digits != 0:
        size = size / TENS[-exponent] if -EXACT_POWERS < exponent <= 0 else size * pow(10, exponent)
    if size > FLT_MAX:
        return -1
    value[0] = sign * size
    return at


def svmlight_rows(str text, Py_ssize_t first, int32_t[::1] indices, float[::1] values):
    """Fill in the pairs, and return the rows' line numbers, their labels as text and their offsets.

    A row is `[label] [qid:n] index:value ... [# comment]`. A pair takes at least four characters.
    """
    cdef TextView view
    cdef Py_ssize_t start = 0, line_end, end, at, stop, count = 0, before
    cdef uint64_t index
    cdef list numbers = [], labels = [], offsets = [0]
    view_lines(text, &view)
    if min(len(indices), len(values)) <= view.length // 4:
        raise ValueError("the arrays are too short")
    while start < view.length:
        line_end = find(text, "\n", start, view.length)
        end = find(text, "#", start, line_end)
        start = at = past_spaces(&view, start, end)
        while at < end and not is_space(&view, at) and character_at(&view, at) != c":":
            at += 1
        if character_at(&view, at) == c":":
            at = start
        label, before = piece(text, start, at), count
        at = past_spaces(&view, at, end)
        if stands_at(&view, at, b"qid:") and past_digits(&view, at + 4) > at + 4:
            at = past_digits(&view, at + 4)
        while (at := past_spaces(&view, at, end)) < end:
            stop = read_whole(&view, at, &index)
            if stop == at or index >= INT32_MAX or character_at(&view, stop) != c":":
                raise LineError(first, None)
            at = read_decimal(&view, stop + 1, &values[count])
            if at < 0 or (at < end and not is_space(&view, at)):
                raise LineError(first, None)
            indices[count] = index
            count += 1
        if label or count > before:
            numbers.append(first)
            labels.append(label)
            offsets.append(count)
        start, first = line_end + 1, first + 1
    return numbers, labels, offsets


cdef Py_ssize_t split_cells(const TextView* view, Stretch line, bint at_tabs, Buffer* cells) except -1:
    """Note the stretch of each cell, and return how many there are."""
    cdef Py_ssize_t at = line.start, end = before_blanks(view, line.start, line.end), count = 0
    cdef Stretch cell, trimmed
    while at < end:
        while not at_tabs and is_blank(view, at):
            at += 1
        cell.start = at
        while at < end and not (character_at(view, at) == c"\t" if at_tabs else is_blank(view, at)):
            at += 1
        cell.end = at
        trimmed = Stretch(cell.start, before_blanks(view, cell.start, cell.end))
        if trimmed.start < trimmed.end:  # a cell of nothing but spaces stays as it is
            while is_blank(view, trimmed.start):
                trimmed.start += 1
            cell = trimmed
        (<Stretch*>reserve(cells, (count + 1) * sizeof(Stretch)))[count] = cell
        count += 1
        at += 1
    return count


def conll_cells(str line not None, bint at_tabs):
    """One line's cells, which stand between tabs, or else between runs of spaces and tabs."""
    cdef TextView view
    cdef Buffer cells = Buffer(NULL, 0)
    cdef Py_ssize_t i, count
    view_text(line, &view)
    try:
        count = split_cells(&view, Stretch(0, view.length), at_tabs, &cells)
        return [cell_text(line, &cells, i) for i in range(count)]
    finally:
        release(&cells)


cdef inline str cell_text(str text, const Buffer* cells, Py_ssize_t column):
    cdef Stretch cell = (<Stretch*>cells.data)[column]
    return piece(text, cell.start, cell.end)


cdef Number kind_of_number(const TextView* view, Stretch cell) noexcept:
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
    return kind_of_number(&view, Stretch(0, len(cell))) != NO_NUMBER


def conll_sentences(
    str text, Py_ssize_t first, Py_ssize_t width, bint at_tabs, bint universal, tuple columns, is_skipped
):
    """For each sentence, its tokens' line numbers, its tokens and its tags.

    `columns` are those of the token, then that of the tag. `is_skipped(line, at_head)` is asked about lines
    that start with "#" or "-"; `at_head` says that no token of the sentence has come yet.
    """
    cdef TextView view
    cdef Buffer cells = Buffer(NULL, 0)
    cdef Py_ssize_t start, end = -1, number = first - 1, count, column
    cdef list all_numbers = [], all_tokens = [], all_tags = [], numbers = None, tokens = None, tags = None
    cdef list recent = no_recent()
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
            count = split_cells(&view, Stretch(start, end), at_tabs, &cells)
            at_head = count == 0
            if at_head:
                numbers = None
                continue
            if count != width:
                raise LineError(number, count)
            kind = kind_of_number(&view, (<Stretch*>cells.data)[0]) if universal else WORD
            if kind == NO_NUMBER:
                raise LineError(number, cell_text(text, &cells, 0))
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
                tags.append(shared_piece(text, &view, (<Stretch*>cells.data)[tag_column], recent))
    finally:
        release(&cells)
    return all_numbers, all_tokens, all_tags


def conll_with_tags(str text, Py_ssize_t first, numbers, tags, Py_ssize_t column, str separator):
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
