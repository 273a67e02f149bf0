"""Best paths, marginals, n-best lists and span probabilities for batches of sequences."""

from heapq import heappop, heappush

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM, PyList_New, PyList_SET_ITEM
from cpython.ref cimport Py_INCREF
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport malloc
from libc.string cimport memcpy

from linear_core.buffers cimport Buffer, advise_huge_pages, out_of_memory, release, reserve
from linear_core.paths cimport Detour, next_detour, span_probability
from linear_core.scaled cimport WIDEST_RANGE, scaled_marginals
from linear_core.tag_rows cimport add_rows, exp_row, largest, subtract_largest
from linear_core.trellis cimport (
    Lattice, Table, backward, forward, normalise_locally, path_score, trace_back, transpose, viterbi,
)
from linear_core.vector cimport LANES, vec, vec_if_less, vec_largest, vec_load, vec_splat, vec_store


cdef float LARGEST_SCORE = 1e30  # of a transition, so that sums of a few stay within float32


class LatticeError(ValueError):
    """A sequence cannot be decoded. The arguments are its number and the reason."""


cdef class Transitions:
    """What all sequences share: `table[previous, next]`, `start` and `end`. Read-only."""

    cdef Lattice lattice
    cdef Buffer storage
    cdef const float* start
    cdef const float* end
    cdef const float* padding  # 0 for a tag, -inf past the last
    cdef bint local, narrow_range

    def __cinit__(
        self, const float[:, :] table not None, const float[:] start, const float[:] end, bint local=False
    ):
        cdef Py_ssize_t i, j, n = table.shape[0], stride = (n + LANES - 1) // LANES * LANES, size = n * stride
        cdef float* scores = <float*>reserve(&self.storage, (4 * size + 3 * stride) * sizeof(float))
        cdef float* factors = scores + 2 * size
        cdef float* ends = scores + 4 * size
        for j in range(stride):
            ends[j] = ends[stride + j] = ends[2 * stride + j] = 0 if j < n else -INFINITY
        for i in range(n):
            for j in range(stride):
                scores[i * stride + j] = checked(table[i, j], "transitions") if j < n else -INFINITY
            if start is not None:
                ends[i] = checked(start[i], "start")
            if end is not None:
                ends[stride + i] = checked(end[i], "end")
        transpose(scores, n, stride, scores + size)
        cdef float shift = max(largest(scores, size), -LARGEST_SCORE)
        exp_row(scores, shift, 2 * size, factors)
        self.narrow_range = True
        for i in range(n):
            for j in range(n):
                self.narrow_range &= scores[i * stride + j] >= shift - WIDEST_RANGE
        for i in range(2 * n):
            for j in range(n, stride):
                factors[i * stride + j] = 1
        self.lattice = Lattice(
            n, stride, 0, NULL, Table(scores, factors, shift), Table(scores + size, factors + size, shift), 0
        )
        self.start, self.end, self.padding = ends, ends + stride, ends + 2 * stride
        self.local = local

    def __dealloc__(self):
        release(&self.storage)


cdef inline float checked(float score, str name) except? -1:
    if not score <= LARGEST_SCORE:
        raise ValueError(f"{name} holds {score}: give log scores below 1e30, or -inf to forbid a step")
    return score


def narrow(const double[:, ::1] emissions not None):
    """float32 rows whose largest score is 0, and what each lost: a large offset then costs no precision."""
    cdef Py_ssize_t t, k
    result = np.empty((emissions.shape[0], emissions.shape[1]), np.float32), np.zeros(emissions.shape[0])
    cdef float[:, ::1] rows = result[0]
    cdef double[::1] shifts = result[1]
    cdef double top
    with nogil:
        for t in range(emissions.shape[0]):
            top = -INFINITY
            for k in range(emissions.shape[1]):
                top = max(top, emissions[t, k])
            if top > -INFINITY:
                shifts[t] = top
            for k in range(emissions.shape[1]):
                rows[t, k] = <float>(emissions[t, k] - shifts[t])
    return result


