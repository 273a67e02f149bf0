"""Teach a fitted model further rows, one at a time, without the rows that it was fitted on.

A Gaussian prior around the present weights stands in for those rows (Laplace's approximation). With μ their
mean, and the bias as one more feature, each new row x takes the step Δw that minimises

    log loss(x) + ½ Σⱼ precisionⱼ · Δwⱼ² + ½ mean_precision · (μ · Δw)²

Here precisionⱼ = penaltyⱼ + curvature · Σᵢ xᵢⱼ², so well-known features move least. The last term holds the
mean score of the earlier rows in place, which a batch of one class would otherwise drag along. The minimum is

    Δwⱼ = α · (xⱼ - β · μⱼ) / precisionⱼ

where β is what keeps that mean, and α is the loss's negative gradient after the step, one for each output.

A row can clear its margin by features that no other row has, and then teaches little. While a new class's
rows are still being missed, what such features add is therefore discounted, which lengthens the step.
"""

from libc.math cimport exp, log
from libc.stdint cimport int32_t, int64_t

from linear_core.linear.dual_steps cimport logistic_step
from linear_core.linear.weights cimport add_scores, add_to_rows

import numpy as np


cdef double MEAN_CURVATURE = 2  # of the mean row, over that of a single feature
cdef double FEW_ROWS = 50  # among which a feature's frequency says little
cdef double ENOUGH_RECALL = 0.6  # of a new class, on rows that it has not learned yet
cdef double RECALL_RATE = 0.1  # the weight of the latest row in that figure
cdef double LARGEST_DISCOUNT = 0.95


cdef inline double proximal_step(double logit, double variance, double cost) noexcept nogil:
    """The α with α = cost · σ(-(logit + variance · α))."""
    return cost * logistic_step(0, -logit, logit, cost * variance) if cost > 0 else 0


cdef inline Py_ssize_t argmax(const double[::1] values) noexcept nogil:
    cdef Py_ssize_t k, best = 0
    for k in range(1, len(values)):
        best = k if values[k] > values[best] else best
    return best


cdef void softmax_steps(
    const double[::1] logits, const double[::1] recalls, Py_ssize_t gold, double cost, double margin,
    double variance, double[::1] steps,
) noexcept nogil:
    """A step for the gold class against all others, which share it by their probabilities.

    A row of a new class says nothing of how the fitted classes differ, and leaves their weights alone.
    """
    cdef Py_ssize_t k
    cdef double top = -1e300, total = 0, squares = 0, step
    for k in range(len(logits)):
        top = top if k == gold else max(top, logits[k])
    for k in range(len(logits)):
        steps[k] = 0 if k == gold else exp(logits[k] - top)
        total += steps[k]
        steps[k] *= recalls[gold] == 1 or recalls[k] < 1
        squares += steps[k] * steps[k]
    variance *= 1 + squares / (total * total)  # the gold class rises, and the others fall
    step = proximal_step(logits[gold] - top - log(total) - margin, variance, cost)
    for k in range(len(logits)):
        steps[k] *= -step / total
    steps[gold] = step


