"""Dual coordinate descent for ½‖W‖² + Σᵢ costᵢ · loss, with the outputs side by side in vector lanes.

Outputs are grouped by vector. A group's steps, naps and stopping depend on nothing outside it, so it gets
the same weights whichever other groups share its panel. Softmax couples all outputs: they are one group.

A round is passes over the rows until every group expects to be done, then one pass that changes nothing
and measures the duality gap exactly. Groups that fall short go on to another round. Without `certify`,
that pass only scores the rows of cost 0, and the expectation is trusted. The caller makes that pass, in
runs of rows that threads can share.

The bias is Σᵢ αᵢ at the optimum. But it is in every row, so following that sum step by step would make it
the largest noise, and double the passes on rows of unit length. It therefore takes only the share `coupling`
of each step, and is drawn to the sum after each pass: the proximal point method (Rockafellar 1976).
"""

from libc.math cimport log
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from linear_core.linear.dual_steps cimport Shares, hinge_steps, logistic_steps, softmax_step
from linear_core.linear.losses cimport LOGISTIC, SOFTMAX, log_softmax, nonzero_lanes
from linear_core.linear.rows cimport Matrix, Row, matrix_of, row_at, row_work, score_row, update_row
from linear_core.linear.targets cimport Targets, class_of, fill_signed_costs, targets_of
from linear_core.linear.weights cimport prefetch_row
from linear_core.simd.vector cimport (
    LANES, prefetch, vec, vec_add, vec_fma, vec_load, vec_splat, vec_store, vec_sub,
)
from linear_core.support.borrowed cimport data_of
from linear_core.support.shuffle cimport fill_permutation, mix

import numpy as np


cdef enum:
    # What a pass does
    REBUILD = 0  # the weights from the caller's duals
    DESCEND = 1
    CERTIFY = 2
    FINISHED = 3

cdef enum:
    LONGEST_STREAK = 5  # a row that k visits in a row left alone is skipped for 2^k - 1 passes
    POLISH_WORK = 200000  # until a group has done this much work, it aims for POLISH_GAP
    SCRATCH_ROWS = 5
    FIRST_REVIEW = 8  # passes before the rate of convergence is first judged

cdef double POLISH_GAP = 1e-9
cdef double FASTEST_FALL = 0.05  # of the gap in a pass; the first pass's own figure can be without bound
cdef double FIRST_COUPLING = 0.07  # of the mean squared length of a row
cdef double COUPLING_GROWTH = 1.3  # a pass, up to 1, so that the bias arrives however flat the loss is


ctypedef struct Group:
    int phase
    bint stalled
    Py_ssize_t passes
    double objective
    double gap
    double last_ratio  # gap / dual objective in the previous pass
    float coupling
    double caution  # shrinks whenever a certificate shows that the estimate was too hopeful
    double work
    Py_ssize_t reviewed_passes
    double reviewed_ratio
    double reviewed_work


ctypedef struct Nap:
    uint8_t streak
    uint8_t remaining


# One thread's way through the rows `order[position:stop]`.
ctypedef struct Walk:
    Py_ssize_t position
    Py_ssize_t stop
    float* scratch  # SCRATCH_ROWS rows of at least LANES
    Shares* sums  # of each group


