"""Online training of chain models, over the rows of `taggers.form.ChainForm`."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from linear_core.linear.weights cimport add_scores, add_to_rows, prefetch_row, value_at
from linear_core.sequence.contenders cimport row_bounds
from linear_core.sequence.expected cimport FEW_TAGS, MOST_FOLLOWED, add_flows, subtract_expected, thin
from linear_core.sequence.feature_rows cimport Rows, add_row_scores, row_rate, rows_of
from linear_core.sequence.tag_rows cimport (
    add_rows, dot_rows, entries_from, exp_row, largest, multiply_rows, scale_row, softmax_of_sum,
)
from linear_core.sequence.trellis cimport Lattice, Table, transpose, viterbi
from linear_core.simd.lanes cimport first_lanes, keep_lanes, lanes_above
from linear_core.simd.vector cimport LANES, prefetch
from linear_core.support.buffers cimport Buffer, release, reserve
from linear_core.support.shuffle cimport mix


cpdef enum Method:
    CRF
    MEMM
    PERCEPTRON


cdef float NEGLIGIBLE_PATH = 1e-5  # share of the forward mass below which a tag is not followed
cdef float NEGLIGIBLE_GRADIENT = 1e-4  # squared length below which a token counts as right


@cython.final
cdef class Learner:
    """One thread's passes over a corpus. Each method turns scores into gold minus expected counts.

    A block is the scores of one step: a row for each previous tag, then one for the start of the sentence.
    Steps are AdaGrad's, with one `curvature` a row. With `lag` they are plain, and
    add `clock` times each to `lag`, so that its average is weights - lag / clock (Daumé 2006).
    """

    cdef object owners
    cdef Method method
    cdef Rows states, edges
    cdef const int64_t[::1] offsets  # of the pieces: sentences, with long ones cut up
    cdef const uint8_t[::1] opens  # whether a sentence starts at each offset
    cdef const int32_t[::1] gold
    cdef float* weights
    cdef float* curvature
    cdef float* lag
    cdef const float* mask
    cdef Py_ssize_t n_features, n_tags, stride, block, pending
    cdef bint has_edges, learns_transitions
    cdef const uint8_t[::1] dropout  # for each state feature, how often in 256 it is hidden
    cdef const float[:, ::1] costs  # [gold, tag]: what training adds to a score, to ask for a margin
    cdef float rate
    cdef uint64_t noise
    cdef public double clock
    # The transitions as of the last flush, with the mask; their exponentials or transpose; their gradient.
    cdef float* table
    cdef float* derived
    cdef float* gradient
    cdef float* flows  # for `subtract_expected`, or NULL where that does not apply
    # Of the current piece. With edge features, each token has its own three blocks in `step_blocks`.
    cdef Lattice lattice
    cdef Py_ssize_t first, entry  # `entry` is the gold tag before it, or n_tags at a sentence's start
    cdef Rows kept
    cdef float* step_blocks
    cdef Buffer rows, blocks, steps, path, kept_starts, kept_features, kept_values

    def __init__(
        self, Method method, corpus, float[:, ::1] weights not None, float[::1] curvature,
        float[:, ::1] lag, const float[:, ::1] mask not None, Py_ssize_t n_features, bint learns_transitions,
        costs, dropout,
    ):
        self.n_tags, self.stride = mask.shape[0] - 2, mask.shape[1]
        self.block = (self.n_tags + 1) * self.stride
        cdef bint few = method == CRF and self.stride <= FEW_TAGS and corpus.edges is None
        cdef float[:, :, ::1] tables = np.zeros((5 if few else 3, self.n_tags + 2, self.stride), np.float32)
        self.owners = corpus, weights, curvature, lag, mask, tables
        self.method, self.offsets, self.opens, self.gold = method, corpus.offsets, corpus.opens, corpus.gold
        self.states, self.has_edges = rows_of(corpus.states), corpus.edges is not None
        if self.has_edges:
            self.edges = rows_of(corpus.edges)
        self.weights, self.mask = &weights[0, 0], &mask[0, 0]
        if lag is not None:
            self.lag = &lag[0, 0]
        else:
            self.curvature = &curvature[0]
        self.table, self.derived, self.gradient = &tables[0, 0, 0], &tables[1, 0, 0], &tables[2, 0, 0]
        if few:
            self.flows = &tables[3, 0, 0]
            self.lattice.outgoing.factors, self.lattice.incoming.factors = self.derived, &tables[4, 0, 0]
        self.n_features, self.learns_transitions = n_features, learns_transitions
        self.costs, self.dropout = costs, dropout
        self.lattice.n_tags, self.lattice.stride = self.n_tags, self.stride

    def __dealloc__(self):
        release(&self.rows)
        release(&self.blocks)
        release(&self.steps)
        release(&self.path)
        release(&self.kept_starts)
        release(&self.kept_features)
        release(&self.kept_values)

    def learn(self, const int64_t[::1] pieces not None, float rate, uint64_t seed):
        """Take one step for each of these pieces."""
        cdef Py_ssize_t i
        self.rate, self.noise = rate, mix(seed)
        with nogil:
            self.flush()
            for i in range(pieces.shape[0]):
                if i + 2 < pieces.shape[0]:
                    self.prefetch_pieces(pieces[i + 1], pieces[i + 2])
                self.first = self.offsets[pieces[i]]
                self.lattice.length = self.offsets[pieces[i] + 1] - self.first
                self.entry = self.n_tags if self.opens[pieces[i]] else self.gold[self.first - 1]
                if self.stride == LANES:  # a constant unrolls the loops
                    self.learn_piece(LANES, self.opens[pieces[i] + 1])
                elif self.stride == 2 * LANES:
                    self.learn_piece(2 * LANES, self.opens[pieces[i] + 1])
                elif self.stride == 3 * LANES:
                    self.learn_piece(3 * LANES, self.opens[pieces[i] + 1])
                else:
                    self.learn_piece(self.stride, self.opens[pieces[i] + 1])
                # A flush costs about as much as n_tags tokens.
                self.pending += self.lattice.length
                if self.pending >= max(2 * self.n_tags, 64):
                    self.flush()
            self.flush()

    cdef inline void prefetch_pieces(self, Py_ssize_t following, Py_ssize_t later) noexcept nogil:
        """Pieces come in random order, so each would start with a wait for memory."""
        cdef const int64_t* starts = self.states.starts
        cdef Py_ssize_t j, first = starts[self.offsets[following]], stop = starts[self.offsets[following + 1]]
        for j from first <= j < min(stop, first + 1024) by 16:
            prefetch(self.states.features + j)
        for j from self.offsets[later] <= j < self.offsets[later + 1] by 8:
            prefetch(starts + j)
            prefetch(&self.gold[j])
        prefetch(starts + self.offsets[later + 1])

    cdef inline int learn_piece(self, Py_ssize_t stride, bint closes) except -1 nogil:
        cdef Py_ssize_t t, length = self.lattice.length
        cdef float* scores = <float*>reserve(&self.rows, (2 * length + 3) * stride * sizeof(float))
        cdef float* last = scores + (length - 1) * stride
        self.lattice.emissions = scores
        self.keep_features()
        self.score_tokens(stride)
        if self.has_edges:
            self.score_edges()
        if self.method == MEMM:
            self.local_gradient()
        else:
            if closes:
                add_rows(last, self.table + self.block, stride, last)
            if self.method == PERCEPTRON or not self.marginal_gradient(stride):
                self.best_path_gradient()
            if closes:
                add_rows(self.gradient + self.block, last, stride, self.gradient + self.block)
        for t in range(length):
            self.update(stride, &self.kept, t, 0, 1, scores + t * stride)
        if self.has_edges:
            self.update_edges()
        self.clock += 1
        return 0

    cdef int keep_features(self) except -1 nogil:
        """Hide some of the features of each token."""
        cdef const int64_t* starts = self.states.starts + self.first
        cdef Py_ssize_t t, j, stop, length = self.lattice.length, size = starts[length] - starts[0], count = 0
        cdef int64_t* kept_starts = <int64_t*>reserve(&self.kept_starts, (length + 1) * sizeof(int64_t))
        cdef int32_t* features = <int32_t*>reserve(&self.kept_features, size * sizeof(int32_t))
        # Copies, since lanes are read past a token's end.
        cdef int32_t* luck = <int32_t*>reserve(&self.steps, 3 * size * sizeof(int32_t))
        cdef const int32_t* given = <int32_t*>memcpy(luck + size, self.states.features + starts[0], 4 * size)
        cdef uint8_t* draws = <uint8_t*>features
        cdef const uint8_t* dropout = &self.dropout[0]
        cdef float* values = NULL
        cdef uint64_t noise = self.noise
        cdef int chosen
        for j from 0 <= j < size by 8:
            noise += 0x9E3779B97F4A7C15ULL
            (<uint64_t*>draws)[j // 8] = mix(noise)
        self.noise = noise
        for j in range(size):
            luck[j] = draws[j] - dropout[given[j]]
        if self.states.values != NULL:
            values = <float*>reserve(&self.kept_values, size * sizeof(float))
            memcpy(luck + 2 * size, self.states.values + starts[0], 4 * size)
        for t in range(length):
            kept_starts[t] = count
            stop = starts[t + 1] - starts[0]
            for j from starts[t] - starts[0] <= j < stop by LANES:
                chosen = lanes_above(luck + j, -1) & first_lanes(stop - j)
                if values != NULL:
                    keep_lanes(values + count, luck + 2 * size + j, chosen)
                count += keep_lanes(features + count, given + j, chosen)
        kept_starts[length] = count
        self.kept = Rows(kept_starts, features, values)
        return 0

    cdef inline void score_tokens(self, Py_ssize_t stride) noexcept nogil:
        cdef Py_ssize_t t, j, length = self.lattice.length
        cdef float* scores = self.lattice.emissions
        for t in range(length):
            for j in range(self.kept.starts[t + 1], self.kept.starts[min(t + 2, length)]):
                prefetch_row(self.weights + self.kept.features[j] * stride, min(stride, 32))
            scale_row(&self.costs[self.gold[self.first + t], 0], 1, stride, scores)
            add_row_scores(&self.kept, t, self.weights, stride, scores)
            scores += stride

    cdef void derive(self, const float* table, float* derived) noexcept nogil:
        if self.method == CRF:
            exp_row(table, largest(table, self.block), self.block, derived)
        elif self.method == PERCEPTRON:
            transpose(table, self.n_tags, self.stride, derived)

    cdef int flush(self) except -1 nogil:
        """Apply the transitions' gradient, and read them anew."""
        cdef Py_ssize_t row
        cdef int64_t[2] starts = [0, 1]
        cdef int32_t only = 0
        cdef Rows single = Rows(&starts[0], &only, NULL)
        cdef Py_ssize_t size = self.n_tags * self.stride
        if self.flows != NULL:
            multiply_rows(self.flows, self.derived, size, self.flows)
            add_rows(self.gradient, self.flows, size, self.gradient)
            memset(self.flows, 0, size * sizeof(float))
        if self.learns_transitions:
            for row in range(self.n_tags + 2):
                self.update(
                    self.stride, &single, 0, self.n_features + row, 1, self.gradient + row * self.stride
                )
        memset(self.gradient, 0, (self.block + self.stride) * sizeof(float))
        cdef const float* transitions = self.weights + self.n_features * self.stride
        add_rows(transitions, self.mask, self.block + self.stride, self.table)
        self.derive(self.table, self.derived)
        if self.flows != NULL:
            transpose(self.derived, self.n_tags, self.stride, <float*>self.lattice.incoming.factors, 0)
        if self.method == PERCEPTRON and not self.has_edges:  # into the two rows that a transpose leaves free
            self.lattice.bounds = row_bounds(
                self.table, self.n_tags, self.stride, self.derived + self.n_tags * self.stride
            )
        self.pending = 0
        return 0

    cdef int score_edges(self) except -1 nogil:
        cdef Py_ssize_t t
        cdef const float* weights = self.weights + (self.n_features + self.n_tags + 2) * self.stride
        self.step_blocks = <float*>reserve(&self.blocks, 3 * self.lattice.length * self.block * sizeof(float))
        for t in range(self.lattice.length):
            memcpy(self.table_at(t), self.table, self.block * sizeof(float))
            add_row_scores(&self.edges, self.first + t, weights, self.block, self.table_at(t))
            self.derive(self.table_at(t), self.derived_at(t))
            memset(self.gradient_at(t), 0, self.block * sizeof(float))
        return 0

    cdef int update_edges(self) except -1 nogil:
        cdef Py_ssize_t t, previous, base = self.n_features + self.n_tags + 2
        for t in range(self.lattice.length):
            add_rows(self.gradient, self.gradient_at(t), self.block, self.gradient)
            for previous in range(self.n_tags + 1):
                self.update(
                    self.stride, &self.edges, self.first + t, base + previous, self.n_tags + 1,
                    self.gradient_at(t) + previous * self.stride,
                )
        return 0

    cdef inline float* table_at(self, Py_ssize_t t) noexcept nogil:
        return self.step_blocks + 3 * t * self.block if self.has_edges else self.table

    cdef inline float* derived_at(self, Py_ssize_t t) noexcept nogil:
        return self.step_blocks + (3 * t + 1) * self.block if self.has_edges else self.derived

    cdef inline float* gradient_at(self, Py_ssize_t t) noexcept nogil:
        return self.step_blocks + (3 * t + 2) * self.block if self.has_edges else self.gradient

    cdef inline void count_path(self, const int32_t* path, float amount) noexcept nogil:
        cdef Py_ssize_t t, previous = self.entry
        for t in range(self.lattice.length):
            self.lattice.emissions[t * self.stride + path[t]] += amount
            self.gradient_at(t)[previous * self.stride + path[t]] += amount
            previous = path[t]

    cdef void local_gradient(self) noexcept nogil:
        """The MEMM: gold minus softmax(scores + transitions[gold previous])."""
        cdef Py_ssize_t t, stride = self.stride, previous = self.entry
        cdef float* row = self.lattice.emissions
        cdef float* edge
        for t in range(self.lattice.length):
            softmax_of_sum(row, self.table_at(t) + previous * stride, stride, row)
            scale_row(row, -1, stride, row)
            edge = self.gradient_at(t) + previous * stride
            add_rows(edge, row, stride, edge)
            previous = self.gold[self.first + t]
            row += stride
        self.count_path(&self.gold[self.first], 1)

    cdef int best_path_gradient(self) except -1 nogil:
        """The perceptron: gold minus the best path (Collins 2002)."""
        cdef Lattice* lattice = &self.lattice
        cdef Py_ssize_t size = lattice.length * self.stride
        cdef int32_t* path = <int32_t*>reserve(&self.path, lattice.length * sizeof(int32_t))
        cdef const float* start = self.table_at(0) + self.entry * self.stride
        cdef bint found = False
        if self.method == PERCEPTRON:
            lattice.outgoing = Table(self.table_at(1), NULL, 0)
            lattice.incoming = Table(self.derived_at(1), NULL, 0)
            lattice.step = 3 * self.block * self.has_edges
            add_rows(lattice.emissions, start, self.stride, lattice.emissions)
            found = viterbi(lattice, lattice.emissions, lattice.emissions + size, path)
        memset(lattice.emissions, 0, size * sizeof(float))
        if found:
            self.count_path(path, -1)
            self.count_path(&self.gold[self.first], 1)
        return 0

    cdef inline int marginal_gradient(self, Py_ssize_t stride) except -1 nogil:
        """The CRF: gold minus the marginals. False on underflow."""
        cdef Py_ssize_t t, size = self.lattice.length * stride, entering = self.entry * stride
        cdef float* factors = self.lattice.emissions
        for t from 0 <= t < size by stride:
            exp_row(factors + t, largest(factors + t, stride), stride, factors + t)
        if stride > FEW_TAGS or self.flows == NULL:
            if not self.subtract_followed():
                return False
        elif subtract_expected(&self.lattice, stride, self.derived + entering, factors + size, self.flows):
            add_rows(self.gradient + entering, factors, stride, self.gradient + entering)
        else:
            return False
        self.count_path(&self.gold[self.first], 1)
        return True

    cdef int subtract_followed(self) except -1 nogil:
        """Scaled forward-backward over just the tags that matter, for many tags or a table a step.

        alpha[t] = factors[t] ∘ (alpha[t - 1] · exp transitions), scaled to sum to 1; the scale is folded into
        the factors, so that beta[t - 1] = exp transitions · (factors[t] ∘ beta[t]) needs none.
        """
        cdef Py_ssize_t t, i, k, length = self.lattice.length, stride = self.stride
        cdef float* factors = self.lattice.emissions
        cdef float* alpha = factors + length * stride
        cdef float* beta = alpha + length * stride
        cdef float* ahead = beta + stride
        cdef float* masses = ahead + stride
        # Row t lists the tags followed into token t, after their number.
        cdef int32_t* followed = <int32_t*>reserve(&self.path, (length + 1) * (stride + 1) * sizeof(int32_t))
        cdef int32_t* tags = followed + 1
        cdef const int32_t* later
        cdef float total
        followed[0], tags[0], masses[0] = 1, self.entry, 1
        memset(alpha, 0, length * stride * sizeof(float))
        for t in range(length):
            add_scores(self.derived_at(t), stride, tags, masses, followed[t * (stride + 1)], alpha)
            total = dot_rows(alpha, factors, stride)
            if not total > 1e-25:
                return False
            scale_row(factors, 1 / total, stride, factors)
            multiply_rows(alpha, factors, stride, alpha)
            if self.n_tags > MOST_FOLLOWED and t + 1 < length:
                self.noise = mix(self.noise + 1)
                thin(alpha, factors, stride, self.gold[self.first + t], self.noise)
            tags += stride + 1
            followed[(t + 1) * (stride + 1)] = entries_from(alpha, NEGLIGIBLE_PATH, stride, tags, masses)
            factors += stride
            alpha += stride
        for k in range(stride):
            beta[k] = 1
        for t in range(length - 1, -1, -1):
            factors -= stride
            alpha -= stride
            tags -= stride + 1
            multiply_rows(factors, beta, stride, ahead)
            multiply_rows(alpha, beta, stride, factors)
            scale_row(factors, -1, stride, factors)
            memset(beta, 0, stride * sizeof(float))
            # Only the tags followed out of this token have anything ahead of them.
            later = tags + stride if t + 1 < length else <int32_t*>NULL
            for i in range(followed[t * (stride + 1)]):
                total = add_flows(
                    self.derived_at(t) + tags[i] * stride, ahead, stride, later,
                    -alpha[tags[i] - stride] if t > 0 else -1, self.gradient_at(t) + tags[i] * stride,
                )
                if t > 0:
                    beta[tags[i]] = total
        return True

    cdef inline int update(
        self, Py_ssize_t stride, const Rows* rows, Py_ssize_t row, Py_ssize_t base, Py_ssize_t spacing,
        const float* gradient,
    ) except -1 nogil:
        """Move weights[base + feature · spacing] along the gradient, for each feature of the row."""
        cdef float squared = dot_rows(gradient, gradient, stride)
        if not squared > NEGLIGIBLE_GRADIENT:
            return 0
        cdef Py_ssize_t j, first = rows.starts[row], count = rows.starts[row + 1] - first
        cdef float* amounts = <float*>reserve(&self.steps, count * (sizeof(float) + sizeof(int32_t)))
        cdef int32_t* targets = <int32_t*>(amounts + count)
        cdef const float* values = rows.values + first if rows.values != NULL else NULL
        cdef float rate = self.rate
        for j in range(count):
            targets[j] = base + rows.features[first + j] * spacing
            amounts[j] = rate
        if self.lag == NULL:
            for j in range(count):
                self.curvature[targets[j]] += squared * value_at(values, j) * value_at(values, j)
                amounts[j] = self.curvature[targets[j]]
            for j in range(count):
                amounts[j] = rate * row_rate(amounts[j])
        if values != NULL:
            for j in range(count):
                amounts[j] *= values[j]
        add_to_rows(self.weights, stride, targets, amounts, count, gradient)
        if self.lag != NULL:
            for j in range(count):
                amounts[j] *= <float>self.clock
            add_to_rows(self.lag, stride, targets, amounts, count, gradient)
        return 0
