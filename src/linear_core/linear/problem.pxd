"""What a solver is asked to learn: a matrix, each row's positive outputs and cost, and a loss."""

from libc.stdint cimport int32_t, int64_t

from linear_core.linear.rows cimport Matrix, matrix_of
from linear_core.simd.vector cimport prefetch
from linear_core.support.csr cimport Csr, csr_of


ctypedef struct Problem:
    Matrix matrix
    const float* squared_norms  # of the rows
    Csr positives  # [row, output]
    const double* costs  # a row of cost 0 is not learned from
    const double* positive_weights  # for each output, a factor on the cost of the rows where it is positive
    Py_ssize_t n_outputs
    int loss
    bint fit_intercept


cdef inline Problem problem_of(tuple arrays) except *:
    """Borrow what `Problem.arrays` gives, which must outlive the result."""
    cdef const float[::1] squared_norms
    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] positives
    cdef const double[::1] costs, positive_weights
    matrix, squared_norms, indptr, positives, costs, positive_weights, loss, fit_intercept = arrays
    return Problem(
        matrix_of(matrix), &squared_norms[0], csr_of(indptr, positives, None), &costs[0],
        &positive_weights[0], positive_weights.shape[0], loss, fit_intercept,
    )


cdef inline Py_ssize_t class_of(const Problem* problem, Py_ssize_t i) noexcept nogil:
    """For a problem with exactly one positive output a row."""
    return problem.positives.indices[i]


cdef inline void fill_signed_costs(
    const Problem* problem, Py_ssize_t i, Py_ssize_t first, Py_ssize_t count, float* costs
) noexcept nogil:
    """Row i's cost for `count` outputs from `first` on, negated where the output is not positive."""
    cdef float cost = <float>problem.costs[i]
    cdef Py_ssize_t j, k
    for k in range(count):
        costs[k] = -cost
    for j in range(problem.positives.indptr[i], problem.positives.indptr[i + 1]):
        k = problem.positives.indices[j]
        if first <= k < first + count:
            costs[k - first] = cost * <float>problem.positive_weights[k]


cdef inline void prefetch_example(const Problem* problem, Py_ssize_t i) noexcept nogil:
    """What a solver reads about row i, besides its entries."""
    if problem.matrix.csr.indptr != NULL:
        prefetch(problem.matrix.csr.indptr + i)
    prefetch(problem.positives.indptr + i)
    prefetch(problem.positives.indices + i)  # the right address if each row has one class
    prefetch(problem.costs + i)
    prefetch(problem.squared_norms + i)