cdef class Descent:
    """Trains `weights`, `bias` and `duals` in place, for the outputs from `first` on. W = Xᵀ · duals."""

    cdef object owners
    cdef Matrix matrix
    cdef Targets targets
    cdef const float[::1] norms
    cdef float[:, ::1] weights, duals, scores
    cdef float[::1] bias, entropies
    cdef double[::1] dual_sums
    cdef int32_t[::1] order
    cdef uint8_t[::1] awake
    cdef Group* groups
    cdef Nap* naps
    cdef Walk walk
    cdef Py_ssize_t first, n_outputs, stride, n_groups, group_width, scratch_width
    cdef Py_ssize_t max_passes, round, passes_in_round
    cdef int loss, phase
    cdef bint certify, intercept
    cdef double tol, patience
    cdef uint64_t seed

    def __init__(self, problem, Py_ssize_t first, weights, bias, duals, scores, stopping):
        cdef Py_ssize_t g, n_rows = problem.rows.n_rows
        self.matrix = matrix_of(problem.rows)
        self.targets = targets_of(problem.targets)
        self.norms = problem.rows.squared_norms
        self.loss, self.intercept = problem.loss, problem.fit_intercept
        self.weights, self.bias, self.duals, self.scores = weights, bias, duals, scores
        self.tol, self.max_passes, self.seed = stopping.tol, stopping.max_passes, stopping.seed
        self.certify = stopping.certify
        self.first, self.stride = first, self.weights.shape[1]
        self.n_outputs = min(self.stride, self.targets.n_outputs - first)
        self.group_width = self.stride if self.loss == SOFTMAX else LANES
        self.n_groups = (self.stride + self.group_width - 1) // self.group_width
        self.patience = stopping.patience * (self.matrix.size + n_rows)

        cdef uint8_t[::1] groups = np.zeros(self.n_groups * sizeof(Group), np.uint8)
        cdef uint8_t[::1] naps = np.zeros(n_rows * self.n_groups * sizeof(Nap), np.uint8)
        self.groups, self.naps = <Group*>&groups[0], <Nap*>&naps[0]
        self.scratch_width = max(self.stride, <Py_ssize_t>LANES)
        self.owners = problem, groups, naps, self.open_walk(&self.walk)
        self.dual_sums = np.zeros(self.stride)
        self.entropies = np.zeros(n_rows, np.float32)
        self.order = np.zeros(n_rows, np.int32)
        self.awake = np.zeros(n_rows, np.uint8)
        mean_norm = problem.rows.squared_norms.mean(dtype=np.float64)
        coupling = min(max(FIRST_COUPLING * mean_norm, 30.0 / n_rows), 1)
        for g in range(self.n_groups):
            self.groups[g].phase = DESCEND
            self.groups[g].caution = 1
            self.groups[g].coupling = self.intercept * coupling
        self.begin(REBUILD if duals.any() else DESCEND)

    cdef tuple open_walk(self, Walk* walk):
        """Return the owners of its sums and its scratch."""
        arrays = np.zeros((self.n_groups, 2)), np.zeros((SCRATCH_ROWS, self.scratch_width), np.float32)
        walk[0] = Walk(0, 0, <float*>data_of(arrays[1], 4), <Shares*>data_of(arrays[0], 8))
        return arrays

    def advance(self, Py_ssize_t work):
        """Do about this much work, and return whether the round has more before its check."""
        with nogil:
            while work > 0 and self.phase < CERTIFY:
                if self.walk.position < self.walk.stop:
                    work -= self.visit(&self.walk)
                else:
                    self.end_pass()
                    work -= self.matrix.n_rows
        return self.phase < CERTIFY

    def check(self, Py_ssize_t start, Py_ssize_t stop):
        """These rows' shares of each group's objective and gap. Threads may check other rows meanwhile."""
        cdef Walk walk
        arrays = self.open_walk(&walk)
        listed = np.asarray(self.order[:self.walk.stop])
        walk.position, walk.stop = listed.searchsorted(np.array([start, stop], np.int32))
        with nogil:
            while walk.position < walk.stop:
                self.visit(&walk)
        return arrays[0]

    def conclude(self, const double[:, ::1] sums not None):
        """End a round with the sum of the checks of all rows, and return whether another must follow."""
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            self.walk.sums[g] = Shares(sums[g, 0], sums[g, 1])
        self.end_pass()
        return self.phase != FINISHED

    def outcomes(self):
        """(first output, last output + 1, objective, gap, passes) for each group."""
        return [
            (
                self.first + g * self.group_width,
                self.first + min((g + 1) * self.group_width, self.n_outputs),
                self.groups[g].objective,
                self.groups[g].gap,
                self.groups[g].passes,
            )
            for g in range(self.n_groups)
        ]

    cdef void begin(self, int phase) noexcept nogil:
        cdef Py_ssize_t i, count = 0, n_rows = self.matrix.n_rows
        self.phase, self.walk.position = phase, 0
        memset(self.walk.sums, 0, self.n_groups * sizeof(Shares))
        if phase != DESCEND:
            for i in range(n_rows):
                self.order[count] = <int32_t>i
                count += phase == REBUILD or self.certify or self.targets.costs[i] == 0
            self.walk.stop = count
            return
        for i in range(n_rows):
            self.awake[i] = self.targets.costs[i] > 0 and self.count_down(self.naps + i * self.n_groups)
        cdef uint64_t moment = (<uint64_t>self.round << 40) + self.passes_in_round
        fill_permutation(&self.order[0], n_rows, mix(self.seed) ^ moment)
        self.passes_in_round += 1
        for i in range(n_rows):
            self.order[count] = self.order[i]
            count += self.awake[self.order[i]]
        self.walk.stop = count

    cdef inline bint count_down(self, Nap* naps) noexcept nogil:
        """Shorten one row's naps by a pass, and return whether any group now wants the row."""
        cdef bint wanted = False
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            if self.groups[g].phase == DESCEND:
                naps[g].remaining -= naps[g].remaining > 0
                wanted |= naps[g].remaining == 0
        return wanted

    cdef void end_pass(self) noexcept nogil:
        cdef int phase = FINISHED
        cdef Group* group
        cdef Py_ssize_t g
        for g in range(self.n_groups):
            group = self.groups + g
            if group.phase == self.phase == DESCEND:
                group.passes += 1
                self.take_sums(g)
                if self.expects_to_be_done(group) or self.must_give_up(group):
                    group.phase = CERTIFY
                else:
                    self.draw_bias(g)
            elif group.phase == self.phase == CERTIFY:
                group.caution *= 0.7
                if self.certify:
                    self.take_sums(g)
                if not self.certify or group.gap <= self.tol * (group.objective - group.gap):
                    group.phase = FINISHED
                else:
                    group.phase = FINISHED if group.stalled or group.passes >= self.max_passes else DESCEND
            phase = min(phase, group.phase)
        if self.phase == CERTIFY:
            self.round += 1
            self.passes_in_round = 0
        self.begin(phase)

    cdef void take_sums(self, Py_ssize_t g) noexcept nogil:
        """The rows' terms take the bias for the sum of the duals: correct for the difference."""
        cdef double excess
        cdef Py_ssize_t k
        self.groups[g].objective, self.groups[g].gap = self.walk.sums[g].objective, self.walk.sums[g].gap
        for k in range(g * self.group_width, min((g + 1) * self.group_width, self.n_outputs)):
            excess = self.intercept * (self.bias[k] - self.dual_sums[k])
            self.groups[g].objective += 0.5 * self.bias[k] * excess
            self.groups[g].gap += 0.5 * excess * excess

    cdef void draw_bias(self, Py_ssize_t g) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(g * self.group_width, min((g + 1) * self.group_width, self.n_outputs)):
            self.bias[k] += self.groups[g].coupling * (self.dual_sums[k] - self.bias[k])
        self.groups[g].coupling = min(COUPLING_GROWTH * self.groups[g].coupling, 1)

    cdef bint expects_to_be_done(self, Group* group) noexcept nogil:
        # Each row's gap was taken just before its step, so the sum lags the truth by about a pass.
        cdef double dual = max(group.objective - group.gap, 1e-12 * group.objective)
        cdef double ratio = group.gap / dual if dual > 0 else 0, expected = ratio
        if ratio < group.last_ratio:
            expected *= max(ratio / group.last_ratio, FASTEST_FALL)
        group.last_ratio = ratio
        cdef double aim = min(self.tol, POLISH_GAP) if group.work < POLISH_WORK and self.certify else self.tol
        return expected <= group.caution * aim

    cdef bint must_give_up(self, Group* group) noexcept nogil:
        """Whether passes have run out, or the rate since the last review promises too long a wait."""
        cdef double ratio = group.last_ratio, progress, work
        if group.passes >= max(2 * group.reviewed_passes, FIRST_REVIEW // 2):
            if group.reviewed_passes and group.work >= POLISH_WORK:
                progress = log(group.reviewed_ratio / ratio)
                work = (group.work - group.reviewed_work) * log(ratio / self.tol)
                group.stalled = not (work < progress * self.patience and group.work < 2 * self.patience)
            group.reviewed_passes, group.reviewed_ratio, group.reviewed_work = group.passes, ratio, group.work
        return group.stalled or group.passes >= self.max_passes

    cdef Py_ssize_t visit(self, Walk* walk) noexcept nogil:
        cdef Py_ssize_t k, i = self.order[walk.position], last = walk.stop - 1
        cdef Row row = row_at(&self.matrix, i)
        cdef Row following = row_at(&self.matrix, self.order[min(walk.position + 1, last)])
        cdef Row upcoming = row_at(&self.matrix, self.order[min(walk.position + 2, last)])
        cdef float* scores = walk.scratch
        cdef float* steps = scores + self.scratch_width
        cdef bint changed = False
        self.prefetch_state(self.order[min(walk.position + 4, last)])
        walk.position += 1
        if self.phase == REBUILD:
            for k in range(self.stride):
                steps[k] = self.duals[i, k]
                changed |= steps[k] != 0
        else:
            for k in range(self.stride):
                scores[k] = self.bias[k]
            score_row(&self.weights[0, 0], self.stride, row, following, upcoming, scores)
            if self.phase == CERTIFY and self.targets.costs[i] == 0 and self.scores is not None:
                for k in range(self.n_outputs):
                    self.scores[i, self.first + k] = scores[k]
            if self.targets.costs[i] > 0:
                if self.loss == SOFTMAX:
                    changed = self.step_together(i, row.count, scores, steps, walk.sums)
                else:
                    changed = self.step_apart(i, row.count, scores, steps, walk.sums)
        if changed:
            update_row(&self.weights[0, 0], self.stride, row, steps)
            self.move_bias(steps)
        return row_work(row, self.stride)

    cdef inline void move_bias(self, const float* steps) noexcept nogil:
        cdef float* bias = &self.bias[0]
        cdef double* sums = &self.dual_sums[0]
        cdef Py_ssize_t g, k
        for k in range(self.stride):
            sums[k] += steps[k]
        if self.stride == 1:
            bias[0] += self.groups.coupling * steps[0]
        for k from 0 <= k <= self.stride - LANES by LANES:
            g = 0 if self.loss == SOFTMAX else k // LANES
            vec_store(
                bias + k, vec_fma(vec_splat(self.groups[g].coupling), vec_load(steps + k), vec_load(bias + k))
            )

    cdef inline void prefetch_state(self, Py_ssize_t i) noexcept nogil:
        if self.matrix.csr.indptr != NULL:
            prefetch(self.matrix.csr.indptr + i)
        prefetch(self.targets.starts + i)
        prefetch(self.targets.costs + i)
        prefetch(self.naps + i * self.n_groups)
        prefetch(&self.norms[i])
        prefetch(self.targets.positives + i)  # where it is, or near, if each row has one
        prefetch_row(&self.duals[i, 0], min(self.stride, 128))

    cdef bint step_apart(
        self, Py_ssize_t i, Py_ssize_t count, float* scores, float* steps, Shares* sums
    ) noexcept nogil:
        """Measure, and when descending improve, row i's dual for each output alone."""
        cdef float* costs = steps + self.scratch_width
        cdef float* duals = &self.duals[i, 0] if self.stride > 1 else costs + self.scratch_width
        cdef float norm
        cdef bint changed = False, moved, descends = self.phase == DESCEND
        cdef Group* group
        cdef Nap* nap
        cdef Shares shares
        cdef vec best, change
        cdef Py_ssize_t g, k
        fill_signed_costs(&self.targets, i, self.first, self.n_outputs, costs)
        if self.stride == 1:
            duals[0] = self.duals[i, 0]
        for g in range(self.n_groups):
            group, nap, k = self.groups + g, self.naps + i * self.n_groups + g, g * LANES
            vec_store(steps + k, vec_splat(0))
            if group.phase != self.phase or (descends and nap.remaining):
                continue
            norm = self.norms[i] + group.coupling
            if self.loss == LOGISTIC:
                best = logistic_steps(costs + k, scores + k, duals + k, norm, descends, &shares)
            else:
                best = hinge_steps(
                    self.loss, vec_load(costs + k), vec_load(scores + k), vec_load(duals + k), norm, &shares
                )
            sums[g].objective += shares.objective
            sums[g].gap += shares.gap
            if descends:
                change = vec_sub(best, vec_load(duals + k))
                vec_store(steps + k, change)
                vec_store(duals + k, vec_add(vec_load(duals + k), change))
                moved = nonzero_lanes(change) != 0
                group.work += count + 1
                nap.streak = min(nap.streak + 1, LONGEST_STREAK) & (moved - 1)
                nap.remaining = 1 << nap.streak
                changed |= moved
            elif shares.gap > 1e-6 * self.targets.costs[i]:
                nap[0] = Nap(0, 0)
        if self.stride == 1:
            self.duals[i, 0] = duals[0]
        return changed

    cdef bint step_together(
        self, Py_ssize_t i, Py_ssize_t count, float* scores, float* steps, Shares* sums
    ) noexcept nogil:
        """The same for softmax, whose dual is cost · (one-hot class - p) for a distribution p."""
        cdef float* before = steps + self.scratch_width
        cdef float* after = before + self.scratch_width
        cdef float* duals = &self.duals[i, 0]
        cdef float cost = <float>self.targets.costs[i], inverse = 1 / cost
        cdef Py_ssize_t k, gold = class_of(&self.targets, i)
        cdef double product = 0, loss
        log_softmax(scores, self.n_outputs, self.stride, after)
        for k in range(self.n_outputs):
            product += duals[k] * scores[k]
        loss = -cost * scores[gold]
        sums.objective += loss + 0.5 * product
        sums.gap += loss - cost * self.entropies[i] + product
        if self.phase != DESCEND:
            return False
        for k in range(self.stride):
            before[k] = -duals[k] * inverse
        before[gold] += 1
        cdef float stiffness = cost * (self.norms[i] + self.groups.coupling)
        self.entropies[i] = softmax_step(before, scores, after, after + self.stride, self.stride, stiffness)
        after[gold] -= 1
        for k in range(self.stride):
            steps[k] = -cost * after[k] - duals[k]
            duals[k] += steps[k]
        self.groups.work += count + 1
        return True
