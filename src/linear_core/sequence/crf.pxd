"""The linear-chain conditional random field (Lafferty, McCallum & Pereira 2001)."""

from libc.math cimport INFINITY

from linear_core.sequence.example cimport Example, add_path
from linear_core.sequence.forward_backward cimport forward_backward
from linear_core.sequence.sparse_forward_backward cimport WIDEST_BEAM, sparse_forward_backward


cdef inline int crf_gradient(Example* example, Py_ssize_t stride) except -1 nogil:
    """The gradient of -log P(gold) is the expected counts less the gold counts. False on underflow."""
    cdef float scratch[2 * WIDEST_BEAM]
    cdef bint found
    if stride > WIDEST_BEAM or example.lattice.step:
        found = sparse_forward_backward(example)
    else:
        found = forward_backward(
            &example.lattice, stride, example.work, scratch, example.edge_gradient
        ) > -INFINITY
    if found:
        add_path(example, example.gold, -1)
    return found
