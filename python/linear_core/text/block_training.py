"""`training.fit` for texts that are seen a block at a time."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from linear_core.base.options import seed_of
from linear_core.datasets.blocks import Block, Blocks, Part
from linear_core.datasets.census import Census
from linear_core.datasets.fitting import Training, check_classes
from linear_core.datasets.hold_out import HoldOut
from linear_core.datasets.scaling import rescaled
from linear_core.estimator.base import unfitted_copy
from linear_core.features.base import Featurizer
from linear_core.features.text import TextVectorizer
from linear_core.features.text_settings import TextSettings
from linear_core.features.union import FeatureUnion, checked_parts
from linear_core.features.vocabulary import Vocabulary
from linear_core.models.base import Classifier
from linear_core.models.regularised import LinearSVM
from linear_core.runtime.arrays import Floats
from linear_core.solvers.weights import Weights
from linear_core.text.class_statistics import add_naive_bayes
from linear_core.text.default_features import Profile, tuned_features
from linear_core.text.reweighting import Reweighting, levelling_factors
from linear_core.text.training import Plan
from linear_core.text.tuning import candidate_costs, choose
from linear_core.validation.matrices import CheckedRows, checked_rows

Parts = tuple[Featurizer, Classifier, dict[str, Any]]

_PLENTY = 200_000  # rows, beside which the held-out ones are not worth another fit


class Corpus:
    """Labelled texts in blocks."""

    census: Census
    profile: Profile
    parts: Blocks[Part]
    texts: Blocks[Sequence[Any]]

    def vocabulary(self, settings: TextSettings, chosen: bool) -> Vocabulary:
        """`chosen` settings are ours, not the caller's."""
        raise NotImplementedError

    def featurized(self, features: Featurizer, model: Classifier, hold_out: HoldOut | None) -> Blocks[Block]:
        raise NotImplementedError


def fit(plan: Plan, corpus: Corpus) -> Parts:
    model, labels = plan.new_model(), corpus.census.labels
    check_classes(model, corpus.census)
    defaults = plan.model is None and plan.features is None
    features = (
        plan.applied(tuned_features(corpus.profile, labels))
        if defaults
        else plan.new_features(labels.n_outputs)
    )
    features = _fitted(features, corpus, plan.features is None)
    hold_out = None
    if plan.model is None or model.calibrate:
        hold_out = HoldOut.among(corpus.parts, corpus.census, seed_of(model.random_state))
    training = Training(
        corpus.featurized(features, model, hold_out), corpus.census, features.n_features_out_, hold_out
    )
    if plan.model is not None:
        return features, training.fit(model), plan.chosen_of(features)
    assert isinstance(model, LinearSVM)
    if not defaults:
        return features, model, _tune_levelled(model, training, features)
    assert isinstance(features, TextVectorizer)
    reweighting = Reweighting(features, corpus.profile, labels)
    factors, choices = _tune(model, training, reweighting)
    return features, model, reweighting.install(factors) | choices


def _fitted(features: Featurizer, corpus: Corpus, chosen: bool) -> Featurizer:
    if isinstance(features, FeatureUnion):
        parts = [unfitted_copy(part) for part in checked_parts(features.parts)]
        return FeatureUnion.of_fitted([_fitted(part, corpus, chosen) for part in parts])
    if isinstance(features, TextVectorizer):
        features._adopt(corpus.vocabulary(features._settings(), chosen))
        return features
    return corpus.texts.folded(_grown, features)


def _grown(features: Featurizer, texts: Sequence[Any]) -> Featurizer:
    return features._grown(texts, None)


def _tune_levelled(model: LinearSVM, training: Training, features: Featurizer) -> dict[str, Any]:
    (found,) = training.blocks.total(partial(_least_factors, features))
    if not found:
        return _tune(model, training, None)[1]
    factors = np.minimum.reduce(found)
    choices = _tune(model, training.mapped(partial(CheckedRows.scaled, factors=factors)), None)[1]
    model.weights_.coef[:] *= factors[:, None]
    return choices


def _least_factors(features: Featurizer, blocks: Iterable[Block]) -> tuple[list[Floats]]:
    least: list[Floats] = []
    for block in blocks:
        if (factors := levelling_factors(features, block.rows)) is not None:
            least = [np.minimum.reduce([factors, *least])]
    return (least,)


def _tune(
    model: LinearSVM, training: Training, reweighting: Reweighting | None
) -> tuple[Floats | None, dict[str, Any]]:
    """Fit `model` by the default recipe, with one held-out share of the rows in place of folds."""
    census = training.census
    squares, negative = training.blocks.total(_measure)
    length = float(np.sqrt(squares / census.n_rows)) or 1.0
    blends, plenty = not (census.labels.multilabel or negative), census.n_rows >= _PLENTY
    scaled, factors = _reweighted(training, reweighting, hold_out=True)
    bayes = Weights.zeros(training.width, census.labels.n_outputs)
    if blends:
        _add_naive_bayes(bayes, 1, scaled, length, hold_out=True)
    assert training.hold_out is not None
    labels, bayes_scores = training.hold_out.labels, scaled.held_out(bayes)
    del bayes

    costs, scores = candidate_costs(labels, length), {}
    costs = [cost / training.hold_out.usual_count for cost in costs]
    for cost in [costs[len(costs) // 2]] if plenty else costs:
        learned = scaled.train(model.set_params(C=cost), hold_out=True)
        scores[cost] = scaled.held_out(learned.form)
    weights = labels.targets(training.hold_out.weights, census.class_weight(model.class_weight)).costs
    choice = choose(labels, weights, scores, bayes_scores, reweighting is not None)
    if not plenty:
        del learned, scaled
        scaled, factors = _reweighted(training, reweighting, hold_out=False)
        learned = scaled.train(model.set_params(C=choice.cost), hold_out=False)
    if choice.multiplier:
        _add_naive_bayes(learned.form, choice.multiplier, scaled, length, hold_out=plenty)
    training.adopt(model, learned, training.calibration(model, choice.scores))
    return factors, choice.described()


def _reweighted(
    training: Training, reweighting: Reweighting | None, hold_out: bool
) -> tuple[Training, Floats | None]:
    if reweighting is None:
        return training, None
    labels, factors = training.census.labels, reweighting.plain_factors
    if not labels.multilabel:
        sums = _class_sums(training.mapped(CheckedRows.presence), hold_out)
        final = not hold_out or training.census.n_rows >= _PLENTY
        factors = reweighting.factors(sums, labels, np.ones(len(labels)), final)
    return training.mapped(partial(rescaled, factors=factors)), factors


def _add_naive_bayes(form: Weights, share: float, training: Training, length: float, hold_out: bool) -> None:
    labels = training.census.labels
    add_naive_bayes(form, share, _class_sums(training, hold_out), length, labels, np.ones(len(labels)))


def _class_sums(training: Training, hold_out: bool) -> CheckedRows:
    """One row for each class. Statistics of classes come out as they would on the rows themselves."""
    return checked_rows(training.counts(hold_out).to_scipy())


def _measure(blocks: Iterable[Block]) -> tuple[float, int]:
    """The sum of squared lengths, and how many blocks have a negative value."""
    squares, negative = 0.0, 0
    for block in blocks:
        squares += float(block.rows.squared_norms.sum(dtype=np.float64))
        negative += block.rows.has_negative
    return squares, negative
