"""Small seeded problems, and the objective computed from its definition."""

import numpy as np
from scipy import sparse, special

import linear_core as lc

MODELS = [lc.MultinomialNB, lc.BernoulliNB, lc.LogisticRegression, lc.LinearSVM, lc.Perceptron, lc.NBSVM]


def topics(n_rows=240, n_classes=3, n_words=60, length=20, seed=0):
    """Word counts, drawn from a distribution for each class. The distributions depend on no seed."""
    words = np.random.default_rng(0).dirichlet(np.full(n_words, 0.5), n_classes)
    random = np.random.default_rng(seed + 1)
    y = random.permutation(np.arange(n_rows) % n_classes)
    return sparse.csr_matrix(random.multinomial(length, words[y]), dtype=np.float32), y


def tagged(n_rows=300, seed=0):
    """Rows that have any of four labels, each of which brings its own words."""
    random = np.random.default_rng(seed)
    truth = random.random((n_rows, 4)) < [0.5, 0.3, 0.2, 0.1]
    X = random.poisson(0.1 + 1.5 * np.repeat(truth, 8, axis=1))
    return sparse.csr_matrix(X, dtype=np.float32), truth


def noisy(n_rows=300, n_columns=6, n_classes=2, seed=0):
    """Dense signed features that no plane separates."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_columns))
    scores = X @ random.normal(size=(n_columns, n_classes)) + random.gumbel(size=(n_rows, n_classes))
    return X.astype(np.float32), scores.argmax(axis=1)


def total_loss(scores, y, loss):
    if loss == "log" and scores.shape[1] > 1:
        return -special.log_softmax(scores, axis=1)[np.arange(len(y)), y].sum()
    margins = np.where(y[:, None] == np.arange(scores.shape[1]) + (scores.shape[1] == 1), scores, -scores)
    if loss == "log":
        return np.logaddexp(0, -margins).sum()
    return (np.maximum(1 - margins, 0) ** (1 if loss == "hinge" else 2)).sum()


def objective(model, X, y, loss, C=1, l1_ratio=0):
    weights = np.column_stack([model.coef_, np.broadcast_to(model.intercept_, len(model.coef_))]).astype(
        float
    )
    penalty = l1_ratio * np.abs(weights).sum() + (1 - l1_ratio) / 2 * (weights**2).sum()
    return penalty + C * total_loss(X @ weights[:, :-1].T + weights[:, -1], y, loss)


def model_for(loss, **options):
    return lc.LogisticRegression(**options) if loss == "log" else lc.LinearSVM(loss=loss, **options)
