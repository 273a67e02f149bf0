"""What a `TextVectorizer` has learned: its terms, their columns and their document counts."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core._core import term_tables, vectorize
from linear_core.base.options import whole_number
from linear_core.base.records import record
from linear_core.features.moments import Moments
from linear_core.features.norm_floor import NormFloor
from linear_core.features.terms import Terms
from linear_core.features.text_settings import TextSettings
from linear_core.runtime.arrays import Floats, Ids, stored_array

NO_COLUMN = -1
TOO_COMMON = -2  # remembered, so that a later small batch does not bring the term back
Frequencies = NDArray[np.int64]  # numbers of documents


@record
class Vocabulary:
    """Never changes, so any number of threads may use it. Learning more makes a new one.

    `columns` has each term's column, or a negative number; it is None where hashing drops no column.
    `frequencies` counts each column's documents, and `factors`, if any, multiply the columns' values.
    """

    settings: TextSettings
    terms: Terms
    columns: Ids | None
    frequencies: Frequencies
    n_documents: int
    factors: Floats | None = None
    floor: NormFloor | None = None
    dropped_frequency: int | None = None  # after pruning, the documents that a new word may have had

    @property
    def width(self) -> int:
        return len(self.frequencies)

    def idf(self) -> Floats:
        return term_tables.inverse_frequencies(self.frequencies, self.n_documents)

    @functools.cached_property
    def scales(self) -> Floats | None:
        """What each column's values are multiplied by: the idf for tf-idf, and the factors."""
        if self.settings.weighting != "tfidf":
            return self.factors
        return self.idf() if self.factors is None else self.idf() * self.factors

    @functools.cached_property
    def analyzer(self) -> vectorize.Analyzer:
        analyzer = self.settings.analyzer(self.terms, growing=False)
        analyzer.set_columns(self.columns, self.scales, self.width)
        if (floor := self.floor) is not None:
            analyzer.set_norm_floor(floor.least, floor.coverage, floor.unknown_squares)
        return analyzer

    @functools.cached_property
    def term_indices(self) -> NDArray[np.intp]:
        """The index of each column's term."""
        assert self.columns is not None
        indices, (used,) = np.zeros(self.width, np.intp), np.nonzero(self.columns >= 0)
        indices[self.columns[used]] = used
        return indices

    def kinds(self) -> NDArray[np.intp]:
        """For each column, 0 for a word, 1 for a longer word n-gram and 2 for a character n-gram."""
        return np.searchsorted([self.terms.first_pair, self.terms.first_char], self.term_indices, "right")

    def estimated_floor(self) -> NormFloor:
        """Hashing has no unknown terms, so its columns pass as word n-grams, whose unknowns do not count."""
        scales = np.ones(self.width, np.float32) if self.scales is None else self.scales
        kinds = np.ones(self.width, np.intp) if self.settings.hash_bits else self.kinds()
        return NormFloor.estimated(self.frequencies, scales, kinds, self.n_documents)

    def moments(self) -> Moments:
        """Estimated from the document counts, as if each term occurred at a constant rate (Poisson)."""
        shares = self.frequencies.astype(np.float32) / np.float32(self.n_documents + 1)
        values = np.ones_like(shares)
        if self.settings.weighting != "presence":
            (common,) = np.nonzero(shares > 0.01)
            counts = -np.log1p(-np.minimum(shares[common], 0.999)) / shares[common]
            values[common] = counts if self.settings.weighting == "count" else 1 + np.log(counts)
        if self.scales is not None:
            values *= self.scales
        means = shares * values
        if self.settings.norm is not None:
            norm = float(np.sqrt(means @ values) if self.settings.norm == "l2" else means.sum()) or 1.0
            means, values = means / norm, values / norm
        return Moments(self.n_documents, means, means * values)

    def names(self, columns: NDArray[np.integer[Any]]) -> list[str]:
        if self.settings.hash_bits:
            return [f"hash:{column}" for column in columns.tolist()]
        return self.terms.names(self.term_indices[columns])

    def compacted(self) -> "Vocabulary":
        """Without the terms that no column needs."""
        if self.settings.hash_bits or self.columns is None or self.width == len(self.terms) - 3:
            return self
        terms, wanted = Terms(), self.columns != NO_COLUMN
        indices = terms.merge(self.terms, wanted)
        columns = np.full(len(terms), NO_COLUMN, np.int32)
        (kept,) = np.nonzero(wanted)
        columns[indices[kept]] = self.columns[kept]
        return replace(self, terms=terms, columns=columns)

    def state(self) -> dict[str, Any]:
        return {
            "settings": self.settings.options,
            "terms": self.terms.state(),
            "columns": self.columns,
            "frequencies": self.frequencies.astype(np.min_scalar_type(self.frequencies.max(initial=0))),
            "n_documents": self.n_documents,
            "factors": self.factors,
            "floor": self.floor and self.floor.state(),
            "dropped_frequency": self.dropped_frequency,
        }

    @staticmethod
    def restore(state: dict[str, Any]) -> "Vocabulary":
        settings = TextSettings(state["settings"])
        terms = Terms.restore(state["terms"], (settings.words or (1, 1))[1])
        n_documents = whole_number("n_documents", state["n_documents"], 0, 2**62)
        counts = np.asarray(state["frequencies"]).astype(np.int64, casting="same_kind")
        frequencies = stored_array("frequencies", counts, np.int64, (None,), (0, n_documents))
        width, columns, factors = len(frequencies), state["columns"], state["factors"]
        if factors is not None:
            factors = stored_array("factors", factors, np.float32, (width,), (0, 1e6))
        if settings.hash_bits and (width != 1 << settings.hash_bits or len(terms) != 3):
            raise ValueError("the columns do not fit hash_bits")
        if columns is not None or not settings.hash_bits:
            columns = stored_array("columns", columns, np.int32, (None,), (TOO_COMMON, width - 1))
        floor = NormFloor.restored(state["floor"]) if state.get("floor") else None
        if (dropped := state.get("dropped_frequency")) is not None:
            dropped = whole_number("dropped_frequency", dropped, 0, n_documents)
        vocabulary = Vocabulary(settings, terms, columns, frequencies, n_documents, factors, floor, dropped)
        vocabulary.analyzer  # noqa: B018 - it checks that the parts fit
        if columns is not None and not settings.hash_bits:
            unknown = [0, terms.first_pair - 1, terms.first_char - 1]
            used = np.zeros(width - TOO_COMMON, bool)  # the negative numbers land past the columns
            used[columns] = True
            if (
                np.count_nonzero(columns >= 0) != width
                or not used[:width].all()
                or columns[unknown].max() >= 0
            ):
                raise ValueError("each column must have one term")
        return vocabulary
