"""fastText's format: a text a line, in which each word that starts with a prefix is a label."""

from libc.stdint cimport uint32_t

from linear_core.formats.label_cache cimport cached_piece, new_cache
from linear_core.formats.scanning cimport find, is_space, past_spaces, piece, view_lines
from linear_core.tokenizer.text_view cimport TextView, character_at, view_text


cdef inline bint has_prefix(const TextView* view, Py_ssize_t at, const TextView* prefix) noexcept:
    cdef Py_ssize_t i = 0
    while i < prefix.length and character_at(view, at + i) == character_at(prefix, i):
        i += 1
    return i == prefix.length


cdef inline bint parts_words(const TextView* view, Py_ssize_t at, bint any_space) noexcept:
    return is_space(view, at) and (any_space or character_at(view, at) not in (0xA0, 0x2007, 0x202F))


cdef inline Py_ssize_t label_end(
    const TextView* view, Py_ssize_t at, const TextView* prefix, bint any_space
) noexcept:
    """A label ends at a space, but at a no-break one only if `any_space`. People also end it with a comma."""
    cdef uint32_t character
    while True:
        while c"," < (character := character_at(view, at)) < 0x80:
            at += 1
        if character == c",":
            if parts_words(view, at + 1, any_space) or has_prefix(view, at + 1, prefix):
                return at
        elif parts_words(view, at, any_space):
            return at
        at += 1


def parse(str text, str prefix not None):
    """Each line's text and label: None, a string or a list. A label may stand anywhere in its line."""
    cdef TextView view, mark
    cdef Py_ssize_t start = 0, end, at, name, stop
    cdef list texts = [], labels = [], pieces = [], cache = new_cache()
    cdef str rest
    cdef object label
    if not prefix or "\n" in prefix:
        raise ValueError("the prefix must be a word")
    view_lines(text, &view)
    view_text(prefix, &mark)
    cdef Py_UCS4 initial = prefix[0]
    while start < view.length:
        end = find(text, "\n", start, view.length)
        at, label = start, None
        while (at := at if character_at(&view, at) == initial else find(text, initial, at, end)) < end:
            name = stop = at + mark.length
            if (at == start or is_space(&view, at - 1)) and has_prefix(&view, at, &mark):
                stop = label_end(&view, name, &mark, False)
                if stop == end and at == start and not pieces:  # that would leave the line no text
                    stop = label_end(&view, name, &mark, True)
            if stop == name:
                at += 1
                continue
            if label is None:
                label = cached_piece(text, &view, name, stop, cache)
            else:
                label = [label] if type(label) is str else label
                label.append(piece(text, name, stop))
            if at > start:
                pieces.append(piece(text, start, at))
            at = start = past_spaces(&view, stop + (character_at(&view, stop) == c","), end)
        rest = piece(text, start, end)
        if pieces or start == end or is_space(&view, start) or is_space(&view, end - 1):
            rest, pieces = "".join([*pieces, rest]).strip(), []
        texts.append(rest)
        labels.append(label)
        start = end + 1
    return texts, labels
