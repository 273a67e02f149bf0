import numpy as np
import pytest


def _reviews(n_rows, n_classes=2, seed=0, lists=False):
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


@pytest.fixture(scope="session")
def reviews():
    return _reviews
