"""A dataset on disk or on a cluster. It has one split: a sample of rows is held out, with their copies."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core.base.records import record
from linear_core.datasets.base import Dataset, Split
from linear_core.datasets.blocks import Block, Blocks, RawBlock, errors_in
from linear_core.datasets.census import Census
from linear_core.datasets.copies import Copies, Fingerprints
from linear_core.datasets.folds import N_FOLDS, held_out_rows
from linear_core.validation.labels import ClassWeight, Doubles, Labels, class_factors
from linear_core.validation.matrices import CheckedRows

_HELD_OUT = 5000  # rows
_HELD_OUT_LABELLED = 20_000  # rows, with several labels a row: each label needs its own threshold
_PLENTY = 200_000  # rows, from which the model is not trained again with the held-out ones
_RARE = 5  # rows of a class, below which none of them is held out


@record
class HoldOut:
    """The sampled rows that are held out.

    `prints` and `levels` find their copies in any block. The other fields are for the rows that get a score.
    """

    prints: Fingerprints
    levels: NDArray[np.int8]
    block_numbers: NDArray[np.intp]
    row_numbers: NDArray[np.intp]  # within the block
    labels: Labels
    weights: Doubles
    usual_count: float  # how many times a typical row occurs

    @classmethod
    def among(cls, raw_blocks: Blocks[RawBlock], census: Census, seed: int) -> "HoldOut":
        numbers, rows, each_prints, each_labels = zip(
            *raw_blocks.mapped(partial(_sample, census, seed)).gathered(), strict=True
        )
        prints, labels = Fingerprints.joined(each_prints), Labels.joined(each_labels)
        copies, weights = Copies.among(prints, labels), np.ones(len(labels))
        weights[labels.owners()[census.sizes[labels.ids] < _RARE]] = 0
        held, scored, merged = np.zeros(len(labels), bool), np.zeros(0, np.intp), np.zeros(0)
        for fold in held_out_rows(labels, copies, weights, N_FOLDS, 1, seed):
            held, scored, merged = fold.held, fold.scored, fold.weights
        origins = np.concatenate(numbers)[scored], np.concatenate(rows)[scored]
        sample = prints.take(held), copies.levels[held]
        return cls(*sample, *origins, labels.take(scored), merged, copies.usual_count())

    def rows_of(self, raw: RawBlock) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
        """Which of the block's rows are held out, and those of them that are scored."""
        held, scored = np.zeros(len(raw.labels), bool), self.row_numbers[self.block_numbers == raw.number]
        held[scored] = True
        both = Fingerprints.joined([self.prints, Fingerprints.of(raw.data)])
        for level, firsts in enumerate(both.levels()):
            ours, theirs = np.split(firsts, [len(self.levels)])
            held |= np.isin(theirs, ours[self.levels >= level])
        return held, scored


@record
class OutOfCoreDataset(Dataset):
    census: Census
    hold_out: HoldOut | None

    @classmethod
    def of(
        cls,
        raw_blocks: Blocks[RawBlock],
        census: Census,
        n_features: int,
        rows_of: Callable[[Any], CheckedRows],
        seed: int | None,
        progress: bool,
    ) -> "OutOfCoreDataset":
        """`rows_of` takes a raw block's data. `seed` chooses the held-out rows; with None, none are."""
        hold_out = None if seed is None else HoldOut.among(raw_blocks, census, seed)
        blocks = raw_blocks.mapped(partial(_block, rows_of, census, hold_out)).stored(progress)
        return cls(
            blocks, census.labels, np.ones(len(census.labels)), census.n_rows, n_features, census, hold_out
        )

    def splits(self, n_folds: int, enough: float, class_weight: ClassWeight) -> list[Split]:
        if self.hold_out is None or not len(self.hold_out.labels):
            return []
        return [Split(self.mapped(_without_held_rows), self.hold_out.labels, self.hold_out.weights)]

    def usual_copies(self) -> float:
        return self.hold_out.usual_count if self.hold_out else 1.0

    def class_weight(self, given: ClassWeight) -> ClassWeight:
        """As a dict, since no block can tell from its own rows what "balanced" means."""
        if given is None:
            return None
        factors = class_factors(given, self.labels, self.census.sizes, self.n_rows)
        return dict(zip(self.labels.classes.tolist(), factors.tolist(), strict=True))

    def has_rows_to_spare(self) -> bool:
        return self.n_rows >= _PLENTY


def _block(
    rows_of: Callable[[Any], CheckedRows], census: Census, hold_out: HoldOut | None, raw: RawBlock
) -> Block:
    with errors_in(raw.name):
        rows = rows_of(raw.data)
    held, scored = hold_out.rows_of(raw) if hold_out else (None, None)
    return Block(rows, census.numbered(raw.labels), np.ones(rows.n_rows), held, scored)


def _without_held_rows(block: Block) -> Block:
    return replace(block, weights=np.where(np.asarray(block.held), 0, block.weights))


def _sample(census: Census, seed: int, raw: RawBlock) -> Sequence[Any]:
    size = N_FOLDS * (_HELD_OUT_LABELLED if census.labels.multilabel else _HELD_OUT)
    draws = np.random.default_rng((seed, raw.number)).random(len(raw.labels))
    rows = np.flatnonzero(draws < size / census.n_rows)
    labels = census.numbered(raw.labels).take(rows)
    return np.full(len(rows), raw.number), rows, Fingerprints.of(raw.data).take(rows), labels