cdef void sigmoid_steps(
    const double[::1] logits, const double[::1] costs, const double[:, ::1] margins, double variance,
    double[::1] steps,
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(len(logits)):
        if costs[k] > 0:
            steps[k] = proximal_step(logits[k] - margins[1, k], variance, costs[k])
        else:
            steps[k] = -proximal_step(-logits[k] - margins[0, k], variance, -costs[k])


cdef class Posterior:
    """Changes `coef`, `bias`, and each column's `sums` and `squares` over `n_rows` rows, in place.

    `recalls` too is kept up, for each class but those at exactly 1.

    The part of a step along μ touches every weight, so its α · β waits in `pending` until `flush`.
    """

    cdef float[:, ::1] coef
    cdef float[::1] bias, sums, squares, pending, direction
    cdef float[::1] mean_direction  # μ / precision, as of the last flush
    cdef const float[::1] penalties
    cdef double[::1] recalls
    cdef double n_rows, curvature, mean_variance
    cdef bint fit_intercept

    def __init__(
        self, float[:, ::1] coef not None, float[::1] bias not None, float[::1] sums not None,
        float[::1] squares not None, const float[::1] penalties not None, double n_rows, double curvature,
        bint fit_intercept, double[::1] recalls not None,
    ):
        if not len(coef) == len(sums) == len(squares) == len(penalties) or coef.shape[1] != len(bias):
            raise ValueError("the moments do not fit the weights")
        self.coef, self.bias, self.sums, self.squares, self.penalties = coef, bias, sums, squares, penalties
        self.n_rows, self.curvature, self.fit_intercept = n_rows, curvature, fit_intercept
        self.mean_direction, self.direction = np.zeros((2, len(coef) + 1), np.float32)
        self.pending = np.zeros(len(bias), np.float32)
        self.recalls = recalls
        self.flush()

    cdef inline float precision(self, Py_ssize_t column) noexcept nogil:
        return self.penalties[column] + <float>self.curvature * self.squares[column]

    def flush(self):
        """Apply what is pending, and take μ anew from all rows so far."""
        cdef Py_ssize_t j, k, stride = len(self.pending) if np.any(self.pending) else 0
        cdef const float* pending = &self.pending[0]
        cdef float* row
        cdef float mean, along
        cdef double variance = 0
        with nogil:
            for j in range(len(self.coef)):
                row, along = &self.coef[j, 0], self.mean_direction[j]
                for k in range(stride):
                    row[k] -= along * pending[k]
                mean = self.sums[j] / <float>(self.n_rows + 1)
                self.mean_direction[j] = mean / self.precision(j)
                variance += mean * self.mean_direction[j]
        self.mean_variance = variance
        self.pending[:] = 0

    def learn(
        self, const int64_t[::1] indptr not None, const int32_t[::1] indices not None,
        const float[::1] data not None, const int64_t[::1] order not None,
        const double[:, ::1] costs not None, const double[:, ::1] margins not None,
        const double[::1] scales not None, const double[::1] shifts not None, bint softmax,
    ):
        """Step through the rows in `order`, and return the scores that each had before its step.

        An output's logit is scale · score + shift. `costs[n, k]` is that of the n-th row for output k, and
        negative where the row is not of that class. `margins[0]` and `margins[1]` are the logits that each
        output's negative and positive rows should clear.
        """
        cdef Py_ssize_t n, j, k, gold, start, count, n_outputs = len(scales), stride = len(self.bias)
        cdef float[:, ::1] scores = np.empty((len(order), stride), np.float32)
        cdef float[::1] moves = np.zeros(stride, np.float32)
        cdef double[::1] logits = np.empty(n_outputs), steps = np.empty(n_outputs)
        cdef double value, square, variance, novel_variance, along_mean, mean_shift, bias_direction
        cdef double beta, recurrence, recall
        cdef int32_t column
        with nogil:
            for n in range(len(order)):
                start, count = indptr[order[n]], indptr[order[n] + 1] - indptr[order[n]]
                # A feature of this row is likelier in the next than the earlier rows say: count this one too.
                recurrence = self.n_rows / (self.n_rows + FEW_ROWS)
                variance = novel_variance = along_mean = mean_shift = 0
                for j in range(count):
                    column, value = indices[start + j], data[start + j]
                    self.direction[j] = value / self.precision(column)
                    variance += value * self.direction[j]
                    square = value * value + 1e-30
                    novel_variance += value * self.direction[j] * square / (self.squares[column] + square)
                    along_mean += value * self.mean_direction[column]
                    mean_shift += (self.sums[column] + recurrence * value) * self.direction[j]
                bias_direction = self.fit_intercept / (1 + self.curvature * self.n_rows)
                beta = (mean_shift / (self.n_rows + 1) + bias_direction) / (
                    self.mean_variance + bias_direction
                    + 1 / (1e-3 + MEAN_CURVATURE * self.curvature * self.n_rows)
                )
                bias_direction *= 1 - beta
                variance = max(variance - beta * along_mean + bias_direction, 0)  # x · Δw / α

                for k in range(stride):
                    scores[n, k] = self.bias[k] - along_mean * self.pending[k]
                if count:
                    add_scores(&self.coef[0, 0], stride, &indices[start], &data[start], count, &scores[n, 0])
                for k in range(n_outputs):
                    logits[k] = scales[k] * scores[n, k] + shifts[k]
                if softmax:
                    gold = argmax(costs[n])
                    recall = self.recalls[gold]
                    variance -= LARGEST_DISCOUNT * max(1 - recall / ENOUGH_RECALL, 0) * novel_variance
                    softmax_steps(
                        logits, self.recalls, gold, costs[n, gold], margins[1, gold], max(variance, 0), steps
                    )
                    self.recalls[gold] += RECALL_RATE * (recall < 1) * ((argmax(logits) == gold) - recall)
                else:
                    sigmoid_steps(logits, costs[n], margins, variance, steps)

                for k in range(n_outputs):
                    moves[k] = steps[k] / scales[k]
                    self.bias[k] += bias_direction * moves[k]
                    self.pending[k] += beta * moves[k]
                if count:
                    add_to_rows(
                        &self.coef[0, 0], stride, &indices[start], &self.direction[0], count, &moves[0]
                    )
                for j in range(start, start + count):
                    self.sums[indices[j]] += data[j]
                    self.squares[indices[j]] += data[j] * data[j]
                self.n_rows += 1
        return np.asarray(scores)[:, :n_outputs]
