"""Fit a classifier on partitions that stay on the workers."""

import functools
import operator
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

from linear_core.base.options import seed_of
from linear_core.dask.inputs import in_partition, labelled_partitions
from linear_core.dask.libraries import dask, distributed
from linear_core.dask.partitions import Partitions
from linear_core.datasets.blocks import Block, Part
from linear_core.datasets.census import Census
from linear_core.datasets.fitting import Training, block_for, check_classes
from linear_core.datasets.hold_out import HoldOut
from linear_core.datasets.term_counts import TermCounts
from linear_core.estimator.base import unfitted_copy
from linear_core.features.base import Featurizer
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import Vocabulary
from linear_core.models.base import Classifier
from linear_core.models.perceptron import Perceptron
from linear_core.text import block_training
from linear_core.text.classifier import TextClassifier
from linear_core.text.default_features import Profile, sample_of
from linear_core.validation.labels import encode_labels
from linear_core.validation.matrices import as_rows
from linear_core.validation.texts import as_items

_Model = TypeVar("_Model", bound=TextClassifier | Classifier)


_PRINTED_LIST = re.compile(
    r"""\[(['"].*['"]|[-\d, ]*)\]|[({](['"].*['"],?|[-\d, ]*)[)}]|set\(\)""", re.DOTALL
)


def fit(model: _Model, X: Any, y: Any = None) -> _Model:
    """Fit a `TextClassifier` or a matrix model on the current `distributed.Client`, and return it.

    `X` and `y` are Dask series, bags or arrays, or lists of delayed partitions, cut at the same rows.
    Without `y`, `X` is a bag of (text, label) pairs.
    """
    if not isinstance(model, TextClassifier | Classifier):
        raise TypeError(f"model must be a TextClassifier or a matrix model of linear-core, not {model!r:.80}")
    inner = model._plan().new_model() if isinstance(model, TextClassifier) else model
    inner._check_options()
    if isinstance(inner, Perceptron):
        raise TypeError("a Perceptron learns one row after another: on a cluster use LinearSVM")
    parts, census = _loaded(X, y, isinstance(model, TextClassifier))
    if isinstance(model, TextClassifier):
        model._adopt(*block_training.fit(model._plan(), _ClusterCorpus(parts, census)))
        return model
    check_classes(inner, census)
    widths = sorted(set(parts.mapped(_width).gathered()))
    if len(widths) > 1:
        raise ValueError(f"X has partitions of {widths[0]:,} and {widths[-1]:,} columns: give them one width")
    hold_out = HoldOut.among(parts, census, seed_of(inner.random_state)) if inner.calibrate else None
    blocks = parts.mapped(partial(_block, None, unfitted_copy(inner), census, hold_out))
    Training(blocks, census, widths[0], hold_out).fit(inner)
    return model


class _ClusterCorpus(block_training.Corpus):
    parts: Partitions[Part]
    texts: Partitions[Sequence[Any]]

    def __init__(self, parts: Partitions[Part], census: Census) -> None:
        self.parts, self.census, self.texts = parts, census, parts.mapped(operator.attrgetter("data"))
        samples = self.texts.mapped(partial(sample_of, n_rows=census.n_rows)).gathered()
        self.profile = Profile.of([text for texts in samples for text in texts], census.n_rows)

    def vocabulary(self, settings: TextSettings, chosen: bool) -> Vocabulary:
        total = self.parts.mapped(partial(_term_counts, settings.options)).merged(_summed_counts)
        return Vocabulary.restore(self.parts.client.submit(_vocabulary_state, total, pure=False).result())

    def featurized(
        self, features: Featurizer, model: Classifier, hold_out: HoldOut | None
    ) -> Partitions[Block]:
        return self.parts.mapped(partial(_block, features, model, self.census, hold_out))


def _loaded(X: Any, y: Any, texts: bool) -> tuple[Partitions[Part], Census]:
    try:
        client = distributed.get_client()
    except ValueError:
        raise ValueError("training needs a cluster: make a distributed.Client first") from None
    tasks = [
        dask.delayed(_part)(number, pair, texts) for number, pair in enumerate(labelled_partitions(X, y))
    ]
    parts = Partitions[Part | None](client, client.compute(tasks))
    found = parts.mapped(_census).gathered()
    censuses = [census for census in found if census]
    if not censuses:
        raise ValueError("X has no rows: give at least one example")
    if len({census.labels.multilabel for census in censuses}) > 1:
        raise ValueError("y has lists of labels in some partitions only: make every row a list")
    census = functools.reduce(operator.add, censuses)
    if all(
        isinstance(label, str) and _PRINTED_LIST.fullmatch(label)
        for label in census.labels.classes.tolist() or [None]
    ):
        raise ValueError(
            f"y has lists that were turned into strings, such as {census.labels.classes[0]!r}: call "
            "dask.config.set({'dataframe.convert-string': False}) before making the frame, or give a bag"
        )
    filled = [future for future, census in zip(parts.futures, found, strict=True) if census]
    return Partitions(client, filled), census


def _part(number: int, pair: tuple[Any, Any], texts: bool) -> Part | None:
    with in_partition(number):
        data = list(as_items(pair[0])) if texts else as_rows(pair[0])
        labels = encode_labels(pair[1], len(data) if isinstance(data, list) else data.n_rows)
    return Part(number, data, labels) if len(labels) else None


def _census(part: Part | None) -> Census | None:
    return None if part is None else Census.of(part.labels)


def _width(part: Part) -> int:
    return int(part.data.n_columns)


def _term_counts(options: dict[str, Any], part: Part) -> TermCounts:
    with in_partition(part.number):
        return TermCounts.of(TextSettings(options), part.data)


def _summed_counts(parts: list[TermCounts]) -> TermCounts:
    """Added in the order of their texts, the terms are numbered as one pass would number them."""
    total = TermCounts.of(parts[0].settings, [])
    for part in parts:
        total.add(part)
    return total


def _vocabulary_state(total: TermCounts) -> dict[str, Any]:
    return total.vocabulary().state()


def _block(
    features: Featurizer | None, model: Classifier, census: Census, hold_out: HoldOut | None, part: Part
) -> Block:
    with in_partition(part.number):
        matrix = part.data if features is None else features.transform(part.data)
        return block_for(model, census, hold_out, part, matrix)
