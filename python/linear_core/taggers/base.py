"""Everything that a fitted tagger can answer, whichever way it learned its weights."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from linear_core import span_metrics
from linear_core._core import decoding, feature_dicts
from linear_core.base.options import whole_number
from linear_core.base.records import record
from linear_core.errors import not_fitted
from linear_core.estimator.base import Estimator
from linear_core.estimator.explanation import Explanation
from linear_core.runtime.arrays import Floats, Offsets
from linear_core.runtime.threads import map_in_order, thread_count
from linear_core.taggers import inspection, raw_text
from linear_core.taggers.model import ChainModel
from linear_core.taggers.rows import Encoded
from linear_core.taggers.tag_set import TagSet
from linear_core.validation.lattice_sizes import checked_n_best, steps_in_a_slice
from linear_core.validation.places import Position, SentenceError
from linear_core.validation.sentences import as_list, as_sentences, matching_offsets, offsets_of

Sentences = Iterable[Iterable[Any]]
_Answer = TypeVar("_Answer")
_TOKEN_WORK = 5000  # finding and scoring a token's features, in cells of the lattice
_LEAST_FOR_A_THREAD = 6000  # tokens


class Span(NamedTuple):
    """`end` is exclusive. `confidence` is the probability of exactly this span with this label."""

    start: int
    end: int
    label: Any
    confidence: float


@record
class Fitted:
    """All that a tagger has learned. It never changes, and one assignment replaces it: so a call that fails
    changes nothing, a copy may share it, and another thread sees either the old model or the new one."""

    model: ChainModel


class Tagger(Estimator):
    """A sentence is a list of tokens.

    `allowed` has an entry for each sentence: None, or for each token None, a tag or a collection of tags.
    """

    n_jobs: int | None
    _fitted: Fitted | None = None

    def fit(self, sentences: Sentences, tags: Sentences) -> Self:
        raise NotImplementedError

    def fit_texts(self, texts: Iterable[str], spans: Sentences) -> Self:
        """Train on raw strings, each with its (start, end, label) spans in characters."""
        tokens = raw_text.tokenized(texts)
        return self.fit(tokens.sentences, raw_text.span_tags(tokens, spans))

    @property
    def classes_(self) -> list[Any]:
        return list(self._model.tag_set.tags)

    @property
    def scheme_(self) -> str | None:
        return self._model.tag_set.scheme

    @property
    def n_features_(self) -> int:
        index = self._model.index
        return len(index.states) + len(index.edges)

    @property
    def n_columns_(self) -> int | None:
        return self._model.index.n_columns

    def predict(self, sentences: Sentences, *, allowed: Any = None) -> list[list[Any]]:
        """The best sequence of tags for each sentence."""
        return self._answers(sentences, allowed, _best_tags)

    def predict_one(self, tokens: Iterable[Any], *, allowed: Any = None) -> list[Any]:
        """`predict` for one sentence."""
        model = self._model
        if allowed is None and (tags := model.quick_tags(tokens)) is not None:
            return tags
        encoded = model.index.encode([as_list(tokens, "the sentence", "tokens")])
        return _solve(model, encoded, None if allowed is None else [allowed], 0, _best_tags)[0]

    def predict_proba(self, sentences: Sentences, *, allowed: Any = None) -> list[Floats]:
        """For each sentence, P(tag | sentence) as [token, tag], in the order of `classes_`."""
        return self._answers(sentences, allowed, _marginals)

    def predict_marginals(self, sentences: Sentences, *, allowed: Any = None) -> list[list[dict[Any, float]]]:
        """`predict_proba` as a dict from tags to probabilities for each token."""

        def as_dicts(lattices: "decoding.Sequences", offsets: Offsets, tag_set: TagSet) -> list[Any]:
            tables, tags = _marginals(lattices, offsets, tag_set), tag_set.tags
            return [[dict(zip(tags, row)) for row in table.tolist()] for table in tables]  # noqa: B905

        return self._answers(sentences, allowed, as_dicts)

    def predict_nbest(
        self, sentences: Sentences, n: int, *, allowed: Any = None
    ) -> list[list[tuple[list[Any], float]]]:
        """For each sentence, up to `n` pairs (tags, probability), best first."""
        rows = as_sentences(sentences)
        n = checked_n_best(n, sum(map(len, rows)))

        def listed(lattices: "decoding.Sequences", offsets: Offsets, tag_set: TagSet) -> list[Any]:
            return [lattices.n_best(number, n, tag_set.tags) for number in range(len(offsets) - 1)]

        return self._answers(rows, allowed, listed)

    def predict_spans(self, sentences: Sentences, *, allowed: Any = None) -> list[list[Span]]:
        """The spans of each sentence's best tags, with `start` and `end` in tokens."""
        if self.scheme_ is None:
            raise ValueError(
                f"the tags {', '.join(map(repr, self.classes_[:3]))}, ... follow no scheme such as BIO, "
                "so they mark no spans: use predict or tag_text"
            )
        return self._answers(sentences, allowed, _spans)

    def tag_text(self, text: str) -> list[Span]:
        """Split a raw string; give each token's offsets in characters, its tag and that tag's probability."""
        tokens = raw_text.tokenized([text])
        (found,) = self._answers(tokens.sentences, None, _tags_with_confidence)
        return [Span(*bound, *answer) for bound, answer in zip(tokens.bounds[0], found, strict=True)]

    def predict_text_spans(self, texts: Iterable[str]) -> list[list[Span]]:
        """`predict_spans` for raw strings, with `start` and `end` in characters."""
        return self._text_spans(raw_text.tokenized(texts))

    def score(self, sentences: Sentences, tags: Sentences) -> float:
        """Token accuracy."""
        rows, gold = as_sentences(sentences), as_sentences(tags, "tags", "tags")
        matching_offsets(rows, gold, "tokens", "tags")
        return span_metrics.token_accuracy(gold, self.predict(rows))

    def score_texts(self, texts: Iterable[str], spans: Sentences) -> span_metrics.SpanScores:
        """Precision, recall and F1 of `predict_text_spans` against (start, end, label) spans."""
        tokens = raw_text.tokenized(texts)
        gold = raw_text.aligned(tokens, spans, "count as missed")
        return span_metrics.compare_spans(
            (((i, *span[:2]), span[2]) for i, row in enumerate(gold) for span, _ in row),
            (((i, *span[:2]), span[2]) for i, row in enumerate(self._text_spans(tokens)) for span in row),
        )

    def explain(self, tokens: Iterable[Any], position: int, tag: Any = None) -> Explanation:
        """The terms behind one token's tag, by default the predicted one, given its neighbours' best tags."""
        model, sentence = self._model, as_list(tokens, "the sentence", "tokens")
        if not sentence:
            raise ValueError("the sentence is empty, so it has no tag to explain")
        position = whole_number("position", position, -len(sentence), len(sentence) - 1) % len(sentence)
        encoded = model.index.encode([sentence])
        (path,) = _solve(model, encoded, None, 0, lambda lattices, *_: [lattices.paths().tolist()])
        number = path[position] if tag is None else model.tag_set.number(tag, "tag")
        return inspection.explain_tag(model, sentence, encoded, path, position, number)

    def top_features(self, n: int = 10) -> dict[Any, list[tuple[str, float]]]:
        """For each tag, the `n` (feature, weight) pairs of largest weight."""
        return inspection.top_features(self._model, whole_number("n", n))

    def top_transitions(self, n: int = 10) -> list[tuple[Any, Any, float]]:
        """The `n` legal (previous tag, tag, weight) triples of largest weight."""
        return inspection.top_transitions(self._model, whole_number("n", n))

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=True), input_tags=InputTags(two_d_array=False))

    @property
    def _model(self) -> ChainModel:
        if self._fitted is None:
            raise not_fitted(self)
        return self._fitted.model

    def _text_spans(self, tokens: raw_text.Tokenized) -> list[list[Span]]:
        return [
            [Span(bounds[span.start][0], bounds[span.end - 1][1], *span[2:]) for span in spans]
            for bounds, spans in zip(tokens.bounds, self.predict_spans(tokens.sentences), strict=True)
        ]

    def _answers(
        self,
        sentences: Sentences,
        allowed: Any,
        ask: Callable[["decoding.Sequences", Offsets, TagSet], list[_Answer]],
    ) -> list[_Answer]:
        model, rows = self._model, cast("list[Any]", sentences)
        if type(rows) is not list or (offsets := feature_dicts.plain_offsets(rows)) is None:
            rows = as_sentences(sentences)
            offsets = offsets_of(rows)
        if allowed is not None:
            allowed = as_list(allowed, "allowed", "entries, one for each sentence")
            if len(allowed) != len(rows):
                raise ValueError(
                    f"allowed has {len(allowed):,} entries: give one for each of {len(rows):,} sentences"
                )
        runs, threads = _slices(model, offsets, thread_count(self.n_jobs))

        def answer(run: tuple[int, int]) -> list[Any]:
            start, stop = run
            encoded = model.index.encode(rows[start:stop], start)
            return _solve(model, encoded, allowed and allowed[start:stop], start, ask)

        return [one for part in map_in_order(answer, runs, threads) for one in part]


