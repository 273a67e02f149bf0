"""Fit the parts of a `TextClassifier`, choosing those that the caller left open."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from linear_core.base.records import record
from linear_core.datasets.copies import Copies, Fingerprints, merged_copies
from linear_core.estimator.base import Estimator, unfitted_copy
from linear_core.features.base import Featurizer
from linear_core.features.text import TextVectorizer
from linear_core.features.union import FeatureUnion, checked_parts
from linear_core.models.base import Classifier
from linear_core.models.regularised import LinearSVM
from linear_core.text.default_features import Profile, sample_of, suited_features, tuned_features
from linear_core.text.recipe import Recipe
from linear_core.text.reweighting import Reweighting, levelling_factors
from linear_core.validation.labels import ClassWeight, Labels, encode_labels, row_weights
from linear_core.validation.texts import ArrowTexts

_Part = TypeVar("_Part", bound=Estimator)


@record
class Plan:
    """A classifier's options. One that is not at its default is passed on to the parts that have it."""

    features: Featurizer | Sequence[Featurizer] | None
    model: Classifier | None
    class_weight: ClassWeight
    n_jobs: int | None
    random_state: int | None
    progress: bool

    def new_model(self) -> Classifier:
        if self.model is None:
            return self.applied(LinearSVM())
        if not isinstance(self.model, Classifier):
            raise TypeError(
                f"model must be one of linear-core's, such as LinearSVM(), not {self.model!r:.80}"
            )
        if self.class_weight is not None and self.model.class_weight is not None:
            raise ValueError("class_weight is set on both the classifier and its model: keep one")
        return self.applied(unfitted_copy(self.model))

    def new_features(self, n_outputs: int) -> Featurizer:
        if self.features is None:
            return self.applied(suited_features(self.model, n_outputs))
        if isinstance(self.features, Featurizer):
            return self.applied(unfitted_copy(self.features))
        return FeatureUnion([self.applied(part) for part in unfitted_copy(checked_parts(self.features))])

    def chosen_of(self, features: Featurizer) -> dict[str, Any]:
        """What `new_features` chose for the caller's model, if anything."""
        return {} if self.features is not None else {"weighting": features.get_params()["weighting"]}

    def applied(self, part: _Part) -> _Part:
        defaults = {"class_weight": None, "n_jobs": 1, "random_state": 0, "progress": False}
        return part.set_params(
            **{
                name: getattr(self, name)
                for name in defaults.keys() & part.get_params(deep=False).keys()
                if getattr(self, name) != defaults[name]
            }
        )


def fit(
    plan: Plan, items: Sequence[Any], y: Any, sample_weight: Any
) -> tuple[Featurizer, Classifier, dict[str, Any]]:
    """The fitted featurizer and model, and what was chosen."""
    model, labels = plan.new_model(), checked_labels(items, y)
    weights = row_weights(sample_weight, len(items))
    if plan.model is None and plan.features is None:
        assert isinstance(model, LinearSVM)
        return _fit_defaults(plan, model, items, labels, weights)
    features = plan.new_features(labels.n_outputs)
    rows = features._fit_rows(items, plan.n_jobs)
    if plan.model is None:
        assert isinstance(model, LinearSVM)
        factors = levelling_factors(features, rows)
        copies = Copies.among(Fingerprints.of(items, plan.n_jobs), labels)
        tuned = Recipe(
            model, rows if factors is None else rows.scaled(factors), labels, weights, copies, None
        ).run()
        if factors is not None:
            tuned.model.weights_.coef[:] *= factors[:, None]
        return features, tuned.model, tuned.choices
    model.fit_rows(rows, labels, None if sample_weight is None else weights, items)
    return features, model, plan.chosen_of(features)


def _fit_defaults(
    plan: Plan, model: LinearSVM, items: Sequence[Any], labels: Labels, weights: Any
) -> tuple[TextVectorizer, Classifier, dict[str, Any]]:
    prints, repeats = Fingerprints.of(items, plan.n_jobs), None
    # Copies become one heavier row, so that they count once toward `min_df`, the idf and relevance.
    kept, sizes, means = merged_copies(prints.exact, labels, weights)
    if len(kept) < len(items) and (texts := _chosen_texts(items, kept)) is not None:
        items, labels, prints, weights, repeats = texts, labels.take(kept), prints.take(kept), means, sizes
    profile = Profile.of(sample_of(items, len(items), prints), len(items))
    features = plan.applied(tuned_features(profile, labels))
    rows = features._fit_rows(items, plan.n_jobs)
    reweighting = Reweighting(features, profile, labels)
    tuned = Recipe(model, rows, labels, weights, Copies.among(prints, labels), reweighting, repeats).run()
    return features, tuned.model, reweighting.install(tuned.factors) | tuned.choices


def _chosen_texts(items: Sequence[Any], rows: NDArray[np.intp]) -> Sequence[str] | None:
    """None unless all are texts: the vectorizer must see any other item in its own row, to report it."""
    if isinstance(items, ArrowTexts):
        return ArrowTexts(items.column.take(rows))
    return [items[row] for row in rows.tolist()] if all(isinstance(item, str) for item in items) else None


def checked_labels(items: Sequence[Any], y: Any) -> Labels:
    if not len(items):
        raise ValueError("texts is empty: give at least one text and its label")
    return encode_labels(y, len(items))
