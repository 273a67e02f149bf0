"""The passes of the online trainers over a corpus: their schedule, threads, penalties and early stopping."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linear_core._core import chain, chain_weights
from linear_core.base.records import record
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, Offsets, aligned_zeros
from linear_core.runtime.progress import progress_bar
from linear_core.runtime.threads import cut, side_by_side
from linear_core.taggers.corpus import Corpus
from linear_core.taggers.form import ChainForm
from linear_core.taggers.tag_set import TagSet
from linear_core.validation.lattice_sizes import steps_in_a_slice

_TOKEN_WORK = 1000  # scoring and updating a token's features, in cells of the lattice
_PATIENCE = 3
_MISSED_SPAN_COST = 1.0
_UNSEEN_COUNT = 2.0
_LEAST_FOR_A_REPLICA = 20_000  # tokens
_FLOATS_IN_A_SLICE = 1 << 20


@record
class Recipe:
    """`margin` is by how much training asks the gold tag to beat the others."""

    method: "chain.Method"
    rate: float
    margin: float
    epochs: int  # on a large corpus


@record
class Run:
    """The checked options of one call. `judge` scores a model on development data."""

    epochs: int
    decays: bool
    l1: float
    l2: float
    threads: int
    seed: int
    progress: bool
    judge: Callable[[ChainForm], float] | None = None


class Trace(NamedTuple):
    """What training keeps beside the weights, so that it can go on where it stopped."""

    tokens: int = 0  # seen so far, over all passes of partial_fit but once in fit
    curvature: Floats | None = None  # AdaGrad's sum of squared gradients, for each row
    latest: Floats | None = None  # the perceptron's own weights, of which the model is the average
    clock: float = 0.0  # the number of steps in that average
    rounded: bool = False  # whether the weights have been rounded to a byte since


def train(
    form: ChainForm, trace: Trace, corpus: Corpus, recipe: Recipe, run: Run
) -> tuple[ChainForm, Trace, int]:
    """Go on from `form` and `trace`, whose arrays are used up. Returns both anew, and the passes made."""
    scales = _Scales(form, corpus)
    state = (_Averaging if recipe.method == chain.Method.PERCEPTRON else _Adaptive)(
        form, trace, corpus, recipe, run
    )
    state.touch_pages()
    scales.into_training(state.arrays)
    generator = np.random.default_rng([run.seed, trace.tokens])
    best, best_score, best_epoch = None, -math.inf, 0
    with progress_bar(run.progress, "training", run.epochs, "epochs") as advance:
        for epoch in range(1, run.epochs + 1):
            state.run_epoch(generator, 1 - (epoch - 1) / run.epochs if run.decays else 1)
            advance(1)
            if run.judge is None:
                continue
            candidate = replace(form, weights=scales.out_of_training(state.snapshot()))
            if (score := run.judge(candidate)) >= best_score:
                best, best_score, best_epoch = candidate, score, epoch
            elif epoch - best_epoch >= _PATIENCE:
                break
    weights, trace = state.finish()
    if trace.latest is not None:
        scales.out_of_training(trace.latest)
    form = best or replace(form, weights=scales.out_of_training(weights))
    return form, trace._replace(tokens=trace.tokens + len(corpus.gold)), epoch


def _costs(tag_set: TagSet, recipe: Recipe) -> Floats:
    """[gold, tag]. Missing a span costs extra, or the common O would win every doubtful case."""
    n_tags = len(tag_set)
    costs = np.full((n_tags, tag_set.stride), -np.inf, np.float32)
    costs[:, :n_tags] = recipe.margin
    if tag_set.scheme is not None and "O" in tag_set.numbers:
        costs[:, tag_set.numbers["O"]] += _MISSED_SPAN_COST
    np.fill_diagonal(costs, 0)
    return costs


def _dropout(counts: Offsets, epochs: int) -> NDArray[np.uint8]:
    """Hide rare features often, as new text will, so that the common ones learn to manage without them.

    In a single pass a feature has no weight when first met, and hiding it would only lose the example.
    """
    strength = min(_UNSEEN_COUNT, (epochs - 1) / 3)
    hidden = strength / (strength + np.arange(1, 1025))
    # One spare entry, so that the array has an address even without features.
    chances: NDArray[np.uint8] = (256 * hidden).astype(np.uint8).take(np.append(counts, [1]) - 1, mode="clip")
    return chances


class _Scales:
    """Training sees each feature divided by its largest value above 1, so that one rate suits them all."""

    def __init__(self, form: ChainForm, corpus: Corpus) -> None:
        found = []
        for rows, count in ((corpus.states, len(form.states)), (corpus.edges, len(form.edges))):
            largest = np.ones(count, np.float32)
            if rows is not None and rows.values is not None:
                large = np.flatnonzero(np.abs(rows.values) > 1)
                np.maximum.at(largest, rows.features[large], np.abs(rows.values[large]))
                rows.values[:] /= largest[rows.features]
            found.append(largest)
        n_tags = len(form.tag_set)
        factors = np.concatenate([found[0], np.ones(n_tags + 2, np.float32), found[1].repeat(n_tags + 1)])
        self._rows = np.flatnonzero(factors > 1)
        self._factors = factors[self._rows, None]

    def into_training(self, arrays: list[Floats]) -> None:
        for weights in arrays:
            if np.any(np.abs(weights[self._rows]) > 1e30 / self._factors):
                raise ValueError("a feature's value is too large for its weights so far: scale it down")
            weights[self._rows] *= self._factors

    def out_of_training(self, weights: Floats) -> Floats:
        weights[self._rows] /= self._factors
        return weights


class _State:
    arrays: list[Floats]  # all that are in units of weights

    def __init__(self, form: ChainForm, trace: Trace, corpus: Corpus, recipe: Recipe, run: Run) -> None:
        self.form, self.trace, self.corpus, self.recipe, self.run = form, trace, corpus, recipe, run
        self.lengths = np.diff(corpus.offsets)
        edge_work = 0 if corpus.edges is None else 20 * len(form.tag_set) ** 2
        self.slice_tokens = steps_in_a_slice(len(form.tag_set), _TOKEN_WORK + edge_work)

    def learner(self, weights: Floats, curvature: Floats | None, lag: Floats | None) -> "chain.Learner":
        form, recipe = self.form, self.recipe
        if self.corpus.edges is not None:
            tables = 3 * int(self.lengths.max()) * self.run.threads
            what = f"training tag[-1] or B templates with {len(form.tag_set):,} tags"
            memory.require(tables * form.transitions.nbytes, what, "leave them out, or use fewer tags")
        return chain.Learner(
            recipe.method,
            self.corpus,
            weights,
            curvature,
            lag,
            form.tag_set.mask(),
            len(form.states),
            form.trainable.has_transitions,
            _costs(form.tag_set, recipe),
            _dropout(self.corpus.counts, self.run.epochs),
        )

    def slices(self, generator: np.random.Generator, size: float) -> list[tuple[Offsets, int]]:
        """The pieces in a new order, in runs of about `size` tokens, each with a seed."""
        order = generator.permutation(len(self.lengths))
        runs = cut(np.append(0, np.cumsum(self.lengths[order])), size)
        return [(order[start:stop], int(generator.integers(1 << 62))) for start, stop in runs]

    def spare(self) -> Floats:
        shape = self.form.weights.shape
        memory.require(4 * math.prod(shape), "training this tagger", "lower max_features or n_jobs")
        return aligned_zeros(shape, np.float32)

    def row_runs(self) -> list[slice]:
        step = _FLOATS_IN_A_SLICE // self.form.tag_set.stride
        return [slice(start, start + step) for start in range(0, len(self.form.weights), step)]

    def touch_pages(self) -> None:
        """Else the first slice would wait for all new memory at once, deaf to Ctrl-C."""
        for weights, rows in itertools.product(self.arrays, self.row_runs()):
            weights[rows][:: max(1024 // self.form.tag_set.stride, 1), 0] += 0

    def copy_of(self, weights: Floats) -> Floats:
        copy = self.spare()
        for rows in self.row_runs():
            copy[rows] = weights[rows]
        return copy


class _Adaptive(_State):
    """AdaGrad. Each thread trains its own replica on a fixed shard; replicas are merged in a fixed order."""

    def __init__(self, form: ChainForm, trace: Trace, corpus: Corpus, recipe: Recipe, run: Run) -> None:
        super().__init__(form, trace, corpus, recipe, run)
        assert trace.curvature is not None
        count = max(
            min(run.threads, chain_weights.Limit.MOST_REPLICAS, len(corpus.gold) // _LEAST_FOR_A_REPLICA), 1
        )
        self.merged = trace.curvature
        self.arrays = [form.weights, *(self.copy_of(form.weights) for _ in range(count - 1))]
        self.curvatures = [self.merged.copy() for _ in range(count)]
        self.learners = [self.learner(*pair, None) for pair in zip(self.arrays, self.curvatures, strict=True)]

    def run_epoch(self, generator: np.random.Generator, pace: float) -> None:
        rate, count, tokens = self.recipe.rate * pace, len(self.learners), len(self.corpus.gold)
        rounds = math.ceil(tokens / count / self.slice_tokens)
        slices = self.slices(generator, tokens / (count * rounds) + 1)

        def learn(replica: int) -> Iterator[int]:
            for pieces, seed in slices[replica::count]:
                self.learners[replica].learn(pieces, rate, seed)
                yield len(pieces)

        side_by_side([learn(replica) for replica in range(count)])
        # The penalty belongs to all the data, so a batch pays its share.
        step, runs = rate * tokens / (self.trace.tokens + tokens), iter(self.row_runs())
        side_by_side([(self._settle(rows, step) for rows in runs) for _ in range(count)])

    def _settle(self, rows: slice, step: float) -> int:
        replicas, curvatures = (
            [array[rows] for array in self.arrays],
            [array[rows] for array in self.curvatures],
        )
        chain_weights.settle(replicas, curvatures, self.merged[rows], step * self.run.l2, step * self.run.l1)
        return len(replicas[0])

    def snapshot(self) -> Floats:
        return self.copy_of(self.arrays[0])

    def finish(self) -> tuple[Floats, Trace]:
        return self.arrays[0], self.trace._replace(curvature=self.curvatures[0])


class _Averaging(_State):
    """The averaged perceptron. Its average is `latest - lag / clock`."""

    def __init__(self, form: ChainForm, trace: Trace, corpus: Corpus, recipe: Recipe, run: Run) -> None:
        super().__init__(form, trace, corpus, recipe, run)
        if trace.latest is None:
            self.latest, self.lag = form.weights, self.spare()
        else:
            self.latest, self.lag = trace.latest, form.weights
            self.lag -= self.latest
            self.lag *= -trace.clock
        self.arrays = [self.latest, self.lag]
        self.worker = self.learner(self.latest, None, self.lag)
        self.worker.clock = trace.clock

    def run_epoch(self, generator: np.random.Generator, pace: float) -> None:
        for pieces, seed in self.slices(generator, self.slice_tokens):
            self.worker.learn(pieces, self.recipe.rate, seed)

    def snapshot(self) -> Floats:
        return self._average(self.copy_of(self.lag))

    def finish(self) -> tuple[Floats, Trace]:
        return self._average(self.lag), self.trace._replace(latest=self.latest, clock=self.worker.clock)

    def _average(self, lag: Floats) -> Floats:
        for rows in self.row_runs():
            lag[rows] *= -1 / self.worker.clock
            lag[rows] += self.latest[rows]
        return lag
