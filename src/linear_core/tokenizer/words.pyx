"""The tokens of one text, for Python."""

from libc.string cimport memset

from linear_core.support.buffers cimport Buffer, release
from linear_core.support.interrupts cimport allow_interrupt
from linear_core.tokenizer.scanner cimport Rules, Scanner, release_scanner, scan, set_rules
from linear_core.tokenizer.text_view cimport TextView, append_utf8, decode_utf8, view_text
from linear_core.tokenizer.token_list cimport TokenList, clear_tokens, release_tokens, token_at, token_size
from linear_core.tokenizer.word_shape cimport add_normal_form


def split(text, bint lowercase, bint strip_accents, bint spans):
    """The tokens, or with `spans` the (start, end) of each."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}")
    cdef Rules rules
    cdef Scanner scanner
    cdef TextView view
    cdef Py_ssize_t i
    cdef const Py_ssize_t* offsets
    cdef list result = []
    view_text(text, &view)
    set_rules(&rules, lowercase, strip_accents)
    memset(&scanner, 0, sizeof(scanner))
    scanner.with_spans = spans
    try:
        scan(&scanner, &rules, &view)
        offsets = <Py_ssize_t*>scanner.spans.data
        for i in range(scanner.tokens.count):
            allow_interrupt(i)
            if spans:
                result.append((offsets[2 * i], offsets[2 * i + 1]))
            else:
                result.append(decode_utf8(token_at(&scanner.tokens, i), token_size(&scanner.tokens, i)))
        return result
    finally:
        release_scanner(&scanner)


def lower_case(str word not None):
    """What the template `lower` gives for a ready token."""
    cdef TokenList lower = TokenList(Buffer(NULL, 0), Buffer(NULL, 0), 0)
    cdef Buffer utf8 = Buffer(NULL, 0), scratch = Buffer(NULL, 0)
    cdef TextView view
    view_text(word, &view)
    try:
        clear_tokens(&lower)
        size = append_utf8(&utf8, 0, &view)
        add_normal_form(&lower, utf8.data, size, True, &scratch)
        return decode_utf8(token_at(&lower, 0), token_size(&lower, 0))
    finally:
        release_tokens(&lower)
        release(&utf8)
        release(&scratch)
