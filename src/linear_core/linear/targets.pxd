"""What a solver is asked to learn: each row's positive outputs and its cost."""

from libc.stdint cimport int32_t, int64_t


ctypedef struct Targets:
    const int64_t* starts  # row i's positive outputs are positives[starts[i]:starts[i + 1]]
    const int32_t* positives
    const double* costs
    const double* boosts  # multiplies a row's cost for an output that is positive there
    Py_ssize_t n_outputs


cdef inline Targets targets_of(source) except *:
    """Borrow the arrays of a `labels.Targets`, which must outlive the result."""
    cdef const int64_t[::1] starts = source.starts
    cdef const int32_t[::1] positives = source.positives
    cdef const double[::1] costs = source.costs, boosts = source.boosts
    cdef Targets targets = Targets(&starts[0], NULL, &costs[0], &boosts[0], boosts.shape[0])
    if positives.shape[0]:
        targets.positives = &positives[0]
    return targets


cdef inline Py_ssize_t class_of(const Targets* targets, Py_ssize_t i) noexcept nogil:
    """For targets with exactly one positive output a row."""
    return targets.positives[i]


cdef inline void fill_signed_costs(
    const Targets* targets, Py_ssize_t i, Py_ssize_t first, Py_ssize_t count, float* costs
) noexcept nogil:
    """Row i's cost for `count` outputs from `first` on, negated where the output is not positive."""
    cdef float cost = <float>targets.costs[i]
    cdef Py_ssize_t k
    cdef int64_t j
    for k in range(count):
        costs[k] = -cost
    for j in range(targets.starts[i], targets.starts[i + 1]):
        k = targets.positives[j]
        if first <= k < first + count:
            costs[k - first] = cost * <float>targets.boosts[k]
