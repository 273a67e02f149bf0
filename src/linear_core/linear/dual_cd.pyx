"""Dual coordinate descent on ½‖W‖² + Σᵢ costᵢ · loss(xᵢ · W) (Hsieh et al. 2008; Yu, Huang & Lin 2011).

W = Xᵀ · duals, and a step optimises one row's duals: see dual_steps.pxd. The outputs lie side by side in
vector lanes, and each vector of them is a group. A group's steps, shrinking and stopping depend on no other
group, so its weights are the same whichever groups are trained with it. Under softmax all are one group.

A round descends until every group expects to have converged. Then a pass that changes nothing measures the
exact duality gap, and the groups that fall short go on to another round. The caller makes that pass, so that
threads can share it. Without `exact_gap` the estimate is trusted, and the pass only scores the held-out rows.

At the optimum the bias is the sum of the duals. But the bias is in every row, so following that sum step by
step would be noisy, and double the passes on rows of unit length. It takes only the share `bias_rate` of each
step, and moves toward the sum after each pass: the proximal point method (Rockafellar 1976).
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from linear_core.linear.dual_steps cimport GapSums, hinge_steps, logistic_steps, softmax_step
from linear_core.linear.dual_stopping cimport (
    Convergence, Stopping, expects_convergence, gives_up, has_converged, review_rate,
)
from linear_core.linear.losses cimport LOGISTIC, SOFTMAX, log_softmax
from linear_core.linear.problem cimport Problem, class_of, fill_signed_costs, prefetch_example, problem_of
from linear_core.linear.rows cimport Row, row_at, row_work, score_row, update_row
from linear_core.linear.weights cimport prefetch_row
from linear_core.simd.vector cimport (
    LANES, nonzero_lanes, prefetch, vec, vec_add, vec_fma, vec_load, vec_splat, vec_store, vec_sub,
)
from linear_core.support.shuffle cimport fill_permutation, mix

import numpy as np


# What a pass does. The solver is in the earliest phase that any group is in.
cdef enum:
    WARM_START = 0  # computes W from the caller's duals
    DESCEND = 1
    MEASURE = 2
    FINISHED = 3

cdef enum:
    MOST_IDLE_VISITS = 5
    SCRATCH_ROWS = 5

cdef double SMALL_WORK_TOL = 1e-9
cdef double FIRST_BIAS_RATE = 0.07  # times the mean squared norm of the rows
cdef double BIAS_RATE_GROWTH = 1.3  # a pass, up to 1, so that the bias converges however flat the loss is


ctypedef struct Group:
    int phase
    float bias_rate
    Convergence convergence

# Shrinking, for one row in one group: after k visits that changed nothing, it sits out 2^k - 1 passes.
ctypedef struct Shrinking:
    uint8_t idle_visits
    uint8_t wait  # passes until the next visit

# One thread's part of a pass: the rows `order[position:stop]`.
ctypedef struct Pass:
    Py_ssize_t position
    Py_ssize_t stop
    float* scratch  # [SCRATCH_ROWS, scratch_width]
    GapSums* sums  # for each group


@cython.final
cdef class DualCD:
    """Trains `weights`, `bias` and `duals` in place, for the outputs from `first` on.

    The rows of cost 0 are held out, and get their `held_out_scores` unless that is None.
    """

    cdef object owners
    cdef Problem problem
    cdef Stopping stopping
    cdef float[:, ::1] weights, duals, held_out_scores
    cdef float[::1] bias
    cdef float[::1] entropies  # under softmax, of the distribution that each row's duals stand for
    cdef double[::1] dual_sums
    cdef int32_t[::1] order
    cdef uint8_t[::1] active  # whether any group visits the row in this pass
    cdef Group* groups
    cdef Shrinking* shrinking  # [row, group]
    cdef Pass current
    cdef Py_ssize_t first, n_outputs, stride, n_groups, group_width, scratch_width, round, passes_in_round
    cdef int phase
    cdef bint exact_gap
    cdef uint64_t seed

    def __init__(
        self, tuple problem, Py_ssize_t first, float[:, ::1] weights, float[::1] bias, float[:, ::1] duals,
        float[:, ::1] held_out_scores, double tol, Py_ssize_t max_passes, double patience, bint exact_gap,
        uint64_t seed,
    ):
        self.problem = problem_of(problem)
        cdef Py_ssize_t g, n_rows = self.problem.matrix.n_rows
        self.weights, self.bias, self.duals, self.held_out_scores = weights, bias, duals, held_out_scores
        self.stopping = Stopping(
            tol, min(tol, SMALL_WORK_TOL) if exact_gap else tol, max_passes,
            patience * (self.problem.matrix.nnz + n_rows),
        )
        self.first, self.stride, self.exact_gap, self.seed = first, weights.shape[1], exact_gap, seed
        self.n_outputs = min(self.stride, self.problem.n_outputs - first)
        self.group_width = self.stride if self.problem.loss == SOFTMAX else LANES
        self.n_groups = (self.stride + self.group_width - 1) // self.group_width
        self.scratch_width = max(self.stride, <Py_ssize_t>LANES)

        cdef uint8_t[::1] groups = np.zeros(self.n_groups * sizeof(Group), np.uint8)
        cdef uint8_t[::1] shrinking = np.zeros(n_rows * self.n_groups * sizeof(Shrinking), np.uint8)
        self.groups, self.shrinking = <Group*>&groups[0], <Shrinking*>&shrinking[0]
        self.owners = problem, groups, shrinking, self.allocate_pass(&self.current)
        self.dual_sums, self.entropies = np.zeros(self.stride), np.zeros(n_rows, np.float32)
        self.order, self.active = np.zeros(n_rows, np.int32), np.zeros(n_rows, np.uint8)
        mean_norm = np.mean(<const float[:n_rows]>self.problem.squared_norms, dtype=np.float64)
        bias_rate = min(max(FIRST_BIAS_RATE * mean_norm, 30.0 / n_rows), 1) * self.problem.fit_intercept
        for g in range(self.n_groups):
            self.groups[g].phase, self.groups[g].bias_rate = DESCEND, bias_rate
            self.groups[g].convergence.tol_factor = 1
        self.begin_pass(WARM_START if np.any(duals) else DESCEND)

    cdef tuple allocate_pass(self, Pass* part):
        """Return the owners of its sums and its scratch."""
        cdef double[:, ::1] sums = np.zeros((self.n_groups, 2))
        cdef float[::1] scratch = np.zeros(SCRATCH_ROWS * self.scratch_width, np.float32)
        part[0] = Pass(0, 0, &scratch[0], <GapSums*>&sums[0, 0])
        return sums.base, scratch

    def advance(self, Py_ssize_t work):
        """Descend for about this much work. Return whether the round has more before the gap is measured."""
        with nogil:
            while work > 0 and self.phase < MEASURE:
                if self.current.position < self.current.stop:
                    work -= self.visit_next(&self.current)
                else:
                    self.end_pass()
                    work -= self.problem.matrix.n_rows
        return self.phase < MEASURE

    def measure(self, Py_ssize_t start, Py_ssize_t stop):
        """These rows' terms of each group's (objective, gap). Threads may measure other rows meanwhile."""
        cdef Pass part
        owners = self.allocate_pass(&part)
        ascending = np.asarray(self.order[:self.current.stop])
        part.position, part.stop = ascending.searchsorted(np.array([start, stop], np.int32))
        with nogil:
            while part.position < part.stop:
                self.visit_next(&part)
        return owners[0]

    def end_round(self, const double[:, ::1] sums not None):
        """Take the sum of `measure` over all rows, and return whether another round must follow."""
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            self.current.sums[g] = GapSums(sums[g, 0], sums[g, 1])
        self.round, self.passes_in_round = self.round + 1, 0
        self.end_pass()
        return self.phase != FINISHED

    def outcomes(self):
        """(first output, last output + 1, objective, gap, passes) for each group."""
        cdef Convergence state
        result = []
        for g in range(self.n_groups):
            state = self.groups[g].convergence
            first, stop = self.first + g * self.group_width, self.first + self.group_stop(g)
            result.append((first, stop, state.objective, state.gap, state.now.passes))
        return result

    cdef inline Py_ssize_t group_stop(self, Py_ssize_t g) noexcept nogil:
        return min((g + 1) * self.group_width, self.n_outputs)

    cdef void begin_pass(self, int phase) noexcept nogil:
        """List the rows to visit: the active ones in a new random order when descending, else in turn."""
        cdef Py_ssize_t i, count = 0, n_rows = self.problem.matrix.n_rows
        cdef uint64_t pass_number = (<uint64_t>self.round << 40) + self.passes_in_round
        if phase == DESCEND:
            for i in range(n_rows):
                self.active[i] = self.problem.costs[i] > 0 and self.is_due(self.shrinking + i * self.n_groups)
            fill_permutation(&self.order[0], n_rows, mix(self.seed) ^ pass_number)
            self.passes_in_round += 1
            for i in range(n_rows):
                self.order[count] = self.order[i]
                count += self.active[self.order[i]]
        else:
            for i in range(n_rows):
                self.order[count] = <int32_t>i
                count += phase == WARM_START or self.exact_gap or self.problem.costs[i] == 0
        self.phase, self.current.position, self.current.stop = phase, 0, count
        memset(self.current.sums, 0, self.n_groups * sizeof(GapSums))

    cdef inline bint is_due(self, Shrinking* row) noexcept nogil:
        """Count a pass off the row's wait in each group, and return whether any wait is over."""
        cdef bint due = False
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            if self.groups[g].phase == DESCEND:
                row[g].wait -= row[g].wait > 0
                due |= row[g].wait == 0
        return due

    cdef void end_pass(self) noexcept nogil:
        cdef int phase = FINISHED
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            if self.groups[g].phase == self.phase == DESCEND:
                self.groups[g].phase = self.phase_after_descending(g)
            elif self.groups[g].phase == self.phase == MEASURE:
                self.groups[g].phase = self.phase_after_measuring(g)
            phase = min(phase, self.groups[g].phase)
        self.begin_pass(phase)

    cdef int phase_after_descending(self, Py_ssize_t g) noexcept nogil:
        cdef Group* group = self.groups + g
        cdef Py_ssize_t k
        group.convergence.now.passes += 1
        self.record_gap(g)
        if expects_convergence(&group.convergence, &self.stopping):
            return MEASURE
        review_rate(&group.convergence, &self.stopping)
        if gives_up(&group.convergence, &self.stopping):
            return MEASURE
        for k in range(g * self.group_width, self.group_stop(g)):
            self.bias[k] += group.bias_rate * (self.dual_sums[k] - self.bias[k])
        group.bias_rate = min(BIAS_RATE_GROWTH * group.bias_rate, 1)
        return DESCEND

    cdef int phase_after_measuring(self, Py_ssize_t g) noexcept nogil:
        cdef Convergence* state = &self.groups[g].convergence
        if not self.exact_gap:
            return FINISHED
        self.record_gap(g)
        state.tol_factor *= 0.7
        if has_converged(state, &self.stopping) or gives_up(state, &self.stopping):
            return FINISHED
        return DESCEND

    cdef void record_gap(self, Py_ssize_t g) noexcept nogil:
        """The rows' terms assume that the bias equals the sum of the duals: correct for the difference."""
        cdef Convergence* state = &self.groups[g].convergence
        cdef double excess
        cdef Py_ssize_t k
        state.objective, state.gap = self.current.sums[g].objective, self.current.sums[g].gap
        for k in range(g * self.group_width, self.group_stop(g)):
            excess = self.problem.fit_intercept * (self.bias[k] - self.dual_sums[k])
            state.objective += 0.5 * self.bias[k] * excess
            state.gap += 0.5 * excess * excess

    cdef Py_ssize_t visit_next(self, Pass* part) noexcept nogil:
        """Score a row, change its duals by `steps`, and add xᵀ · steps to W. Return the work."""
        cdef Py_ssize_t k, i = self.order[part.position], last = part.stop - 1
        cdef Row x = row_at(&self.problem.matrix, i)
        cdef Row following = row_at(&self.problem.matrix, self.order[min(part.position + 1, last)])
        cdef Row upcoming = row_at(&self.problem.matrix, self.order[min(part.position + 2, last)])
        cdef float* scores = part.scratch
        cdef float* steps = scores + self.scratch_width
        cdef bint changed = False
        self.prefetch_state(self.order[min(part.position + 4, last)])
        part.position += 1
        if self.phase == WARM_START:
            for k in range(self.stride):
                steps[k] = self.duals[i, k]
                changed |= steps[k] != 0
        else:
            for k in range(self.stride):
                scores[k] = self.bias[k]
            score_row(&self.weights[0, 0], self.stride, x, following, upcoming, scores)
            if self.problem.costs[i] > 0 and self.problem.loss == SOFTMAX:
                changed = self.softmax_steps(i, x.count, scores, steps, part.sums)
            elif self.problem.costs[i] > 0:
                changed = self.one_vs_rest_steps(i, x.count, scores, steps, part.sums)
            elif self.held_out_scores is not None:
                for k in range(self.n_outputs):
                    self.held_out_scores[i, self.first + k] = scores[k]
        if changed:
            update_row(&self.weights[0, 0], self.stride, x, steps)
            self.update_bias(steps)
        return row_work(x, self.stride)

    cdef inline void update_bias(self, const float* steps) noexcept nogil:
        cdef float* bias = &self.bias[0]
        cdef double* sums = &self.dual_sums[0]
        cdef Py_ssize_t k
        cdef vec rate
        for k in range(self.stride):
            sums[k] += steps[k]
        if self.stride == 1:
            bias[0] += self.groups.bias_rate * steps[0]
        for k from 0 <= k <= self.stride - LANES by LANES:
            rate = vec_splat(self.groups[0 if self.problem.loss == SOFTMAX else k // LANES].bias_rate)
            vec_store(bias + k, vec_fma(rate, vec_load(steps + k), vec_load(bias + k)))

    cdef inline void prefetch_state(self, Py_ssize_t i) noexcept nogil:
        prefetch_example(&self.problem, i)
        prefetch(self.shrinking + i * self.n_groups)
        prefetch_row(&self.duals[i, 0], min(self.stride, 128))

    # Each of these adds row i's terms to `sums`. When descending, it also optimises the row's duals, writes
    # their change to `steps`, and returns whether there was any. The rows of scratch after `steps` are free.

    cdef bint one_vs_rest_steps(
        self, Py_ssize_t i, Py_ssize_t nnz, float* scores, float* steps, GapSums* sums
    ) noexcept nogil:
        cdef float* costs = steps + self.scratch_width
        # A single output's dual is copied out, so that a whole vector can be read and written.
        cdef float* duals = &self.duals[i, 0] if self.stride > 1 else costs + self.scratch_width
        cdef float norm
        cdef bint changed = False, moved, descends = self.phase == DESCEND
        cdef Group* group
        cdef Shrinking* shrinking
        cdef GapSums terms
        cdef vec best, change
        cdef Py_ssize_t g, k
        fill_signed_costs(&self.problem, i, self.first, self.n_outputs, costs)
        if self.stride == 1:
            duals[0] = self.duals[i, 0]
        for g in range(self.n_groups):
            group, shrinking, k = self.groups + g, self.shrinking + i * self.n_groups + g, g * LANES
            vec_store(steps + k, vec_splat(0))
            if group.phase != self.phase or (descends and shrinking.wait):
                continue
            norm = self.problem.squared_norms[i] + group.bias_rate
            if self.problem.loss == LOGISTIC:
                best = logistic_steps(costs + k, scores + k, duals + k, norm, descends, &terms)
            else:
                best = hinge_steps(self.problem.loss, costs + k, scores + k, duals + k, norm, &terms)
            sums[g].objective += terms.objective
            sums[g].gap += terms.gap
            if descends:
                change = vec_sub(best, vec_load(duals + k))
                vec_store(steps + k, change)
                vec_store(duals + k, vec_add(vec_load(duals + k), change))
                moved = nonzero_lanes(change) != 0
                group.convergence.now.work += nnz + 1
                # 0 if it moved. A branch here would be mispredicted.
                shrinking.idle_visits = min(shrinking.idle_visits + 1, MOST_IDLE_VISITS) & (moved - 1)
                shrinking.wait = 1 << shrinking.idle_visits
                changed |= moved
            elif terms.gap > 1e-6 * self.problem.costs[i]:  # not optimal, so it rejoins the active set
                shrinking[0] = Shrinking(0, 0)
        if self.stride == 1:
            self.duals[i, 0] = duals[0]
        return changed

    cdef bint softmax_steps(
        self, Py_ssize_t i, Py_ssize_t nnz, float* scores, float* steps, GapSums* sums
    ) noexcept nogil:
        """A row's duals are cost · (one_hot(gold) - p) for a distribution p, which the step changes."""
        cdef float* old_p = steps + self.scratch_width
        cdef float* p = old_p + self.scratch_width
        cdef float* duals = &self.duals[i, 0]
        cdef float cost = <float>self.problem.costs[i], inverse = 1 / cost
        cdef Py_ssize_t k, gold = class_of(&self.problem, i)
        cdef double product = 0, loss
        log_softmax(scores, self.n_outputs, self.stride, p)
        for k in range(self.n_outputs):
            product += duals[k] * scores[k]
        loss = -cost * scores[gold]
        sums.objective += loss + 0.5 * product
        sums.gap += loss - cost * self.entropies[i] + product
        if self.phase != DESCEND:
            return False
        for k in range(self.stride):
            old_p[k] = -duals[k] * inverse
        old_p[gold] += 1
        cdef float curvature = cost * (self.problem.squared_norms[i] + self.groups.bias_rate)
        self.entropies[i] = softmax_step(old_p, scores, p, p + self.stride, self.stride, curvature)
        p[gold] -= 1
        for k in range(self.stride):
            steps[k] = -cost * p[k] - duals[k]
            duals[k] += steps[k]
        self.groups.convergence.now.work += nnz + 1
        return True
