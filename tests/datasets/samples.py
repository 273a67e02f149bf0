import numpy as np


def noisy_texts(n_rows, seed, length=12, rare=0.5):
    """Two classes. Three words lean toward the text's class, and the rest are enough to tell it by heart."""
    random = np.random.default_rng(seed)
    labels = (random.random(n_rows) < rare).astype(int)
    leaning = np.where(random.random((n_rows, 3)) < 0.7, labels[:, None], 1 - labels[:, None])
    words = np.hstack(
        [
            20 * leaning + random.integers(20, size=(n_rows, 3)),
            random.integers(40, 2000, (n_rows, length - 3)),
        ]
    )
    return [" ".join(f"w{word}" for word in row) for row in words.tolist()], labels.tolist()


def overconfidence(model, X, y):
    return model.predict_proba(X).max(axis=1).mean() - model.score(X, y)
