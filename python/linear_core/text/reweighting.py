"""Factors on columns that the default model trains with."""

import dataclasses
from typing import Any

import numpy as np

from linear_core.features.base import Featurizer
from linear_core.features.text import TextVectorizer
from linear_core.features.text_settings import TextSettings
from linear_core.runtime.arrays import Floats
from linear_core.text.class_statistics import relevance
from linear_core.text.default_features import Profile
from linear_core.text.scoring import leaves
from linear_core.validation.labels import Doubles, Labels
from linear_core.validation.matrices import CheckedRows


class Reweighting:
    """For the n-grams that we chose ourselves: a factor for their kind, and one for their relevance."""

    def __init__(self, features: TextVectorizer, profile: Profile, labels: Labels) -> None:
        self._features, vocabulary = features, features._vocabulary
        two_classes = labels.n_outputs == 1
        # Longer n-grams overlap, and at full weight would drown the words.
        by_kind = [1, 1 if two_classes or profile.unspaced else 0.7, 0.4 if two_classes else 0.45]
        self.plain_factors: Floats = np.array(by_kind, np.float32)[vocabulary.kinds()]
        if profile.short and not two_classes:
            # Short texts often differ by a common word, so the idf counts only by its square root.
            self.plain_factors /= np.sqrt(vocabulary.idf())

    def factors(self, presence: CheckedRows, labels: Labels, counted: Doubles, final: bool) -> Floats:
        """Unless `final`, n-grams that the counted rows alone would not have kept get 0."""
        evidence, frequency = relevance(presence, labels, counted)
        # No factor is 0 for good: a later `partial_fit` may find a use for the column.
        factors: Floats = self.plain_factors * np.sqrt(np.maximum(evidence, 1e-3))
        return factors if final else factors * (frequency > self._features.min_df - 0.5)

    def install(self, factors: Floats | None) -> dict[str, Any]:
        """Hand the final factors to the vectorizer, and describe it."""
        features, vocabulary = self._features, self._features._vocabulary
        # `min_df` has done its work: a later `partial_fit` is to add every new word.
        settings = TextSettings(vocabulary.settings.options | {"min_df": 1})
        features._adopt(dataclasses.replace(vocabulary, settings=settings, factors=factors))
        chosen = {name: getattr(features, name) for name in ("words", "chars", "min_df")}
        return chosen | {"n_features": features.n_features_out_}


def levelling_factors(features: Featurizer, rows: CheckedRows) -> Floats | None:
    """Scale hand-made columns down to at most 1, or one penalty would spare them and crush the n-grams."""
    own = [places for part, places in leaves(features) if not isinstance(part, TextVectorizer)]
    if not own:
        return None
    largest, factors = np.ones(rows.n_columns, np.float32), np.ones(rows.n_columns, np.float32)
    large = np.abs(rows.data) > 1
    np.maximum.at(largest, rows.indices[large], np.abs(rows.data[large]))
    for places in own:
        factors[places] = 1 / largest[places]
    return factors if factors.min() < 1 else None
