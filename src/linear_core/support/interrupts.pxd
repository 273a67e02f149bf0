"""Ctrl-C inside one huge item, which Python cannot cut into slices."""

from cpython.exc cimport PyErr_CheckSignals


cdef enum:
    STEPS_BETWEEN_CHECKS = 1 << 20


cdef inline int check_signals() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef inline int allow_interrupt(Py_ssize_t step) except -1 nogil:
    """Call with 0 and its successors, or with the multiples of a power of two."""
    if step & (STEPS_BETWEEN_CHECKS - 1) == 0 and step != 0:
        check_signals()
    return 0
