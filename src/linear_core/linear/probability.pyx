"""A table of scores to probabilities."""

import numpy as np

from linear_core.linear.link cimport Link, link_of, write_probabilities
from linear_core.support.borrowed cimport Reals, data_of, is_plain
from linear_core.support.interrupts cimport check_signals


cdef enum:
    UNCHECKED = 1 << 21  # probabilities between two checks for Ctrl-C

cdef object empty = np.empty


def of_scores(scores, calibration, bint multilabel):
    """[rows, classes], for contiguous float32 scores [rows, outputs]; None for anything else."""
    cdef Link link = link_of(calibration, multilabel)
    cdef Reals given = Reals(NULL, False, -1, 0)
    if not is_plain(scores, &given) or given.wide or given.rows < 0 or given.columns != link.n_outputs:
        return None
    result = empty((given.rows, link.width))
    cdef double* out = <double*>data_of(result, 8)
    cdef Py_ssize_t i
    with nogil:
        for i in range(given.rows):
            if (i + 1) * link.width % UNCHECKED < link.width:
                check_signals()
            write_probabilities(&link, <const float*>given.data + i * link.n_outputs, out + i * link.width)
    return result
