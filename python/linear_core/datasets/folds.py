"""Stratified folds for cross-validation."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from linear_core.base.options import seed_of, whole_number
from linear_core.runtime.arrays import Ids
from linear_core.validation.labels import Labels, encode_labels


def stratified_folds(
    y: Any, n_folds: int, random_state: int = 0, groups: Iterable[Hashable] | None = None
) -> Ids:
    """Each row's fold, from 0 to `n_folds` - 1, with every class spread evenly and every group in one fold.

    A row with several labels counts as its rarest. With fewer rows or groups than folds, some stay empty.
    """
    n_folds = whole_number("n_folds", n_folds, 2)
    strata = _strata(encode_labels(y))
    random = np.random.default_rng(seed_of(random_state))
    if groups is not None:
        numbers: dict[Hashable, int] = {}
        members = np.array([numbers.setdefault(group, len(numbers)) for group in groups], np.int32)
        if len(members) != len(strata):
            raise ValueError(
                f"there are {len(strata):,} labels and {len(members):,} groups: give one for each"
            )
        return _deal_groups(strata, members, n_folds, random)
    order = random.permutation(len(strata))
    folds = np.empty(len(strata), np.int32)
    folds[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(strata)) % n_folds
    return folds


def _strata(labels: Labels) -> Ids:
    if not labels.multilabel:
        return labels.ids
    rarity = np.argsort(np.argsort(np.bincount(labels.ids), kind="stable")).astype(np.int32)
    strata = np.full(len(labels), len(rarity), np.int32)
    np.minimum.at(strata, np.repeat(np.arange(len(labels)), np.diff(labels.starts)), rarity[labels.ids])
    return strata


def _deal_groups(strata: Ids, members: Ids, n_folds: int, random: "np.random.Generator") -> Ids:
    """Largest first, give each group to the fold that has the smallest share of the group's classes."""
    sizes, totals = np.bincount(members), np.bincount(strata)
    by_group = np.split(strata[np.argsort(members, kind="stable")], np.cumsum(sizes)[:-1])
    held, filled = np.zeros((len(totals), n_folds)), np.zeros(n_folds)
    folds = np.empty(len(sizes), np.int32)
    order = random.permutation(len(sizes))
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        classes = by_group[group]
        folds[group] = fold = np.lexsort((filled, (1 / totals[classes]) @ held[classes]))[0]
        np.add.at(held[:, fold], classes, 1)
        filled[fold] += len(classes)
    return folds[members]
