"""Find copies and near-copies among rows, so that no split lets one vouch for another.

Texts are alike at three levels, each of which takes in the one before: the same tokens, whatever their case
and spacing; the same words, whatever their numbers and marks; mostly the same word pairs. Rows of a matrix
are alike if they are equal. A row's group is the widest that does not look like a template.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core._core import documents, fingerprints
from linear_core.base.records import record
from linear_core.runtime.arrays import Aligned, Ids
from linear_core.runtime.threads import cut, map_in_order
from linear_core.validation.labels import Doubles, Labels
from linear_core.validation.matrices import Rows
from linear_core.validation.texts import ArrowTexts

Hashes = NDArray[np.uint64]

_SLICE = 1 << 20  # characters
# A template is a group of at least so many distinct rows that is too much of its class to be held out,
_LEAST_TEMPLATE = 5
_MOST_OF_CLASS = 0.25
# or a group of at least so many in data that have few groups at all.
_LARGE_GROUP = 10
_FEW_GROUPS = 50


@record
class Fingerprints(Aligned):
    """For each row, a hash of each level. For a matrix `wording` is `exact`, and `minhash` has no columns."""

    exact: Hashes
    wording: Hashes
    minhash: NDArray[np.uint16]

    @classmethod
    def of(cls, data: Rows | Sequence[Any], n_jobs: int | None = 1) -> "Fingerprints":
        """An item that is not a text, such as a list of tokens, counts as its `repr`."""
        if isinstance(data, Rows):
            exact = np.zeros(data.n_rows, np.uint64)
            for run in data.slices():
                fingerprints.hash_rows(data.data.view(np.uint32), data.indices, data.indptr, *run, exact)
            return cls(exact, exact, np.zeros((data.n_rows, 0), np.uint16))
        if isinstance(data, ArrowTexts):
            batch = data.documents()
        else:
            batch = documents.Documents.from_strings([x if isinstance(x, str) else repr(x) for x in data])
        exact, wording = np.zeros((2, len(batch)), np.uint64)
        minhash = np.zeros((len(batch), fingerprints.N_BINS), np.uint16)

        def fill(run: tuple[int, int]) -> None:
            fingerprints.hash_texts(batch, *run, exact, wording, minhash)

        list(map_in_order(fill, cut(batch.work, _SLICE), n_jobs))
        return cls(exact, wording, minhash)

    @classmethod
    def joined(cls, parts: Sequence["Fingerprints"]) -> "Fingerprints":
        fields = zip(*((part.exact, part.wording, part.minhash) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def take(self, rows: NDArray[Any]) -> "Fingerprints":
        return Fingerprints(self.exact[rows], self.wording[rows], self.minhash[rows])

    def levels(self) -> list[Ids]:
        """From the narrowest level to the widest, the first row that is like each row."""
        if not self.minhash.shape[1]:
            # Rows of a few categories are equal without being copies, so equality too may be a template.
            return [np.arange(len(self.exact), dtype=np.int32), first_equal(self.exact)]
        worded = first_equal(self.wording)
        similar = worded.copy()
        # Only rows that agree in a whole band of four bins are compared, which keeps the work linear.
        for band in self.minhash.view(np.uint64).T:
            fingerprints.join_similar(self.minhash, first_equal(band, self.exact), similar)
        return [first_equal(self.exact), worded, similar]


@record
class Copies:
    """`groups` has the first row of each row's group, `levels` that group's level, and `keys` its hash."""

    groups: Ids
    levels: NDArray[np.int8]
    keys: Hashes

    @classmethod
    def among(cls, prints: Fingerprints, labels: Labels) -> "Copies":
        groups, *wider = prints.levels()
        n_rows, strata, label_keys = len(groups), labels.strata(), labels.keys()
        distinct, levels = groups == np.arange(n_rows), np.zeros(n_rows, np.int8)
        class_sizes = np.bincount(strata, distinct)[strata]
        for level, firsts in enumerate(wider, 1):
            sizes = np.bincount(firsts, distinct, n_rows)
            # Where the labels differ, what differs in the rows may be what decides them.
            template = np.bincount(firsts, label_keys != label_keys[firsts], n_rows) > 0
            template |= (sizes >= _LEAST_TEMPLATE) & (sizes > _MOST_OF_CLASS * class_sizes)
            template |= (sizes >= _LARGE_GROUP) & (np.count_nonzero(sizes) < _FEW_GROUPS)
            groups = np.where(template[firsts], groups, firsts)
            levels[~template[firsts]] = level
        keys = prints.exact.copy()
        np.minimum.at(keys, groups, prints.exact)
        return cls(groups, levels, keys[groups])

    def usual_count(self, repeats: NDArray[Any] | None = None) -> float:
        """The median size of a group: 3 where every row was given three times."""
        sizes = np.bincount(self.groups, repeats)
        return float(np.median(sizes[sizes > 0]))


def merged_copies(
    keys: NDArray[Any], labels: Labels, weights: Doubles
) -> tuple[NDArray[np.intp], NDArray[Any], Doubles]:
    """For each set of rows with one key and the same labels: its first row, its size and its mean weight.

    Rows of weight 0 count toward neither figure, but a size is at least 1.
    """
    firsts = first_equal(labels.keys() + keys.astype(np.uint64))
    rows = np.flatnonzero(firsts == np.arange(len(firsts)))
    sizes = np.bincount(firsts, weights > 0)[rows].clip(1)
    return rows, sizes, np.bincount(firsts, weights)[rows] / sizes


def first_equal(keys: Hashes, ranks: Hashes | None = None) -> Ids:
    """For each key, the position of the first that equals it: by `ranks`, or else by position."""
    firsts = np.empty(len(keys), np.int32)
    fingerprints.find_first_equal(np.ascontiguousarray(keys), ranks, firsts)
    return firsts
