"""The structured perceptron (Collins 2002)."""

from libc.string cimport memset

from linear_core.sequence.example cimport Example, add_path
from linear_core.sequence.viterbi cimport viterbi


cdef inline int perceptron_gradient(Example* example, Py_ssize_t stride) except -1 nogil:
    """The counts of the best path less the gold counts. False if there is no path."""
    if not viterbi(&example.lattice, example.lattice.emissions, example.work, example.tags):
        return False
    memset(example.lattice.emissions, 0, example.lattice.length * stride * sizeof(float))
    add_path(example, example.tags, 1)
    add_path(example, example.gold, -1)
    return True
