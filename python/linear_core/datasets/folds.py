"""Stratified folds, for cross-validation, tuning and calibration."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core.base.records import record
from linear_core.datasets.copies import Copies, merged_copies
from linear_core.runtime.arrays import Ids
from linear_core.validation.labels import Doubles, Labels

N_FOLDS = 5


@record
class HeldRows:
    """The rows that are `held` out of training. Of copies one is `scored`, with their mean weight."""

    held: NDArray[np.bool_]
    scored: NDArray[np.intp]
    weights: Doubles


def stratified_folds(labels: Labels, copies: Copies, n_folds: int, seed: int) -> Ids:
    """Each row's fold, with every class spread evenly and copies together. Some folds may stay empty.

    Groups are shuffled by their hashes, so the folds do not depend on the order of the rows.
    """
    sizes = np.bincount(copies.groups, minlength=len(labels))
    firsts = np.flatnonzero(sizes)
    salt, factor = np.random.default_rng(seed).integers(2**64, size=2, dtype=np.uint64)
    shuffled = (copies.keys[firsts] ^ salt) * (factor | np.uint64(1))
    order = firsts[np.lexsort((shuffled, -sizes[firsts], _group_strata(labels, copies)[firsts]))]
    folds = np.empty(len(labels), np.int32)
    folds[order] = np.arange(len(order)) % n_folds
    return folds[copies.groups]


def held_out_rows(
    labels: Labels, copies: Copies, weights: Doubles, n_folds: int, enough: float, seed: int
) -> list[HeldRows]:
    """One fold after another, until `enough` rows are scored. Rows of weight 0 are not."""
    numbers = stratified_folds(labels, copies, n_folds, seed)
    firsts, _, merged = merged_copies(copies.groups, labels, weights)
    means = np.zeros(len(labels))
    means[firsts] = merged
    if not labels.multilabel:
        # A class's only row would be scored by a model that does not know the class.
        means *= np.bincount(labels.ids, means > 0)[labels.ids] > 1
    eligible = np.bincount(copies.groups, means)[copies.groups] > 0
    folds = []
    for number in range(n_folds):
        held = (numbers == number) & eligible
        if enough > 0 and held.any() and weights[~held].any():
            scored = np.flatnonzero(held & (means > 0))
            folds.append(HeldRows(held, scored, means[scored]))
            enough -= len(scored)
    return folds


def grouped_folds(labels: Labels, groups: Iterable[Hashable], n_folds: int, seed: int) -> Ids:
    """For the caller's own groups, which may mix classes.

    Largest first, each goes to the fold that has the smallest share of the group's classes.
    """
    numbers: dict[Hashable, int] = {}
    members = np.array([numbers.setdefault(group, len(numbers)) for group in groups], np.int32)
    if len(members) != len(labels):
        raise ValueError(f"there are {len(labels):,} labels and {len(members):,} groups: give one for each")
    strata = labels.strata()
    sizes, totals = np.bincount(members), np.bincount(strata)
    by_group = np.split(strata[np.argsort(members, kind="stable")], np.cumsum(sizes)[:-1])
    held, filled = np.zeros((len(totals), n_folds)), np.zeros(n_folds)
    folds = np.empty(len(sizes), np.int32)
    order = np.random.default_rng(seed).permutation(len(sizes))
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        classes = by_group[group]
        folds[group] = fold = np.lexsort((filled, (1 / totals[classes]) @ held[classes]))[0]
        np.add.at(held[:, fold], classes, 1)
        filled[fold] += len(classes)
    return folds[members]


def _group_strata(labels: Labels, copies: Copies) -> NDArray[Any]:
    """A group whose rows differ in label takes the least, so that their order does not matter."""
    strata = labels.strata().copy()
    np.minimum.at(strata, copies.groups, labels.strata())
    return strata