def _slices(model: ChainModel, offsets: Offsets, threads: int) -> tuple[list[tuple[int, int]], int]:
    """Runs of sentences, and how many threads they are worth."""
    budget = steps_in_a_slice(len(model.tag_set), _TOKEN_WORK) / (1 + 8 * bool(len(model.index.edges)))
    count, total = len(offsets) - 1, offsets.item(-1)
    threads = max(min(threads, int(total / min(budget, _LEAST_FOR_A_THREAD))), 1)
    runs, start = [], 0
    while start < count:
        done = offsets.item(start)
        # Slices shrink with the work that is left, so that all threads finish together.
        size = budget if threads == 1 else min(max(0.85 * (total - done) / threads, budget / 32), budget)
        stop = count if done + size >= total else int(offsets.searchsorted(done + int(size) + 1))
        runs.append((start, stop))
        start = stop
    return runs, threads


def _solve(
    model: ChainModel,
    encoded: Encoded,
    allowed: Sequence[Any] | None,
    first_number: int,
    ask: Callable[["decoding.Sequences", Offsets, TagSet], list[_Answer]],
) -> list[_Answer]:
    penalties = None if allowed is None else model.tag_set.penalties(allowed, encoded.offsets, first_number)
    try:
        return ask(model.lattices(encoded, penalties, first_number), encoded.offsets, model.tag_set)
    except decoding.LatticeError as error:
        remedy = "scale the features' values down"
        if error.no_path:
            remedy = "allow more tags" if allowed else "train on more data, or with smoothing"
        raise SentenceError(Position(error.sequence), f": {error.reason}; {remedy}") from None


