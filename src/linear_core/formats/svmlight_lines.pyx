"""The rows of SVMlight and LIBSVM: `[label] [qid:n] index:value ... [# comment]`."""

from libc.float cimport FLT_MAX
from libc.math cimport pow
from libc.stdint cimport INT32_MAX, int32_t, uint32_t, uint64_t

from linear_core.formats.scanning cimport find, is_space, past_digits, past_spaces, piece, view_lines
from linear_core.tokenizer.text_view cimport TextView, character_at

from linear_core._core import text_lines


cdef enum:
    EXACT_POWERS = 23  # of ten, in a double

cdef double TENS[EXACT_POWERS]
cdef int power
for power in range(EXACT_POWERS):
    TENS[power] = pow(10, power)


cdef inline bint stands_at(const TextView* view, Py_ssize_t at, const char* word) noexcept:
    while word[0] != 0 and character_at(view, at) == <uint32_t>word[0]:
        at += 1
        word += 1
    return word[0] == 0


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
    With Python's own `PyOS_string_to_double` here, `read_svmlight` took 6 times as long.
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


def parse(str text, Py_ssize_t first, int32_t[::1] indices, float[::1] data):
    """Fill in the pairs, and return the rows' line numbers, their labels as text and `indptr`.

    `first` is the number of the first line. A pair takes at least four characters.
    """
    cdef TextView view
    cdef Py_ssize_t start = 0, line_end, end, at, stop, count = 0, before
    cdef uint64_t index
    cdef list numbers = [], labels = [], indptr = [0]
    view_lines(text, &view)
    if min(len(indices), len(data)) <= view.length // 4:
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
                raise text_lines.LineError(first)
            at = read_decimal(&view, stop + 1, &data[count])
            if at < 0 or (at < end and not is_space(&view, at)):
                raise text_lines.LineError(first)
            indices[count] = index
            count += 1
        if label or count > before:
            numbers.append(first)
            labels.append(label)
            indptr.append(count)
        start, first = line_end + 1, first + 1
    return numbers, labels, indptr
