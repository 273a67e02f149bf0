"""Documents to scores in one pass, with no matrix in between.

The methods for one short text are over three times as fast as a batch of one.
"""

import numpy as np

from libc.float cimport FLT_MAX
from libc.math cimport fabsf
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from linear_core.linear.link cimport Link, link_of, write_probabilities
from linear_core.linear.weights cimport add_scores
from linear_core.ngrams.analysis cimport (
    Analysis, Workspace, add_row, analysis_of, count_terms, release_workspace,
)
from linear_core.ngrams.term_counts cimport CounterPool, Entries, borrow_counter, release_pool, return_counter
from linear_core.ngrams.tfidf cimport is_plain_tfidf, tfidf_dot
from linear_core.support.borrowed cimport data_of
from linear_core.support.buffers cimport Buffer, release, reserve
from linear_core.tokenizer.document_list cimport DocumentList, documents_of
from linear_core.tokenizer.text_view cimport TextView, view_text


cdef enum:
    SHORT_TEXT = 4096  # characters; handing the GIL over would take longer than scoring these

cdef object empty = np.empty, FLOAT32 = np.dtype(np.float32)


cdef class Scorer:
    """Scores the columns of some analyzers. `starts` has each one's first row of `weights`."""

    cdef tuple analyzers
    cdef Buffer parts  # Analysis*[len(analyzers)]
    cdef const Py_ssize_t[::1] starts
    cdef const float[:, ::1] weights
    cdef const float[::1] bias
    cdef Py_ssize_t outputs
    cdef object calibration, shape
    cdef Link link
    # Used only while the GIL is held.
    cdef Workspace work
    cdef Buffer sums
    cdef CounterPool pool

    def __cinit__(
        self, analyzers, starts, const float[:, ::1] weights not None, const float[::1] bias not None,
        Py_ssize_t outputs,
    ):
        self.analyzers = tuple(analyzers)
        self.starts = np.array(starts, np.intp)
        self.weights, self.bias, self.outputs = weights, bias, outputs
        cdef Analysis** parts = <Analysis**>reserve(&self.parts, len(self.analyzers) * sizeof(Analysis*))
        cdef Py_ssize_t i, stride = weights.shape[1]
        if not 0 < outputs <= stride == len(bias) or len(self.starts) != len(self.analyzers):
            raise ValueError("the weights do not fit the outputs")
        for i in range(len(self.analyzers)):
            parts[i] = analysis_of(self.analyzers[i])
            if not 0 <= self.starts[i] <= len(weights) - parts[i].width:
                raise ValueError("the weights do not fit the features")
        reserve(&self.sums, stride * sizeof(float))

    def __dealloc__(self):
        release_workspace(&self.work)
        release_pool(&self.pool)
        release(&self.parts)
        release(&self.sums)

    cdef int score(
        self, const DocumentList* documents, Py_ssize_t row, Workspace* work, float* sums
    ) except -1 nogil:
        cdef Py_ssize_t i, stride = self.weights.shape[1]
        cdef Entries* entries = &work.entries
        cdef Analysis* analysis
        cdef const float* weights
        cdef float dot
        memcpy(sums, &self.bias[0], stride * sizeof(float))
        for i in range(len(self.starts)):
            analysis, entries.count = (<Analysis**>self.parts.data)[i], 0
            if analysis.width == 0:
                continue
            weights = &self.weights[0, 0] + self.starts[i] * stride
            if stride == 1 and is_plain_tfidf(&analysis.tfidf):
                count_terms(analysis, documents, row, work)
                dot = tfidf_dot(
                    &analysis.tfidf, <int32_t*>entries.indices.data, <uint32_t*>entries.values.data,
                    entries.count, work.counter.unknown, weights,
                )
                if fabsf(dot) <= FLT_MAX:
                    sums[0] += dot
                    continue
                entries.count = 0
            add_row(analysis, documents, row, work)
            add_scores(
                weights, stride, <int32_t*>entries.indices.data, <float*>entries.values.data, entries.count,
                sums,
            )
        return 0

    def add_scores(self, documents, Py_ssize_t start, Py_ssize_t stop, float[:, ::1] scores not None):
        """Add the bias and these documents' scores to their rows of `scores`."""
        cdef const DocumentList* batch = documents_of(documents, start, stop)
        cdef Workspace work
        cdef Buffer buffer = Buffer(NULL, 0)
        cdef Py_ssize_t row, k
        cdef float* sums
        if len(scores) < stop or scores.shape[1] != self.outputs:
            raise ValueError("scores has the wrong shape")
        memset(&work, 0, sizeof(work))
        borrow_counter(&work.counter, &self.pool)
        try:
            with nogil:
                sums = <float*>reserve(&buffer, len(self.bias) * sizeof(float))
                for row in range(start, stop):
                    self.score(batch, row, &work, sums)
                    for k in range(self.outputs):
                        scores[row, k] += sums[k]
        finally:
            return_counter(&work.counter, &self.pool)
            release_workspace(&work)
            release(&buffer)

    cdef float* score_short(self, text) except? NULL:
        """The scores of a short string, or NULL for anything else and for sums that overflow."""
        cdef TextView view
        cdef DocumentList single
        cdef float* sums = <float*>self.sums.data
        cdef bint finite = True
        cdef Py_ssize_t k
        if not isinstance(text, str):
            return NULL
        view_text(text, &view)
        if view.length > SHORT_TEXT:
            return NULL
        single.texts = &view
        self.score(&single, 0, &self.work, sums)
        for k in range(self.outputs):
            finite &= fabsf(sums[k]) <= FLT_MAX
        return sums if finite else NULL

    def scores_of_one(self, text):
        """Scores [1, outputs] for one short string, or None."""
        result = empty((1, self.outputs), FLOAT32)
        cdef void* target = data_of(result, 4)
        if self.score_short(text) == NULL:
            return None
        memcpy(target, self.sums.data, self.outputs * sizeof(float))
        return result

    def set_calibration(
        self, const double[::1] scales not None, const double[::1] shifts not None, bint multilabel
    ):
        self.link = link_of(scales, shifts, self.outputs, multilabel)
        self.calibration, self.shape = (scales, shifts), (1, self.link.width)

    def probabilities_of_one(self, texts):
        """[1, classes] for a list of one short string, once there is a calibration; or None."""
        if self.calibration is None or type(texts) is not list or len(<list>texts) != 1:
            return None
        text, result = (<list>texts)[0], empty(self.shape)
        cdef double* target = <double*>data_of(result, 8)
        if self.score_short(text) == NULL:
            return None
        write_probabilities(&self.link, <float*>self.sums.data, target)
        return result

    def best(self, text):
        """The number of the best class for one short string, or -1."""
        cdef const float* sums = self.score_short(text)
        cdef Py_ssize_t k, best = 0
        if sums == NULL:
            return -1
        cdef float top = sums[0]
        for k in range(1, self.outputs):
            if sums[k] > top:
                best, top = k, sums[k]
        return best if self.outputs > 1 else <int>(top > 0)