cdef inline float* scratch_floats(Buffer* buffer, size_t count) except NULL nogil:
    """`reserve` without the content or room to grow, so that the next call can reuse the same pages."""
    cdef size_t size = count * sizeof(float)
    if size > buffer.capacity:
        release(buffer)
        buffer.data = <char*>malloc(size)
        if buffer.data == NULL:
            out_of_memory(size)
        advise_huge_pages(buffer.data, size)
        buffer.capacity = size
    return <float*>buffer.data


@cython.final
cdef class Sequences:
    """One call's lattices, with their scratch. Sequence i has rows offsets[i] to offsets[i + 1].

    `steps[t]` is added to the transitions into row t; its last row, to the start scores. `penalties` are
    added after any local normalisation. Both are padded to the stride; emissions need not be.
    """

    cdef Transitions transitions
    cdef const float[:, ::1] emissions
    cdef const int64_t[::1] offsets
    cdef const float[:, :, ::1] steps
    cdef const float[:, ::1] penalties
    cdef Py_ssize_t count, first_number
    cdef Lattice lattice
    cdef double shift  # what was subtracted from every path of the loaded sequence
    cdef float* scratch
    cdef Buffer rows, work, tables

    def __init__(
        self, Transitions transitions not None, emissions, offsets, steps=None, penalties=None, first_number=0
    ):
        self.transitions, self.emissions, self.offsets = transitions, emissions, offsets
        self.steps, self.penalties = steps, penalties
        self.count, self.first_number = len(self.offsets) - 1, first_number
        self.lattice = transitions.lattice

    def __dealloc__(self):
        release(&self.rows)
        release(&self.work)
        release(&self.tables)

    cdef int refuse(self, Py_ssize_t number, bint impossible) except -1 with gil:
        reason = "every path is forbidden" if impossible else "a score is NaN, +inf or beyond float32"
        raise LatticeError(self.first_number + number, reason)

    cdef bint copy_emissions(self, Py_ssize_t first) noexcept nogil:
        """Pad the rows and shift each to a largest score of 0. False if one holds NaN or +inf."""
        cdef Py_ssize_t t, k, width = self.emissions.shape[1], stride = self.lattice.stride
        cdef Py_ssize_t last_whole = self.emissions.shape[0] - first - (stride + width - 1) // width
        cdef const float* source = &self.emissions[first, 0]
        cdef const float* read
        cdef const float* padding = self.transitions.padding
        cdef float* row = self.lattice.emissions
        cdef vec scores, bad = vec_splat(0)
        cdef double shift = 0
        for t in range(self.lattice.length):
            read = source
            if t > last_whole:  # whole vectors would read past the array
                memcpy(row, source, self.lattice.n_tags * sizeof(float))
                read = row
            for k from 0 <= k < stride by LANES:
                scores = vec_if_less(
                    vec_load(padding + k), vec_splat(0), vec_splat(-INFINITY), vec_load(read + k)
                )
                bad = vec_if_less(scores, vec_splat(INFINITY), bad, vec_splat(1))
                vec_store(row + k, scores)
            shift += subtract_largest(row, stride)
            source += width
            row += stride
        self.shift = shift
        return vec_largest(bad) == 0

    cdef int build_tables(self, Py_ssize_t first) except -1 nogil:
        cdef Lattice* lattice = &self.lattice
        cdef Py_ssize_t t, size = lattice.n_tags * lattice.stride
        cdef float* tables = <float*>reserve(&self.tables, 2 * lattice.length * size * sizeof(float))
        lattice.outgoing, lattice.incoming = Table(tables, NULL, 0), Table(tables + size, NULL, 0)
        lattice.step = 2 * size
        for t in range(1, lattice.length):
            add_rows(self.transitions.lattice.outgoing.scores, &self.steps[first + t, 0, 0], size, tables)
            transpose(tables, lattice.n_tags, lattice.stride, tables + size)
            tables += lattice.step
        return 0

    cdef int load(self, Py_ssize_t number) except -1 nogil:
        """Set up the lattice of one sequence. False if it is empty."""
        cdef Lattice* lattice = &self.lattice
        cdef Py_ssize_t first = self.offsets[number], stride = lattice.stride
        lattice.length = self.offsets[number + 1] - first
        if lattice.length == 0:
            return False
        self.scratch = scratch_floats(&self.rows, (lattice.length + 3) * stride)
        cdef float* head = self.scratch + 3 * stride
        cdef float* tail = head + (lattice.length - 1) * stride
        lattice.emissions = head
        if not self.copy_emissions(first):
            self.refuse(number, False)
        if self.steps is not None:
            self.build_tables(first)
            add_rows(head, &self.steps[first, lattice.n_tags, 0], stride, head)
        if self.transitions.local:
            normalise_locally(lattice, self.scratch)
        add_rows(head, self.transitions.start, stride, head)
        add_rows(tail, self.transitions.end, stride, tail)
        if self.penalties is not None:
            add_rows(head, &self.penalties[first, 0], lattice.length * stride, head)
        return True

    cdef float* work_rows(self) except NULL nogil:
        return scratch_floats(&self.work, self.lattice.length * self.lattice.stride)

    cdef int find_best(self, Py_ssize_t number, float* best, int32_t* path) except -1 nogil:
        if not viterbi(&self.lattice, best, self.scratch, path):
            self.refuse(number, True)
        return 0

    cdef double sum_paths(self, Py_ssize_t number) except? 1e300 nogil:
        """The forward pass, into the work rows."""
        return self.finite(number, forward(&self.lattice, self.work_rows(), self.scratch))

    cdef double find_marginals(self, Py_ssize_t number) except? 1e300 nogil:
        """Put the marginals in place of the emissions, and return the log partition."""
        if self.transitions.narrow_range and self.steps is None:
            return self.finite(number, scaled_marginals(&self.lattice, self.work_rows(), self.scratch))
        cdef double log_partition = self.sum_paths(number)
        backward(&self.lattice, self.work_rows(), self.scratch)
        return log_partition

    cdef double finite(self, Py_ssize_t number, double log_partition) except? 1e300 nogil:
        if not -INFINITY < log_partition < INFINITY:
            self.refuse(number, log_partition == -INFINITY)
        return log_partition

    cdef int decode(self, int32_t[::1] paths) except -1:
        cdef Py_ssize_t number
        with nogil:
            for number in range(self.count):
                if self.load(number):
                    self.find_best(number, self.lattice.emissions, &paths[self.offsets[number]])
        return 0

    def best_tags(self, list tags not None):
        """Each sequence's best path, as a list of items of `tags`."""
        cdef int32_t[::1] paths = np.empty(self.emissions.shape[0], np.int32)
        cdef Py_ssize_t number, t, first
        cdef list result = []
        if len(tags) != self.lattice.n_tags:
            raise ValueError("there must be one tag for each state")
        self.decode(paths)
        for number in range(self.count):
            first = self.offsets[number]
            names = PyList_New(self.offsets[number + 1] - first)
            for t in range(first, self.offsets[number + 1]):
                tag = <object>PyList_GET_ITEM(tags, paths[t])
                Py_INCREF(tag)
                PyList_SET_ITEM(names, t - first, tag)
            result.append(names)
        return result

    def best_paths(self):
        """The best paths back to back, and the score of each, summed in double precision from the input."""
        result, totals = np.empty(self.emissions.shape[0], np.int32), np.zeros(self.count)
        cdef int32_t[::1] paths = result
        cdef double[::1] scores = totals
        cdef const float* table = self.transitions.lattice.outgoing.scores
        cdef Py_ssize_t number, t, first, last
        cdef double score, step
        self.decode(paths)
        with nogil:
            for number in range(self.count):
                first, last = self.offsets[number], self.offsets[number + 1] - 1
                if last < first:
                    continue
                score = <double>self.transitions.start[paths[first]] + self.transitions.end[paths[last]]
                score += self.emissions[first, paths[first]]
                for t in range(first + 1, last + 1):
                    step = table[paths[t - 1] * self.lattice.stride + paths[t]]
                    score += step + self.emissions[t, paths[t]]
                    if self.steps is not None:
                        score += self.steps[t, paths[t - 1], paths[t]]
                scores[number] = score
        return result, totals

    def marginals(self):
        """P(tag | sequence) for every row, and each sequence's log partition."""
        cdef Py_ssize_t number, t, n_tags = self.lattice.n_tags
        result, totals = np.empty((self.emissions.shape[0], n_tags), np.float32), np.zeros(self.count)
        cdef float[:, ::1] marginals = result
        cdef double[::1] log_partitions = totals
        with nogil:
            for number in range(self.count):
                if self.load(number):
                    log_partitions[number] = self.find_marginals(number) + self.shift
                    for t in range(self.lattice.length):
                        memcpy(
                            &marginals[self.offsets[number] + t, 0],
                            self.lattice.emissions + t * self.lattice.stride, n_tags * sizeof(float),
                        )
        return result, totals

    def n_best(self, Py_ssize_t number, Py_ssize_t n):
        """One sequence's n best paths, their scores, and its log partition.

        Every path but the best leaves a better one at some token and takes the best way back from there
        (Eppstein 1998). The heap holds, for each path found, its cheapest detour not yet taken.
        """
        if not self.load(number):
            return [np.empty(0, np.int32)], [0.0], 0.0
        cdef Py_ssize_t length = self.lattice.length
        cdef double log_partition = self.sum_paths(number)
        cdef float* best = self.work_rows()
        cdef int32_t[::1] path
        cdef Detour detour
        paths = [np.empty(length, np.int32)]
        path = paths[0]
        self.find_best(number, best, &path[0])
        scores, free_before, heap = [path_score(&self.lattice, &path[0])], [length], []
        pending = [(0, -1.0, 0, 0)]
        while len(paths) < n:
            for parent, detour.loss, detour.token, detour.tag in pending:
                path = paths[parent]
                detour = next_detour(&self.lattice, best, &path[0], free_before[parent], detour)
                if detour.loss < INFINITY:
                    cost = detour.loss - scores[parent]
                    heappush(heap, (cost, parent, detour.loss, detour.token, detour.tag))
            if not heap:
                break
            cost, parent, detour.loss, detour.token, detour.tag = heappop(heap)
            pending = [(parent, detour.loss, detour.token, detour.tag), (len(paths), -1.0, 0, 0)]
            paths.append(paths[parent].copy())
            path = paths[len(paths) - 1]
            path[detour.token] = detour.tag
            trace_back(&self.lattice, best, detour.token, &path[0])
            scores.append(-cost)
            free_before.append(detour.token)
            PyErr_CheckSignals()
        return paths, [score + self.shift for score in scores], log_partition + self.shift

    def spans(self, const int32_t[::1] labels not None, const uint8_t[:, ::1] continues not None):
        """The best paths, and at each span's first row its length and probability (elsewhere 0).

        `labels[tag]` is -1 outside spans, and `continues[previous, tag]` says that both are in one span.
        """
        cdef Py_ssize_t number, first, start, end, size = self.emissions.shape[0]
        result = np.empty(size, np.int32), np.zeros(size, np.int64), np.zeros(size)
        cdef int32_t[::1] paths = result[0]
        cdef int64_t[::1] lengths = result[1]
        cdef double[::1] probabilities = result[2]
        cdef int32_t* path
        with nogil:
            for number in range(self.count):
                if not self.load(number):
                    continue
                first = self.offsets[number]
                path = &paths[first]
                self.find_best(number, self.work_rows(), path)
                self.sum_paths(number)
                backward(&self.lattice, self.work_rows(), self.scratch)
                start = 0
                for end in range(1, self.lattice.length + 1):
                    if end < self.lattice.length and continues[path[end - 1], path[end]]:
                        continue
                    if labels[path[start]] >= 0:
                        lengths[first + start] = end - start
                        probabilities[first + start] = span_probability(
                            &self.lattice, self.work_rows(), &labels[0], &continues[0, 0],
                            labels[path[start]], start, end, self.scratch,
                        )
                    start = end
        return result
