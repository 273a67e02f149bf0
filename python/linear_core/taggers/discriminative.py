"""The taggers that learn a weight for each feature and tag: CRF, MEMM and averaged perceptron."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from linear_core._core import chain
from linear_core.base.options import flag, real_number, seed_of, whole_number
from linear_core.estimator.base import State
from linear_core.estimator.compression import shrunk
from linear_core.runtime.arrays import Ids, stored_array
from linear_core.runtime.threads import thread_count
from linear_core.taggers import resizing
from linear_core.taggers.base import Sentences, Tagger
from linear_core.taggers.corpus import Examples, build_corpus, checked_examples
from linear_core.taggers.form import ChainForm, zero_weights
from linear_core.taggers.given_features import GivenFeatures, GivenIndex
from linear_core.taggers.known_weights import TagWeights, Weights, known_form
from linear_core.taggers.rows import TrainableIndex, copied
from linear_core.taggers.token_features import TokenFeatures, new_token_index
from linear_core.taggers.token_index import TokenIndex
from linear_core.taggers.training import Recipe, Run, Trace, train
from linear_core.validation.sentences import as_sentences, matching_offsets

Features = TokenFeatures | GivenFeatures | None
_WEIGHT_BUDGET = 512 << 20  # bytes, when max_features is None
_ENOUGH_TOKENS = 100_000  # below this, more passes make up for fewer steps
_MOST_EPOCHS = 50


class DiscriminativeTagger(Tagger):
    """The options are described in docs/tagging.md."""

    _recipe: ClassVar[Recipe]
    _trace = Trace()
    n_iter_: int

    def __init__(
        self,
        features: Features = None,
        *,
        max_epochs: int | None = None,
        max_features: int | None = None,
        scheme: str | None = "auto",
        n_jobs: int | None = 1,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self.features = features
        self.max_epochs = max_epochs
        self.max_features = max_features
        self.scheme = scheme
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def from_weights(
        cls,
        weights: Weights,
        transitions: Any = None,
        *,
        start: TagWeights = None,
        end: TagWeights = None,
        features: Features = None,
        scheme: str | None = "auto",
    ) -> Self:
        """A tagger with the weights `{tag: {feature: weight}}`, by default over `GivenFeatures`.

        `transitions` is `{previous: {tag: weight}}`, `{(previous, tag): weight}` or a table in the order of
        `weights`. What is not listed weighs 0.
        """
        tagger = cls(GivenFeatures() if features is None else features, scheme=scheme)
        index = tagger._new_index(None)
        tagger._adopt(known_form(index, weights, transitions, start, end, scheme, local=cls._is_local()))
        return tagger

    def fit(
        self, sentences: Sentences, tags: Sentences, *, dev: tuple[Sentences, Sentences] | None = None
    ) -> Self:
        """Learn from lists of tokens and lists of tags. With `dev`, keep the pass that tags it best."""
        examples = checked_examples(sentences, tags, self.scheme, None, whole=True)
        epochs = min(
            round(self._recipe.epochs * max(_ENOUGH_TOKENS / len(examples.gold), 1) ** 0.5), _MOST_EPOCHS
        )
        run = replace(self._run(epochs), decays=True, judge=None if dev is None else self._judge(dev))
        form, trace, passes = self._learn(examples, None, run)
        # Later batches start a new average, which so many earlier steps would otherwise drown.
        trace = trace._replace(latest=None, clock=0.0)
        if run.l1:
            form, trace = resizing.pruned(form, trace, 0)
        self._fitted, self._trace, self.n_iter_ = form, trace, passes
        return self

    def partial_fit(self, sentences: Sentences, tags: Sentences) -> Self:
        """Go on from the current weights with one pass, or `max_epochs`. New tags and features are added."""
        earlier = self._fitted
        examples = checked_examples(
            sentences, tags, self.scheme, earlier.tag_set if earlier else None, whole=False
        )
        self._fitted, self._trace, self.n_iter_ = self._learn(examples, earlier, self._run(1))
        return self

    def prune(self, min_weight: float = 0.1) -> Self:
        """Drop, in place, every feature none of whose weights is larger than `min_weight` in magnitude."""
        self._fitted, self._trace = resizing.pruned(
            self._form, self._trace, real_number("min_weight", min_weight)
        )
        return self

    def compress(self, max_bytes: int | None = None) -> Self:
        """A copy with only the features that matter most and a byte a weight, whose file fits in `max_bytes`.

        The default is a sixteenth of the present size, or 1 MB if that is more.
        """
        order = resizing.by_importance(self._form)
        return shrunk(self, lambda share: self._rounded(order[: round(share * len(order))]), max_bytes)

    def _rounded(self, features: Ids) -> Self:
        twin = copy(self)
        twin._fitted = resizing.rounded(self._form, features)
        twin._trace = Trace(self._trace.tokens, rounded=True)
        return twin

    def _is_compressed(self) -> bool:
        return self._trace.rounded

    @classmethod
    def _is_local(cls) -> bool:
        return cls._recipe.method == chain.Method.MEMM

    def _penalties(self) -> tuple[float, float]:
        return 0.0, 0.0

    def _adopt(self, form: ChainForm) -> None:
        self._fitted, self._trace, self.n_iter_ = form, Trace(), 0

    def _new_index(self, n_columns: int | None) -> TrainableIndex:
        if isinstance(self.features, GivenFeatures):
            return GivenIndex()
        if self.features is not None and not isinstance(self.features, TokenFeatures):
            raise TypeError(
                f"features must be TokenFeatures(...) or GivenFeatures(), not {self.features!r:.60}"
            )
        return new_token_index(self.features or TokenFeatures(), n_columns)

    def _run(self, epochs: int) -> Run:
        if self.max_epochs is not None:
            epochs = whole_number("max_epochs", self.max_epochs, 1)
        seed, progress = seed_of(self.random_state), flag("progress", self.progress)
        return Run(epochs, False, *self._penalties(), thread_count(self.n_jobs), seed, progress)

    def _judge(self, dev: Any) -> Callable[[ChainForm], float]:
        if not isinstance(dev, tuple | list) or len(dev) != 2:
            raise TypeError("dev must be a pair: (sentences, tags)")
        sentences, tags = as_sentences(dev[0], "dev"), as_sentences(dev[1], "dev's tags", "tags")
        if not matching_offsets(sentences, tags, "dev tokens", "dev tags")[-1]:
            raise ValueError("dev holds no tokens: give some, or leave it out")
        candidate = type(self)(n_jobs=self.n_jobs)

        def accuracy(form: ChainForm) -> float:
            candidate._adopt(form)
            return candidate.score(sentences, tags)

        return accuracy

    def _learn(self, examples: Examples, earlier: ChainForm | None, run: Run) -> tuple[ChainForm, Trace, int]:
        """Works on copies, so that a failure leaves the tagger as it was."""
        most = None if self.max_features is None else whole_number("max_features", self.max_features, 1)
        corpus, index = build_corpus(
            examples,
            self._new_index(examples.n_columns) if earlier is None else copied(earlier.trainable),
            most,
            _WEIGHT_BUDGET // (4 * examples.tag_set.stride),
            run.threads,
        )
        form = ChainForm(index, examples.tag_set, zero_weights(index, examples.tag_set), self._is_local())
        adaptive = self._recipe.method != chain.Method.PERCEPTRON
        trace = Trace(curvature=np.zeros(len(form.weights), np.float32) if adaptive else None)
        if earlier is not None:
            trace = resizing.carried_over(earlier, self._trace, form, trace.curvature)
        return train(form, trace, corpus, self._recipe, run)

    def _state(self) -> State:
        return {"form": self._form.state(), "n_iter": self.n_iter_, **self._trace._asdict()}

    def _restore(self, state: State) -> None:
        form = ChainForm.restored(state["form"], {"given": GivenIndex, "templates": TokenIndex})
        curvature, latest = state["curvature"], state["latest"]
        if curvature is not None:
            curvature = stored_array("curvature", curvature, np.float32, form.weights.shape[:1], (0, 1e38))
        if latest is not None:
            latest = stored_array("latest", latest, np.float32, form.weights.shape)
        tokens, clock = whole_number("tokens", state["tokens"]), real_number("clock", state["clock"], 0, 1e18)
        trace = Trace(tokens, curvature, latest, clock, flag("rounded", state.get("rounded", False)))
        self._fitted, self._trace, self.n_iter_ = form, trace, whole_number("n_iter", state["n_iter"])


class _LikelihoodTagger(DiscriminativeTagger):
    def __init__(
        self,
        features: Features = None,
        *,
        l2: float = 0.1,
        l1: float = 0.0,
        max_epochs: int | None = None,
        max_features: int | None = None,
        scheme: str | None = "auto",
        n_jobs: int | None = 1,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        super().__init__(features, max_epochs=max_epochs, max_features=max_features, scheme=scheme)
        self.l2, self.l1 = l2, l1
        self.n_jobs, self.random_state, self.progress = n_jobs, random_state, progress

    def _penalties(self) -> tuple[float, float]:
        return real_number("l1", self.l1, 0, 1e9), real_number("l2", self.l2, 0, 1e9)


class CRFTagger(_LikelihoodTagger):
    """A linear-chain conditional random field: P(tags | tokens) ∝ exp(score), normalised over sequences."""

    _recipe = Recipe(chain.Method.CRF, rate=0.3, margin=0.0, epochs=7)


class MEMMTagger(_LikelihoodTagger):
    """A maximum-entropy Markov model: each tag is a softmax, given the previous tag and the sentence."""

    _recipe = Recipe(chain.Method.MEMM, rate=0.3, margin=0.0, epochs=7)


class PerceptronTagger(DiscriminativeTagger):
    """An averaged structured perceptron. Its probabilities read its scores as a CRF's."""

    _recipe = Recipe(chain.Method.PERCEPTRON, rate=0.06, margin=1.5, epochs=10)
