"""`TextClassifier.partial_fit`."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any

from linear_core.datasets.memory import OneBlock
from linear_core.features.base import Featurizer
from linear_core.models.base import Classifier
from linear_core.models.svm import LinearSVM
from linear_core.solvers.weights import Weights
from linear_core.text.column_scaling import hand_made_factors
from linear_core.text.training import Plan, checked_labels
from linear_core.validation.matrices import checked_rows


def fit_further(
    plan: Plan,
    known: tuple[Featurizer, Classifier] | None,
    items: Sequence[Any],
    y: Any,
    classes: Iterable[Any] | None,
    sample_weight: Any,
) -> tuple[Featurizer, Classifier]:
    """New parts. The known weights change only once nothing but Ctrl-C can stop the update."""
    labels = checked_labels(items, y)
    if known is None:
        model = plan.new_model()
        if plan.model is None:
            model.set_params(calibrate=True)
        features = plan.new_features(max(labels.n_outputs, 1)).partial_fit(items)
        if not features.n_features_out_:
            raise ValueError("the first batch has no feature to learn from: give more texts, or lower min_df")
    else:
        features = known[0]._grown(items, None)
        model = copy(known[1]).widen(features.n_features_out_)
    rows = checked_rows(features.transform(items), plan.n_jobs)
    factors = (
        hand_made_factors(features, OneBlock(model.checked_block(rows, labels, None)))
        if plan.model is None and type(model) is LinearSVM
        else None
    )
    if factors is None:
        return features, model.partial_fit(rows, labels, classes, sample_weight)
    if known is not None:
        model.weights_ = Weights.of(model.coef_.T / factors[:, None], model.intercept_)
    model.partial_fit(rows.scaled(factors), labels, classes, sample_weight)
    model.weights_.coef[:] *= factors[:, None]
    return features, model