def _by_sentence(rows: Any, offsets: Offsets) -> list[Any]:
    return [rows[start:end] for start, end in itertools.pairwise(offsets.tolist())]


def _best_tags(lattices: "decoding.Sequences", offsets: Offsets, tag_set: TagSet) -> list[list[Any]]:
    return lattices.best_tags(tag_set.tags)


def _marginals(lattices: "decoding.Sequences", offsets: Offsets, tag_set: TagSet) -> list[Floats]:
    return _by_sentence(lattices.marginals()[0], offsets)


def _tags_with_confidence(lattices: "decoding.Sequences", offsets: Offsets, tag_set: TagSet) -> list[Any]:
    path = lattices.paths()
    confidences = lattices.marginals()[0][np.arange(len(path)), path].tolist()
    return _by_sentence(
        [(tag_set.tags[i], p) for i, p in zip(path.tolist(), confidences, strict=True)], offsets
    )


def _spans(lattices: "decoding.Sequences", offsets: Offsets, tag_set: TagSet) -> list[list[Span]]:
    names, labels, continues = tag_set.span_tables
    path, lengths, probabilities = lattices.spans(labels, continues)
    firsts = np.flatnonzero(lengths)
    starts = firsts - offsets[np.searchsorted(offsets, firsts, "right") - 1]
    columns = (
        starts,
        starts + lengths[firsts],
        np.array(names, object)[labels[path[firsts]]],
        probabilities[firsts],
    )
    spans = list(map(Span._make, zip(*(column.tolist() for column in columns), strict=True)))
    return _by_sentence(spans, np.searchsorted(firsts, offsets))
