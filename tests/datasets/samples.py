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


def reviews(n_rows, n_classes=2, seed=0, lists=False):
    """Noisy texts, sorted by class: a few of each text's words lean toward its class."""
    random = np.random.default_rng(seed)
    classes = np.sort(random.integers(n_classes, size=n_rows))
    words = np.minimum(random.zipf(1.3, (n_rows, 12)), 3000)
    leaning = np.where(
        random.random((n_rows, 4)) < 0.6, classes[:, None], random.integers(n_classes, size=(n_rows, 4))
    )
    cues = random.integers(20, size=(n_rows, 4))
    texts = [
        " ".join([*(f"w{word}" for word in row), *(f"c{k}x{cue}" for k, cue in zip(lean, own, strict=True))])
        for row, lean, own in zip(words.tolist(), leaning.tolist(), cues.tolist(), strict=True)
    ]
    labels = [f"class {k}" for k in classes]
    if lists:
        labels = [
            [label, "has w2"][: 1 + (2 in row)] for label, row in zip(labels, words.tolist(), strict=True)
        ]
    return texts, labels
