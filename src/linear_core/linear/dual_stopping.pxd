"""When dual coordinate descent should stop on a group of outputs, from its estimates of the duality gap."""

from libc.math cimport log


cdef enum:
    SMALL_WORK = 200000  # non-zeros visited; until then more passes are nearly free, so a group aims higher
    FIRST_REVIEW = 4  # passes; the rate of convergence is reviewed each time that their number has doubled


ctypedef struct Stopping:
    double tol  # on the relative gap, which is gap / dual objective
    double small_work_tol  # the same, within SMALL_WORK
    Py_ssize_t max_passes
    double max_work  # that the rate of convergence may promise

ctypedef struct Checkpoint:
    Py_ssize_t passes
    double work
    double relative_gap

ctypedef struct Convergence:
    double objective
    double gap
    Checkpoint now
    Checkpoint reviewed
    double tol_factor  # 1 at first, and lower each time that the exact gap shows the estimate too low
    bint too_slow


cdef inline bint expects_convergence(Convergence* state, const Stopping* stopping) noexcept nogil:
    """Call after each pass. Each row's gap was taken before its step, so their sum is about a pass old."""
    cdef double dual = max(state.objective - state.gap, 1e-12 * state.objective)
    cdef double relative_gap = state.gap / dual if dual > 0 else 0, expected = relative_gap
    if relative_gap < state.now.relative_gap:
        # Expect the last pass's fall again, but at most 20-fold: the first pass's gap can be of any size.
        expected *= max(relative_gap / state.now.relative_gap, 0.05)
    state.now.relative_gap = relative_gap
    cdef double tol = stopping.small_work_tol if state.now.work < SMALL_WORK else stopping.tol
    return expected <= state.tol_factor * tol


cdef inline void review_rate(Convergence* state, const Stopping* stopping) noexcept nogil:
    """Set `too_slow` if linear convergence at the rate since the last review would take too much work."""
    cdef Checkpoint now = state.now, before = state.reviewed
    cdef double gained, to_gain
    if now.passes < max(2 * before.passes, <Py_ssize_t>FIRST_REVIEW):
        return
    if before.passes and now.work >= SMALL_WORK:
        gained, to_gain = log(before.relative_gap / now.relative_gap), log(now.relative_gap / stopping.tol)
        state.too_slow = not (
            (now.work - before.work) * to_gain < gained * stopping.max_work
            and now.work < 2 * stopping.max_work
        )
    state.reviewed = now


cdef inline bint gives_up(const Convergence* state, const Stopping* stopping) noexcept nogil:
    return state.too_slow or state.now.passes >= stopping.max_passes


cdef inline bint has_converged(const Convergence* state, const Stopping* stopping) noexcept nogil:
    return state.gap <= stopping.tol * (state.objective - state.gap)
