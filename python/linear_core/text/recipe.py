"""The default model: an SVM with a share of Naive Bayes, tuned and calibrated on held-out training rows."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from linear_core import memory
from linear_core._core import ngrams
from linear_core.arrays import Floats, stride_for
from linear_core.folds import stratified_folds
from linear_core.labels import Doubles, Labels
from linear_core.matrices import CheckedRows
from linear_core.models.dual import solve_dual
from linear_core.models.exact import solve_exactly
from linear_core.models.form import LinearForm
from linear_core.models.problem import Problem, Stopping
from linear_core.models.regularised import LinearSVM
from linear_core.models.relay import unwatched
from linear_core.progress import progress_bar
from linear_core.text.class_statistics import add_naive_bayes, relevance
from linear_core.threads import map_in_order

_FOLDS = 5
_ENOUGH_HELD_OUT = 2000  # rows, after which no more folds are trained
_LARGEST_FOLD = 10_000
_ENOUGH_LABELLED = 20_000  # the same for several labels a row, since each needs its own threshold
_BAYES_SHARES = (0.0, 0.3, 1.0)  # the spread of its scores over that of the SVM's
_MANY_OUTPUTS = 128  # past this a fit is so dear that C is not tuned, and fewer rows are held out
_TOLERANCE = 0.01  # of the objective: the rest changes hardly any answer
_WELL_CONDITIONED = 30  # C times a row's squared length, up to which dual descent needs few passes
_SOFTNESS = 0.1  # of the margins' spread


@dataclass(frozen=True)
class Reweighting:
    """For our own n-grams: values are multiplied by `factors` and by the square root of their relevance."""

    factors: Floats
    min_df: int


@dataclass(frozen=True)
class Tuned:
    model: LinearSVM
    factors: Floats | None
    choices: dict[str, Any]


class Recipe:
    """`model` carries the options that are not tuned."""

    def __init__(
        self,
        model: LinearSVM,
        rows: CheckedRows,
        labels: Labels,
        weights: Doubles,
        reweighting: Reweighting | None,
    ) -> None:
        self._model, self._rows, self._labels, self._reweighting = model, rows, labels, reweighting
        self._weights = weights / weights[weights > 0].mean() if weights.any() else weights
        self._targets = labels.targets(self._weights, model.class_weight)
        self._values = np.empty_like(rows.values) if reweighting else None
        self._length = float(np.sqrt(rows.squared_norms.mean(dtype=np.float64))) or 1.0
        self._blends = not (labels.multilabel or rows.has_negative)

    def run(self) -> Tuned:
        labels, model = self._labels, self._model
        model._check_options()
        model._check_classes(model._batch(self._rows, labels, self._weights, unwatched))
        what = f"training {len(labels.classes):,} classes on {len(labels):,} texts"
        size = 4 * stride_for(labels.n_outputs) * (3 * len(labels) + self._rows.n_columns)
        memory.require(size, what, "use fewer classes, or train with fit_stream")
        costs, folds = self._costs(), self._held_out_folds()
        with progress_bar(model.progress, "tuning", len(folds) * len(costs), "fits") as advance:
            held, svm, bayes = self._cross_validate(folds, costs, advance)
        cost, share, multiplier = self._choose(held, svm, bayes)

        rows, factors = self._reweighted(self._weights, final=True)
        model.set_params(C=cost, tol=_TOLERANCE).fit(rows, labels, self._weights)
        if multiplier:
            add_naive_bayes(model.form_, multiplier, rows, self._length, labels, self._weights)
        choices: dict[str, Any] = {"C": cost, "naive_bayes_share": share, "held_out_rows": len(held)}
        scores = (
            svm[cost] + np.float32(multiplier) * bayes
            if len(held)
            else np.zeros((0, labels.n_outputs), np.float32)
        )
        model.calibrate_on(scores, _chosen(labels, held).targets(self._weights[held], model.class_weight))
        return Tuned(model, factors, choices)

    def _costs(self) -> list[float]:
        """Rising values of C. Rows of length 1 do well near 1, and a row of length L acts as C · L² would."""
        labels = self._labels
        usual = 1.0 if labels.n_outputs == 1 or labels.multilabel else 1.5
        if (labels.multilabel or labels.n_outputs > _MANY_OUTPUTS) and 0.9 < self._length < 1.1:
            return [usual]
        low, high = usual / 3 * min(self._length**-2, 1), usual * 3 * max(self._length**-2, 1)
        count = min(round(np.log(high / low) / np.log(3)) + 1, 7)
        return [float(f"{cost:.2g}") for cost in np.geomspace(low, high, count).clip(1e-12, 1e6)]

    def _held_out_folds(self) -> list[Any]:
        count, labels = self._rows.n_rows, self._labels
        numbers = stratified_folds(labels, max(_FOLDS, count // _LARGEST_FOLD), self._model._seed())
        counted = self._targets.costs > 0
        if not labels.multilabel:
            # A class's only row would be scored by a model that does not know the class.
            counted &= np.bincount(labels.ids[counted], minlength=len(labels.classes))[labels.ids] > 1
        folds: list[Any] = []
        wanted = _ENOUGH_HELD_OUT // (4 if labels.n_outputs > _MANY_OUTPUTS else 1)
        wanted = _ENOUGH_LABELLED if labels.multilabel else wanted
        for fold in range(numbers.max() + 1):
            held = (numbers == fold) & counted
            if wanted > 0 and held.any() and self._targets.costs[~held].any():
                folds.append(held)
                wanted -= held.sum()
        return folds

    def _cross_validate(
        self, folds: list[Any], costs: list[float], advance: Callable[[int], object]
    ) -> tuple[Any, dict[float, Floats], Floats]:
        """The held-out rows, their scores under the SVM at each C, and those under Naive Bayes."""
        model, n_outputs = self._model, self._labels.n_outputs
        empty = np.zeros((0, n_outputs), np.float32)
        svm: defaultdict[float, list[Floats]] = defaultdict(lambda: [empty])
        bayes = [empty]
        for held in folds:
            rows, duals = self._reweighted(self._weights * ~held)[0], None
            for cost in dict.fromkeys(costs):
                targets = dataclasses.replace(self._targets, costs=cost * self._targets.costs * ~held)
                scores, duals = self._solve(Problem(rows, targets), held, duals)
                svm[cost].append(scores)
                advance(1)
            bayes.append(np.zeros_like(scores))
            if self._blends:
                form = LinearForm.zeros(rows.n_columns, n_outputs)
                add_naive_bayes(form, 1, rows, self._length, self._labels, self._weights * ~held)
                bayes[-1] = form.scores(rows, model.n_jobs, held)
                del form
        order = np.concatenate([np.zeros(0, np.intp), *map(np.flatnonzero, folds)])
        return order, {cost: np.concatenate(svm[cost]) for cost in costs}, np.concatenate(bayes)

    def _solve(self, problem: Problem, held: Any, duals: Floats | None) -> tuple[Floats, Floats | None]:
        """Roughly, since only the held-out scores are wanted."""
        model = self._model
        if problem.targets.costs.mean() * self._length**2 > _WELL_CONDITIONED:
            stopping = Stopping(_TOLERANCE, seed=model._seed())
            form = solve_exactly(problem, stopping, model.n_jobs, unwatched).form
            return form.scores(problem.rows, model.n_jobs, held), None
        stopping = Stopping(tol=0.05, max_passes=30, seed=model._seed(), certify=False)
        solution = solve_dual(problem, stopping, duals, model.n_jobs)[0]
        assert solution.held_out_scores is not None
        return solution.held_out_scores[held], solution.duals

    def _choose(self, held: Any, svm: dict[float, Floats], bayes: Floats) -> tuple[float, float, float]:
        """C, the share of Naive Bayes, and the multiplier of its weights that gives that share."""
        costs = list(svm)
        usual = costs[len(costs) // 2], _BAYES_SHARES[1] if self._reweighting and self._blends else 0.0
        if not len(held):
            return usual[0], 0.0, 0.0
        truth = _chosen(self._labels, held).targets().indicator()
        weights = self._targets.costs[held] / self._targets.costs[held].sum()
        hits, multipliers, bayes_spread = {}, {}, _spread(bayes)
        for cost, scores in svm.items():
            unit = _spread(scores) / bayes_spread if bayes_spread else 0.0
            for share in _BAYES_SHARES if self._blends else (0.0,):
                multipliers[cost, share] = share * unit
                hits[cost, share] = _soft_hits(scores + np.float32(share * unit) * bayes, truth, self._labels)

        def sure_gain(choice: tuple[float, float]) -> float:
            """Over the usual choice, less one standard error."""
            gains = hits[choice] - hits[usual]
            mean = weights @ gains
            return float(mean - np.linalg.norm(weights * (gains - mean)))

        best = max([usual, *hits], key=sure_gain) if len(held) >= 100 else usual
        return *best, multipliers[best]

    def _reweighted(self, weights: Doubles, final: bool = False) -> tuple[CheckedRows, Floats | None]:
        """The rows as a model trained with these weights sees them, and the columns' factors."""
        rows, values = self._rows, self._values
        if self._reweighting is None or values is None:
            return rows, None
        factors = self._reweighting.factors
        if not self._labels.multilabel:
            values.fill(1)
            counted = (weights > 0).astype(np.float64)
            evidence, frequency = relevance(dataclasses.replace(rows, values=values), self._labels, counted)
            # No factor is 0 for good: a later `partial_fit` may find a use for the column.
            factors = factors * np.sqrt(np.maximum(evidence, 1e-3))
            if not final:
                factors *= frequency > self._reweighting.min_df - 0.5
        starts = rows.starts
        assert starts is not None
        norms = np.empty(rows.n_rows, np.float32)

        def rescale(run: tuple[int, int]) -> None:
            part = slice(run[0], run[1] + 1)
            ngrams.rescale_rows(rows.values, rows.features, starts[part], factors, values, norms[part])

        list(map_in_order(rescale, rows.slices(), self._model.n_jobs))
        return dataclasses.replace(rows, values=values, squared_norms=norms), factors


def _chosen(labels: Labels, rows: Any) -> Labels:
    sizes = np.diff(labels.starts)[rows]
    starts = np.append(0, np.cumsum(sizes))
    entries = np.repeat(labels.starts[rows] - starts[:-1], sizes) + np.arange(starts[-1])
    return dataclasses.replace(labels, ids=labels.ids[entries], starts=starts)


def _spread(scores: Floats) -> float:
    return float(scores.std() if scores.shape[1] == 1 else scores.std(axis=1).mean())


def _soft_hits(scores: Floats, truth: Any, labels: Labels) -> Doubles:
    """Near 1 for a row that is right and near -1 for one that is wrong: accuracy, with less noise."""
    if labels.multilabel or scores.shape[1] == 1:
        margins = np.where(truth, scores, -scores).min(axis=1)
    else:
        margins = scores[truth] - np.where(truth, -np.inf, scores).max(axis=1)
    hits: Doubles = np.tanh(margins.astype(np.float64) / (_SOFTNESS * float(np.abs(margins).mean()) or 1))
    return hits
