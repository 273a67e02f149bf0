"""A classifier's labels together with how sure it is, from one pass over the input."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from linear_core.base.records import record

if TYPE_CHECKING:
    from linear_core.metrics import Evaluation


@record
class Answers:
    """`values` is [items, classes]: probabilities if the model has them, and else scores."""

    labels: list[Any]
    classes: list[Any]
    values: NDArray[Any]
    are_probabilities: bool
    multilabel: bool

    def evaluate(self, gold: Sequence[Any]) -> "Evaluation":
        from linear_core.metrics import evaluate

        return evaluate(gold, self.labels, self.values if self.are_probabilities else None, self.classes)

    def doubts(self, gold: Sequence[Any]) -> NDArray[np.float64]:
        """How strongly each item's given label is contradicted. Above 0 the model prefers another answer.

        This is the best other class's value less the given class's, the "normalized margin" of confident
        learning. With several labels it is the worst such gap between a label's absence and its presence.
        """
        from linear_core.metrics import label_matrix

        truth = label_matrix(gold, self.classes)
        if self.multilabel:
            margins = 2 * self.values - 1 if self.are_probabilities else self.values
            gaps = np.where(truth, -margins, margins).max(axis=1)
        else:
            least = self.values.min(initial=0)
            gaps = np.where(truth, least, self.values).max(axis=1)
            gaps -= np.where(truth, self.values, least).max(axis=1)
        return np.asarray(gaps, np.float64)


def matrix_model(classifier: Any) -> Any:
    """The part of a fitted classifier that turns scores into answers."""
    return getattr(classifier, "model_", classifier)


def answer(classifier: Any, inputs: Any, abstain_below: float | None = None) -> Answers:
    """What a fitted `TextClassifier` makes of texts, or a matrix model of rows."""
    scores = classifier.decision_function(inputs)
    scores = scores[:, None] if scores.ndim == 1 else scores
    model = matrix_model(classifier)
    if abstain_below is None:
        abstain_below = getattr(classifier, "abstain_below", None)
    labels = model.labels_from_scores(scores, abstain_below)
    classes = model.classes_.tolist()
    if getattr(labels, "ndim", 1) == 2:
        labels = [np.flatnonzero(row).tolist() for row in labels]
    has_probabilities = hasattr(model, "predict_proba")
    if has_probabilities:
        scores = model.probabilities_from_scores(scores)
    elif scores.shape[1] < len(classes):
        scores = np.hstack([-scores, scores])
    labels = labels if isinstance(labels, list) else labels.tolist()
    return Answers(labels, classes, scores, has_probabilities, model.multilabel_)


def answer_tokens(tagger: Any, sentences: Sequence[Any]) -> Answers:
    """The best tags and the marginals of all tokens, one sentence after another."""
    tags = [tag for sentence in tagger.predict(sentences) for tag in sentence]
    marginals = np.concatenate(
        [np.zeros((0, len(tagger.classes_)), np.float32), *tagger.predict_proba(sentences)]
    )
    return Answers(tags, list(tagger.classes_), np.minimum(marginals, 1), True, False)


def is_tagger(model: object) -> bool:
    return hasattr(type(model), "predict_nbest")
