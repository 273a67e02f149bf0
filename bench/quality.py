"""Score answers and weights with code that is not the product's."""

from itertools import chain

import numpy as np
from scipy.special import logsumexp
from seqeval.metrics import f1_score as span_f1
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

BINARY_LOSSES = {
    "hinge": lambda margin: np.maximum(0, 1 - margin),
    "squared_hinge": lambda margin: np.maximum(0, 1 - margin) ** 2,
    "log": lambda margin: np.logaddexp(0, -margin),
}


def accuracy(gold, predicted):
    return 100 * float(np.mean(np.asarray(gold) == np.asarray(predicted)))


def tagging_score(gold, predicted):
    """Return span F1 by the CoNLL rule for BIO tags, and token accuracy for other tags."""
    tags = list(chain.from_iterable(gold))
    if all(tag == "O" or tag.startswith(("B-", "I-")) for tag in tags):
        return 100 * float(span_f1(gold, [list(row) for row in predicted]))
    return accuracy(tags, list(chain.from_iterable(predicted)))


def multilabel_f1(gold, predicted, average):
    binarizer = MultiLabelBinarizer().fit(gold)
    indicators = binarizer.transform(gold), binarizer.transform(predicted)
    return 100 * float(f1_score(*indicators, average=average, zero_division=0))


def calibration_error(confidence, correct, bins=10):
    """Return the expected calibration error of the top label, over bins of equal width."""
    bin_of = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(bin_of, confidence - correct)).sum() / len(confidence))


def objective(X, y, coef, intercept, loss, C):
    """Return ½‖w‖² + C·Σ loss, the intercept penalised too. `y` holds class numbers.

    With more than two classes, the log loss is softmax and the others are one-vs-rest.
    """
    weights = np.asarray(coef, np.float64).T
    scores = X @ weights + intercept
    if weights.shape[1] == 1:
        losses = BINARY_LOSSES[loss](scores[:, 0] * (2 * y - 1))
    elif loss == "log":
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    else:
        signs = np.where(np.arange(scores.shape[1]) == y[:, None], 1, -1)
        losses = BINARY_LOSSES[loss](scores * signs)
    return float((np.sum(weights**2) + np.sum(np.square(intercept))) / 2 + C * losses.sum())
