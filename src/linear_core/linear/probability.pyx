"""A table of scores to probabilities."""

import numpy as np

from linear_core.linear.link cimport Link, link_of, write_probabilities
from linear_core.support.interrupts cimport check_signals


cdef enum:
    UNCHECKED = 1 << 21  # probabilities between two checks for Ctrl-C


def of_scores(
    const float[:, ::1] scores not None, const double[::1] scales not None, const double[::1] shifts not None,
    bint multilabel,
):
    """[rows, classes], for scores [rows, outputs]."""
    cdef Link link = link_of(scales, shifts, scores.shape[1], multilabel)
    result = np.empty((scores.shape[0], link.width))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(scores.shape[0]):
            if (i + 1) * link.width % UNCHECKED < link.width:
                check_signals()
            write_probabilities(&link, &scores[i, 0], &out[i, 0])
    return result
