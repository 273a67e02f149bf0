"""Take a text's score apart by feature, and share each n-gram's part among its tokens."""

from collections import defaultdict
from typing import Any

import numpy as np

from linear_core._core import vectorize
from linear_core.estimator.explanation import Explanation
from linear_core.features import counting
from linear_core.features.base import Featurizer
from linear_core.features.terms import Terms
from linear_core.features.text import TextVectorizer
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import Vocabulary
from linear_core.models.fitted import LinearClassifier
from linear_core.runtime.arrays import Floats, Ids
from linear_core.validation.labels import Doubles

Highlight = tuple[int, int, float]
_RUN = 1 << 19  # n-grams between two looks at Ctrl-C


def class_weights(model: LinearClassifier, number: int) -> tuple[Floats, float, int]:
    """The weights and bias of the output that scores a class, and the sign that makes higher likelier."""
    paired = model.weights_.n_outputs == 1 and not model.multilabel_
    output, sign = (0, 2 * number - 1) if paired else (number, 1)
    return model.weights_.coef[:, output], float(model.weights_.bias[output]), sign


def explain(
    parts: list[tuple[Featurizer, Ids]], model: LinearClassifier, item: Any, number: int
) -> Explanation:
    """Why `item` has its score for class `number`."""
    weights, bias, sign = class_weights(model, number)
    contributions: list[tuple[str, float]] = []
    highlights: list[Highlight] = []
    for part, places in parts:
        if isinstance(part, TextVectorizer):
            trace = _Trace(part._vocabulary, item)
            values, columns = trace.row()
        else:
            row = part.transform([item])
            values, columns = row.data, row.indices
        amounts: Doubles = np.asarray(values > 0 if model.binary_input else values, np.float64)
        shares: Doubles = sign * amounts * weights[places[columns]]
        names = part._names_of(columns)
        if isinstance(part, TextVectorizer):
            highlights += trace.highlights(columns, shares)
            if part._vocabulary.settings.hash_bits:
                names = trace.hashed_names(columns.tolist())
        contributions += zip(names, shares.tolist(), strict=True)
    contributions.sort(key=lambda pair: -abs(pair[1]))
    score = sign * bias + sum(share for _, share in contributions)
    text = item if isinstance(item, str) else ""
    return Explanation(
        model.classes_[number : number + 1].item(), score, sign * bias, contributions, text, highlights
    )


def top_features(features: Featurizer, model: LinearClassifier, n: int) -> dict[Any, list[tuple[str, float]]]:
    """Among several classes a weight counts by how far it is above the mean of that feature's weights."""
    form, top = model.weights_, {}
    rivals = form.n_outputs > 1 and not model.multilabel_
    mean = form.coef.sum(axis=1) / form.n_outputs if rivals else np.float32(0)
    for number, label in enumerate(model.classes_.tolist()):
        weights, _, sign = class_weights(model, number)
        favour = sign * (weights - mean)
        least = np.partition(favour, -n)[-n] if len(favour) > n else 0
        (columns,) = np.nonzero((favour >= least) & (favour > 0))
        columns = columns[np.argsort(-favour[columns], kind="stable")[:n]]
        top[label] = list(zip(features._names_of(columns), favour[columns].tolist(), strict=True))
    return top


class _Trace:
    """The column of each n-gram of one text, in the order that the analyzer finds them."""

    def __init__(self, vocabulary: Vocabulary, item: Any) -> None:
        self._vocabulary, self._settings = vocabulary, vocabulary.settings
        self._batch = vocabulary.settings.read([item])
        self._columns, self._gram_ends, self._edges = vocabulary.analyzer.trace(self._batch)
        for at in range(0, len(self._columns), _RUN):
            run = self._columns[at : at + _RUN]
            run[:] = run - 1 if vocabulary.columns is None else vocabulary.columns[run]

    def row(self) -> tuple[Floats, Ids]:
        """As `transform` gives it, but without importing SciPy."""
        return counting.transform(self._vocabulary, counting.Job(self._batch))[:2]

    def highlights(self, columns: Ids, shares: Doubles) -> list[Highlight]:
        """Each column's share, divided among its occurrences and then among their tokens."""
        if not len(self._edges) or not len(columns):
            return []
        order, each = columns.argsort(), np.zeros(len(self._columns))
        ordered, occurrences = columns[order], np.zeros(len(columns))
        runs = []
        for at in range(0, len(each), _RUN):
            (known,) = np.nonzero(self._columns[at : at + _RUN] >= 0)
            entries = order[ordered.searchsorted(self._columns[at + known])]
            np.add.at(occurrences, entries, 1.0)
            runs.append((at + known, entries))
        for places, entries in runs:
            each[places] = shares[entries] / occurrences[entries]
        count, start = len(self._edges) // 2, 0
        totals = np.zeros(count)
        least, most = self._settings.words or (1, 0)
        for length in range(least, min(most, count) + 1):
            totals += np.convolve(each[start : start + count - length + 1], np.full(length, 1 / length))
            start += count - length + 1
        if start < len(each):
            # A token without character n-grams of its own is in a run with the next that has some.
            firsts = np.append(start, self._gram_ends)
            (lasts,) = np.nonzero(np.diff(firsts))
            sizes = np.diff(lasts, prepend=-1)
            totals[: lasts[-1] + 1] += np.repeat(np.add.reduceat(each, firsts[lasts]) / sizes, sizes)
        spans = zip(self._edges[::2].tolist(), self._edges[1::2].tolist(), totals.tolist(), strict=True)
        return [span for span in spans if span[2]]

    def hashed_names(self, columns: list[int]) -> list[str]:
        """The text's own n-grams in each column, found by reading it once more without hashing."""
        terms, exact = Terms(), TextSettings(self._settings.options | {"hash_bits": None})
        names = terms.names(vectorize.Analyzer(exact, terms, True).trace(self._batch)[0])
        found: defaultdict[int, dict[str, None]] = defaultdict(dict)
        for column, name in zip(self._columns.tolist(), names, strict=True):
            found[column][name] = None
        return [" | ".join(found[column]) for column in columns]
