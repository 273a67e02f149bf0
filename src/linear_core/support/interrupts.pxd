"""Ctrl-C inside one huge item, which Python cannot cut into slices."""

from cpython.exc cimport PyErr_CheckSignals


cdef enum:
    STEPS_BETWEEN_CHECKS = 1 << 20


cdef inline int check_signals() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef inline int allow_interrupt(Py_ssize_t step) except -1 nogil:
    """Check for Ctrl-C now and then. `step` must count up from 0, by 1 or by another power of two."""
    if step & (STEPS_BETWEEN_CHECKS - 1) == 0 and step != 0:
        check_signals()
    return 0
