"""Labelled texts in memory, on disk or on a cluster, and how each kind becomes a dataset."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from linear_core.base.options import seed_of
from linear_core.datasets.base import Dataset
from linear_core.datasets.blocks import Blocks, RawBlock
from linear_core.datasets.census import Census
from linear_core.datasets.copies import Fingerprints, merged_copies
from linear_core.datasets.memory import MemoryDataset
from linear_core.datasets.out_of_core import OutOfCoreDataset
from linear_core.estimator.base import unfitted_copy
from linear_core.features.base import Featurizer
from linear_core.features.text import TextVectorizer
from linear_core.features.text_settings import TextSettings
from linear_core.features.union import FeatureUnion, checked_parts
from linear_core.features.vocabulary import Vocabulary
from linear_core.models.base import Classifier
from linear_core.text.default_features import Profile, sample_of
from linear_core.validation.labels import Doubles, Labels
from linear_core.validation.matrices import CheckedRows
from linear_core.validation.texts import ArrowTexts


class Corpus(ABC):
    labels: Labels  # of all rows, or of one row for each class

    @abstractmethod
    def profile(self) -> Profile: ...

    @abstractmethod
    def featurized(
        self, features: Featurizer, model: Classifier, chosen: bool, split: bool
    ) -> tuple[Featurizer, Dataset]:
        """The fitted features, and their rows as this model takes them.

        `chosen` features are ours, not the caller's. `split` says that rows will be held out.
        """


class MemoryCorpus(Corpus):
    def __init__(self, items: Sequence[Any], labels: Labels, weights: Doubles, n_jobs: int | None) -> None:
        self._items, self.labels, self._weights, self._n_jobs = items, labels, weights, n_jobs
        self._repeats: Doubles | float = 1.0

    @functools.cached_property
    def _prints(self) -> Fingerprints:
        return Fingerprints.of(self._items, self._n_jobs)

    def merged(self) -> "MemoryCorpus":
        """With copies as one heavier row, so that they count once toward `min_df`, the idf and relevance."""
        items = self._items
        kept, sizes, means = merged_copies(self._prints.exact, self.labels, self._weights)
        # The vectorizer must see an item that is no text in its own row, to report it.
        if len(kept) == len(items) or not (
            isinstance(items, ArrowTexts) or all(isinstance(x, str) for x in items)
        ):
            return self
        items = (
            ArrowTexts(items.column.take(kept))
            if isinstance(items, ArrowTexts)
            else [items[row] for row in kept.tolist()]
        )
        repeats = sizes / np.median(sizes)
        merged = MemoryCorpus(items, self.labels.take(kept), means * repeats, self._n_jobs)
        merged._prints, merged._repeats = self._prints.take(kept), repeats
        return merged

    def profile(self) -> Profile:
        return Profile.of(sample_of(self._items, len(self._items), self._prints), len(self._items))

    def featurized(
        self, features: Featurizer, model: Classifier, chosen: bool, split: bool
    ) -> tuple[Featurizer, Dataset]:
        block = model.checked_block(features._fit_rows(self._items, self._n_jobs), self.labels, self._weights)
        return features, MemoryDataset.of(
            block, seed_of(model.random_state), lambda: self._prints, self._repeats
        )


class OutOfCoreCorpus(Corpus):
    def __init__(self, raw_blocks: Blocks[RawBlock], census: Census, sample: Sequence[Any]) -> None:
        self.raw_blocks, self.census, self.labels = raw_blocks, census, census.labels
        self._profile = Profile.of(sample, census.n_rows)

    @abstractmethod
    def vocabulary(self, settings: TextSettings, chosen: bool) -> Vocabulary: ...

    def profile(self) -> Profile:
        return self._profile

    def featurized(
        self, features: Featurizer, model: Classifier, chosen: bool, split: bool
    ) -> tuple[Featurizer, Dataset]:
        model.check_classes(self.labels, None)  # before the long passes
        features, seed = self._fitted(features, chosen), seed_of(model.random_state) if split else None
        quiet = copy(features).set_params(progress=False) if hasattr(features, "progress") else features
        rows_of, width = functools.partial(_rows, quiet, unfitted_copy(model)), features.n_features_out_
        return features, OutOfCoreDataset.of(
            self.raw_blocks, self.census, width, rows_of, seed, model.progress
        )

    def _fitted(self, features: Featurizer, chosen: bool) -> Featurizer:
        if isinstance(features, FeatureUnion):
            parts = [unfitted_copy(part) for part in checked_parts(features.parts)]
            return FeatureUnion.of_fitted([self._fitted(part, chosen) for part in parts])
        if isinstance(features, TextVectorizer):
            features._adopt(self.vocabulary(features._settings(), chosen))
            return features
        return self.raw_blocks.folded(_grown, features)


def _grown(features: Featurizer, raw: RawBlock) -> Featurizer:
    return features._grown(raw.data, None)


def _rows(features: Featurizer, model: Classifier, texts: Sequence[Any]) -> CheckedRows:
    return model.checked_input(features.transform(texts))
