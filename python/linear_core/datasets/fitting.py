"""Fit any of the matrix models on blocks."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from linear_core.datasets.blocks import Block, Blocks, Part
from linear_core.datasets.census import Census
from linear_core.datasets.hold_out import HoldOut
from linear_core.errors import ConvergenceWarning, warn
from linear_core.estimator.base import unfitted_copy
from linear_core.models import nbsvm
from linear_core.models.base import Batch, Classifier, Learned
from linear_core.models.calibration import Calibration, fit_calibration
from linear_core.models.counts import Counts
from linear_core.models.naive_bayes import NaiveBayes
from linear_core.models.perceptron import Perceptron
from linear_core.models.regularised import Regularised
from linear_core.runtime.arrays import Floats
from linear_core.runtime.threads import unwatched
from linear_core.solvers.problem import Problem
from linear_core.solvers.weights import Weights
from linear_core.validation.matrices import CheckedRows

_CELLS_PER_ENTRY = 16  # so a joined block takes about an eighth of the room of the weights

_MERGED: dict[str, Any] = {"converged_": all, "n_iter_": max, "objective_": sum}  # over NBSVM's outputs


@dataclass(frozen=True)
class Training:
    blocks: Blocks[Block]
    census: Census
    width: int
    hold_out: HoldOut | None  # None where nothing is tuned or calibrated

    def fit(self, model: Classifier) -> Classifier:
        calibration = None
        if model.calibrate:
            calibration = self.calibration(model, self.held_out(self.train(model, hold_out=True).form))
        return self.adopt(model, self.train(model, hold_out=False), calibration)

    def adopt(self, model: Classifier, learned: Learned, calibration: Calibration | None) -> Classifier:
        if learned.shortfall:
            warn(learned.shortfall, ConvergenceWarning)
        return model._adopt(learned, self.census.labels, calibration)

    def mapped(self, change: Callable[[CheckedRows], CheckedRows]) -> "Training":
        return dataclasses.replace(self, blocks=self.blocks.mapped(partial(_with_rows, change)))

    def train(self, model: Classifier, hold_out: bool) -> Learned:
        model = unfitted_copy(model).set_params(class_weight=self.census.class_weight(model.class_weight))
        if isinstance(model, NaiveBayes):
            return self._finished(model, self.counts(hold_out).to_keep())
        if isinstance(model, nbsvm.NBSVM):
            return self._train_nbsvm(model, hold_out)
        if isinstance(model, Regularised):
            return self.blocks.mapped(partial(_problem, model, hold_out)).solve(model)
        assert isinstance(model, Perceptron)
        learned = Learned(Weights.zeros(self.width, self.census.labels.n_outputs))
        for _ in range(model.max_epochs):
            learned = self.blocks.folded(
                lambda before, block: model._train_further(block.batch(hold_out), before), learned
            )
        return learned

    def counts(self, hold_out: bool) -> Counts:
        counts: Counts = self.blocks.total(partial(_count, hold_out))[0]
        return counts

    def held_out(self, form: Weights) -> Floats:
        """The scores of the held-out rows, in the same order at every call."""
        return np.concatenate(self.blocks.mapped(partial(_score_held, form)).gathered())

    def calibration(self, model: Classifier, scores: Floats) -> Calibration:
        assert self.hold_out is not None
        labels = self.hold_out.labels
        targets = labels.targets(self.hold_out.weights, self.census.class_weight(model.class_weight))
        return fit_calibration(scores, targets, labels.multilabel)

    def _train_nbsvm(self, model: nbsvm.NBSVM, hold_out: bool) -> Learned:
        labels, counts = self.census.labels, self.counts(hold_out)
        pair, svms = counts.against_rest(labels.multilabel), Weights.zeros(self.width, labels.n_outputs)
        shortfall = None
        reports = []
        for k in range(labels.n_outputs):
            ratio = nbsvm.log_count_ratio(pair(k), model.alpha)
            svm = self.blocks.mapped(partial(_scaled_problem, model, hold_out, ratio, k)).solve(model)
            svms.coef[:, k], svms.bias[k] = svm.form.coef[:, 0], svm.form.bias[0]
            shortfall = shortfall or svm.shortfall
            reports.append(svm.report)
        report = {name: _MERGED[name](each[name] for each in reports) for name in svm.report}
        finished = self._finished(model, nbsvm._progress(counts, svms, svm.progress))
        return dataclasses.replace(finished, report=report, shortfall=shortfall)

    def _finished(self, model: Classifier, progress: dict[str, Any]) -> Learned:
        """The model's own step from counts to weights, which it takes even after a weightless batch."""
        labels = self.census.labels
        nothing = np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros(len(labels) + 1, np.int64)
        rows = CheckedRows(*nothing, len(labels), self.width, np.zeros(len(labels), np.float32), False)
        before = Learned(Weights.zeros(self.width, labels.n_outputs), progress)
        return model._train_further(Batch(rows, labels, np.zeros(len(labels))), before)


def check_classes(model: Classifier, census: Census) -> None:
    """The model's own checks, on one row for each class."""
    if not len(census.labels):
        raise ValueError("y has no label at all: give some rows a label")
    model._check_classes(model._batch(np.ones((len(census.labels), 1)), census.labels, None, unwatched))


def block_for(model: Classifier, census: Census, hold_out: HoldOut | None, part: Part, matrix: Any) -> Block:
    rows = model._batch(matrix, part.labels, None, unwatched).rows
    nothing = np.zeros(rows.n_rows, bool), np.zeros(0, np.intp)
    return Block(rows, census.numbered(part.labels), *(hold_out.rows_of(part) if hold_out else nothing))


def _with_rows(change: Callable[[CheckedRows], CheckedRows], block: Block) -> Block:
    return dataclasses.replace(block, rows=change(block.rows))


def _problem(model: Regularised, hold_out: bool, block: Block) -> Problem:
    return model._problem(block.batch(hold_out))


def _scaled_problem(model: Regularised, hold_out: bool, ratio: Floats, output: int, block: Block) -> Problem:
    whole = _problem(model, hold_out, block)
    return dataclasses.replace(whole, rows=whole.rows.scaled(ratio), targets=whole.targets.column(output))


def _count(hold_out: bool, blocks: Iterable[Block]) -> tuple[Counts]:
    batches = (block.batch(hold_out) for block in _enlarged(blocks))
    counts = Counts.of(next(batches))
    for batch in batches:
        counts = counts.including(batch)
    return (counts,)


def _enlarged(blocks: Iterable[Block]) -> Iterator[Block]:
    """Sparse blocks are joined until they are worth the sweep of classes by features that counting takes."""
    waiting: list[Block] = []
    size = 0
    for block in blocks:
        if block.rows.indptr is None:
            yield block
            continue
        waiting.append(block)
        size += len(block.rows.data) + block.rows.n_rows
        if size * _CELLS_PER_ENTRY >= len(block.labels.classes) * block.rows.n_columns:
            yield Block.joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield Block.joined(waiting)


def _score_held(form: Weights, block: Block) -> Floats:
    return form.scores(block.rows, 1, block.scored)
