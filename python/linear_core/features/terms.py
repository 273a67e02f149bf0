"""The tables of an exact vocabulary: words, longer word n-grams as pairs, and character n-grams.

An array over all terms has the words, then the pairs, then the character n-grams. Each kind starts with one
extra item, which stands for an unknown term.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linear_core._core import tables, term_tables
from linear_core.runtime.arrays import Ids, stored_array

Mask = NDArray[np.bool_]


class Terms:
    """Tables only grow while a vocabulary is being learned; after that they never change."""

    def __init__(self) -> None:
        self.words = tables.Strings()
        self.pairs = tables.Pairs()
        self.chars = tables.Strings()

    def __len__(self) -> int:
        return len(self.words) + len(self.pairs) + len(self.chars) + 3

    @property
    def first_pair(self) -> int:
        return len(self.words) + 2

    @property
    def first_char(self) -> int:
        return self.first_pair + len(self.pairs) + 1

    def copy(self) -> "Terms":
        other = Terms()
        other.words, other.pairs, other.chars = self.words.copy(), self.pairs.copy(), self.chars.copy()
        return other

    def merge(self, other: "Terms", wanted: Mask | None = None) -> Ids:
        """Add another's terms, or only the wanted ones and their parts. Return each one's index here."""
        pairs = other.pairs.to_array()
        if wanted is None:
            chosen = [np.arange(size, dtype=np.int32) for size in other.sizes]
        else:
            needed = wanted.copy()
            term_tables.mark_parts(pairs, needed.view(np.uint8), other.first_pair)
            chosen = [np.flatnonzero(kind[1:]).astype(np.int32) for kind in other.by_kind(needed)]
        words, chars = np.zeros(len(other.words) + 1, np.int32), np.zeros(len(other.chars) + 1, np.int32)
        words[chosen[0] + 1] = self.words.add_from(other.words, chosen[0]) + 1
        chars[chosen[2] + 1] = self.chars.add_from(other.chars, chosen[2]) + 1
        pairs = term_tables.add_pairs(self.pairs, pairs, chosen[1], words)
        return np.concatenate([words, pairs + (self.first_pair - 1), chars + (self.first_char - 1)])

    def padded(self, array: Ids, sizes: tuple[int, int, int], fill: int) -> Ids:
        """`array` was made when the tables had these `sizes`. The terms added since then get `fill`."""
        result = np.full(len(self), fill, np.int32)
        old = np.split(array, [sizes[0] + 1, sizes[0] + sizes[1] + 2])
        for target, source in zip(self.by_kind(result), old, strict=True):
            target[: len(source)] = source
        return result

    @property
    def sizes(self) -> tuple[int, int, int]:
        return len(self.words), len(self.pairs), len(self.chars)

    def fingerprints(self) -> NDArray[np.uint64]:
        return term_tables.fingerprints(self.words, self.pairs.to_array(), self.chars)

    def names(self, indices: ArrayLike) -> list[str]:
        """Words are joined by spaces. A character n-gram follows `chars:`, with ␣ at a word's edge."""
        return term_tables.names(self.words, self.pairs, self.chars, np.asarray(indices, np.intp))

    def state(self) -> dict[str, Any]:
        return {
            "words": self.words.to_arrays(),
            "pairs": self.pairs.to_array(),
            "grams": self.chars.to_arrays(),
        }

    @classmethod
    def restore(cls, state: dict[str, Any], longest: int) -> Self:
        """The inverse of `state`, for arrays from anywhere. No n-gram may have over `longest` words."""
        self = cls()
        self.words = tables.Strings.from_arrays(*state["words"])
        self.chars = tables.Strings.from_arrays(*state["grams"])
        pairs = stored_array("pairs", state["pairs"], np.int32, (None, 2), (1, np.iinfo(np.int32).max))
        if pairs.max(initial=0) > len(self.words):
            _check_nesting(pairs, len(self.words), longest)
        self.pairs = tables.Pairs.from_array(pairs)
        return self

    def by_kind(self, array: NDArray[Any]) -> list[NDArray[Any]]:
        return np.split(array, [self.first_pair - 1, self.first_char - 1])


def _check_nesting(pairs: Ids, n_words: int, longest: int) -> None:
    """A pair's left part is a word or an earlier pair, and its right part a word."""
    nested: NDArray[np.integer[Any]] = np.flatnonzero(pairs[:, 0] > n_words)
    parts = pairs[:, 0] - term_tables.FIRST_PAIR
    if pairs[:, 1].max() > n_words or np.any((parts[nested] < 0) | (parts[nested] >= nested)):
        raise ValueError("an n-gram has an unknown part")
    for _ in range(longest - 2):
        nested = parts[nested][parts[parts[nested]] >= 0]
    if len(nested):
        raise ValueError("an n-gram is too long")
