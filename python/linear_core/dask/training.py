"""Fit a classifier on partitions that stay on the workers."""

import functools
import operator
import re
from functools import partial
from typing import Any, TypeVar

from linear_core.base.options import seed_of
from linear_core.dask.inputs import labelled_partitions
from linear_core.dask.libraries import dask, distributed
from linear_core.dask.partitions import Partitions
from linear_core.datasets.blocks import RawBlock, errors_in
from linear_core.datasets.census import Census
from linear_core.datasets.out_of_core import OutOfCoreDataset
from linear_core.estimator.base import unfitted_copy
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import Vocabulary
from linear_core.models.base import Classifier
from linear_core.models.perceptron import Perceptron
from linear_core.text.classifier import TextClassifier
from linear_core.text.corpus import OutOfCoreCorpus
from linear_core.text.default_features import sample_of
from linear_core.text.term_counts import TermCounts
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
    inner = model.new_model() if isinstance(model, TextClassifier) else model
    inner.check_options()
    if isinstance(inner, Perceptron):
        raise TypeError("a Perceptron learns one row after another: on a cluster use LinearSVM")
    raw_blocks, census = _loaded(X, y, isinstance(model, TextClassifier))
    if isinstance(model, TextClassifier):
        model.fit_corpus(_ClusterCorpus(raw_blocks, census))
        return model
    inner.check_classes(census.labels, None)
    widths = sorted(set(raw_blocks.mapped(operator.attrgetter("data.n_columns")).gathered()))
    if len(widths) > 1:
        raise ValueError(f"X has partitions of {widths[0]:,} and {widths[-1]:,} columns: give them one width")
    seed = seed_of(inner.random_state) if inner.calibrate else None
    rows_of = unfitted_copy(inner).checked_input
    inner.fit_dataset(OutOfCoreDataset.of(raw_blocks, census, widths[0], rows_of, seed, inner.progress))
    return model


class _ClusterCorpus(OutOfCoreCorpus):
    raw_blocks: Partitions[RawBlock]

    def __init__(self, raw_blocks: Partitions[RawBlock], census: Census) -> None:
        samples = raw_blocks.mapped(partial(_sample, census.n_rows)).gathered()
        super().__init__(raw_blocks, census, [text for texts in samples for text in texts])

    def vocabulary(self, settings: TextSettings, chosen: bool) -> Vocabulary:
        total = self.raw_blocks.mapped(partial(_term_counts, settings.options)).merged(_summed_counts)
        return Vocabulary.restore(
            self.raw_blocks.client.submit(_vocabulary_state, total, pure=False).result()
        )


def _loaded(X: Any, y: Any, texts: bool) -> tuple[Partitions[RawBlock], Census]:
    try:
        client = distributed.get_client()
    except ValueError:
        raise ValueError("training needs a cluster: make a distributed.Client first") from None
    tasks = [
        dask.delayed(_raw_block)(number, pair, texts) for number, pair in enumerate(labelled_partitions(X, y))
    ]
    parts = Partitions[RawBlock | None](client, client.compute(tasks))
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


def _raw_block(number: int, pair: tuple[Any, Any], texts: bool) -> RawBlock | None:
    with errors_in(name := f"partition {number}"):
        data = list(as_items(pair[0])) if texts else as_rows(pair[0])
        labels = encode_labels(pair[1], len(data) if isinstance(data, list) else data.n_rows)
    return RawBlock(number, data, labels, name) if len(labels) else None


def _census(raw: RawBlock | None) -> Census | None:
    return None if raw is None else Census.of(raw.labels)


def _sample(n_rows: int, raw: RawBlock) -> list[Any]:
    return sample_of(raw.data, n_rows)


def _term_counts(options: dict[str, Any], raw: RawBlock) -> TermCounts:
    with errors_in(raw.name):
        return TermCounts.of(TextSettings(options), raw.data)


def _summed_counts(parts: list[TermCounts]) -> TermCounts:
    """Added in the order of their texts, the terms are numbered as one pass would number them."""
    total = TermCounts.of(parts[0].settings, [])
    for part in parts:
        total.add(part)
    return total


def _vocabulary_state(total: TermCounts) -> dict[str, Any]:
    return total.vocabulary().state()
