"""Hand-made features: counts of words, phrases, lexicon entries, negators and parts of speech."""

import itertools
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from linear_core.base.options import one_of
from linear_core.estimator.base import State, require_fitted, unfitted_copy
from linear_core.features.base import Featurizer, Matrix, as_matrix, side_by_side_matrices
from linear_core.features.lexicon_counter import PhraseCounter, named, strings
from linear_core.features.moments import Moments
from linear_core.features.returned import finite_floats
from linear_core.features.tokens import tokenize
from linear_core.runtime import threads
from linear_core.runtime.arrays import Floats
from linear_core.validation.texts import as_strings

if TYPE_CHECKING:
    from linear_core.taggers.base import Tagger

_SLICE = 1 << 20  # characters a call
_COUNTER_OPTIONS = ("lexicons", "phrases", "length", "negation", "window", "lowercase", "strip_accents")
_WEIGHTINGS: dict[str, Callable[[Any], Any]] = {
    "count": lambda counts: counts,
    "log": lambda counts: np.sign(counts) * np.log1p(np.abs(counts)),
    "presence": np.sign,
}


class LexiconVectorizer(Featurizer):
    """Columns that the options alone decide, in this order:

    - `count=words`, with `length`: the number of words.
    - `phrase=P` for each of `phrases`: how often it occurs.
    - `lexicon=L` for each of `lexicons`, a dict of lists of words or phrases, or of dicts from these to
      weights: the sum over its matches, which are the longest that do not overlap.
    - With `negation` (True for English, or a list of negators), `negated=L` after each lexicon, for the
      matches that start within `window` tokens of a negator, before any punctuation; then `count=negators`.
    - `tag=T` for each of `tags` (by default all) of a fitted `tagger`: how many tokens get it.
    - `function=F` for each of `functions`, a dict of functions from a text to a number.

    `weighting` is "count", "log" for log(1 + count), or "presence". It leaves the functions' values alone.
    """

    _moments: Moments

    def __init__(
        self,
        lexicons: Mapping[str, Collection[str] | Mapping[str, float]] | None = None,
        *,
        phrases: Collection[str] = (),
        length: bool = True,
        negation: bool | Collection[str] = False,
        window: int = 3,
        tagger: "Tagger | None" = None,
        tags: Collection[str] | None = None,
        functions: Mapping[str, Callable[[str], float]] | None = None,
        weighting: str = "count",
        lowercase: bool = True,
        strip_accents: bool = False,
        n_jobs: int = 1,
    ) -> None:
        self.lexicons = lexicons
        self.phrases = phrases
        self.length = length
        self.negation = negation
        self.window = window
        self.tagger = tagger
        self.tags = tags
        self.functions = functions
        self.weighting = weighting
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.n_jobs = n_jobs

    def fit(self, X: Any = (), y: Any = None) -> Self:
        """Check the options and set up the columns. Nothing is learned from the texts."""
        as_strings(X)
        threads.thread_count(self.n_jobs)
        counting = {name: getattr(self, name) for name in _COUNTER_OPTIONS}
        self._set_up(counting, self.tagger, self.tags, self.functions, self.weighting)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        texts = as_strings(X)
        fitted = unfitted_copy(self).fit()
        matrix = fitted._measured(texts)
        vars(self).update(vars(fitted) | self.get_params(deep=False))
        return matrix

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        texts = as_strings(X)
        if self.__sklearn_is_fitted__():
            self._measured(texts)
        else:
            self.fit_transform(texts)
        return self

    def transform(self, X: Any) -> Matrix:
        from scipy.sparse import vstack

        require_fitted(self)
        texts = as_strings(X)
        ends = np.fromiter(itertools.accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
        slices = threads.cut(ends + 20 * np.arange(len(ends)), _SLICE) or [(0, 0)]
        batches = (texts[start:stop] for start, stop in slices)
        blocks = list(threads.map_in_order(self._count, batches, self.n_jobs))
        matrix: Matrix = blocks[0] if len(blocks) == 1 else vstack(blocks, "csr")
        return _beside(matrix, self._call_functions(texts)) if self._functions else matrix

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        require_fitted(self)
        tags, functions = (f"tag={tag}" for tag in self._tags), (f"function={key}" for key in self._functions)
        return np.array([*self._counter.names, *tags, *functions], object)

    def moments(self) -> Moments:
        return self._moments

    def _measured(self, texts: list[str]) -> Matrix:
        matrix = self.transform(texts)
        self._moments = self._moments.including(matrix.data, matrix.indices, matrix.shape)
        return matrix

    def _set_up(
        self, counting: dict[str, Any], tagger: Any, tags: object, functions: object, weighting: object
    ) -> None:
        counter, chosen = PhraseCounter(**counting), _chosen_tags(tagger, tags)
        own = named("functions", functions)
        for key, function in own.items():
            if not callable(function):
                raise TypeError(f"functions[{key!r}] must be a function of a text, not {function!r:.60}")
        width = len(counter.names) + len(chosen) + len(own)
        if not width:
            raise ValueError("there is nothing to count: give lexicons, phrases, a tagger or functions")
        self._weighting = one_of("weighting", weighting, _WEIGHTINGS)
        self._counter, self._tagger, self._tags, self._functions = counter, tagger, chosen, own
        self._moments, self.n_features_out_ = Moments.zeros(width), width

    def _count(self, texts: list[str]) -> Matrix:
        weigh = _WEIGHTINGS[self._weighting]
        values, columns, offsets = self._counter.matcher.count(tuple(texts))
        matrix = as_matrix(
            weigh(values).astype(np.float32), columns.copy(), offsets, len(self._counter.names)
        )
        return _beside(matrix, weigh(self._count_tags(texts))) if self._tags else matrix

    def _count_tags(self, texts: list[str]) -> Floats:
        rows = self._tagger.predict([tokenize(text, lowercase=False) for text in texts])
        counts = [[row.count(tag) for tag in self._tags] for row in rows]
        return np.array(counts, np.float32).reshape(len(texts), len(self._tags))

    def _call_functions(self, texts: list[str]) -> Floats:
        columns = []
        for key, function in self._functions.items():
            columns.append(finite_floats(list(map(function, texts)), f"functions[{key!r}]"))
            if columns[-1].ndim != 1:
                raise ValueError(f"functions[{key!r}] must give one number; for more, use EncoderVectorizer")
        return np.column_stack(columns)

    def __sklearn_clone__(self) -> Self:
        # The tagger was trained beforehand and is only read, so a copy shares it.
        clone = super().__sklearn_clone__()
        clone.tagger = self.tagger
        return clone

    def __getstate__(self) -> State:
        saved = super().__getstate__()
        saved["params"] |= {name: _storable(getattr(self, name)) for name in (*_COUNTER_OPTIONS, "tags")}
        return saved

    def _state(self) -> State:
        return {
            "counting": self._counter.settings,
            "tagger": self._tagger if self._tagger is not self.tagger else None,
            "tags": self._tags,
            "functions": self._functions,
            "weighting": self._weighting,
            "moments": self._moments.state(),
        }

    def _restore(self, state: State) -> None:
        tagger, tags = (state["tagger"] or self.tagger, state["tags"]) if state["tags"] else (None, None)
        self._set_up(state["counting"], tagger, tags, state["functions"], state["weighting"])
        self._moments = Moments.restored(state.get("moments"), self.n_features_out_)


def _storable(value: Any) -> Any:
    """Word lists come as pandas columns and dict views too, which a model file cannot hold."""
    if isinstance(value, Mapping):
        return {key: _storable(item) for key, item in value.items()}
    is_plain = isinstance(value, str | tuple | set | frozenset) or not isinstance(value, Collection)
    return value if is_plain else list(value)


def _chosen_tags(tagger: Any, tags: object) -> list[str]:
    if tagger is None:
        if tags is not None:
            raise ValueError("tags needs a tagger: give a fitted one, such as tagger=CRFTagger().fit(...)")
        return []
    from linear_core.taggers.base import Tagger

    if not isinstance(tagger, Tagger):
        raise TypeError(f"tagger must be one of linear-core's taggers, not {tagger!r:.60}")
    require_fitted(tagger)
    if tagger.n_columns_ != 1:
        raise ValueError("tagger needs more than a word for each token: train one on words alone")
    chosen = list(tagger.classes_) if tags is None else strings("tags", tags)
    if unknown := set(chosen) - set(tagger.classes_):
        raise ValueError(f"tags has {min(unknown)!r}; the tagger knows {tagger.classes_!r:.300}")
    return chosen


def _beside(matrix: Matrix, columns: Floats) -> Matrix:
    return side_by_side_matrices([matrix, type(matrix)(columns)])
