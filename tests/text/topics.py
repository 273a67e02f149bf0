"""Made-up texts that are hard in the ways that real ones are: rare words, shared words, and classes alike."""

import numpy as np
import pytest

from linear_core import metrics

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
VOCABULARY, OWN = 6000, 300


class Topics:
    """Words follow Zipf's law. About the share `signal` tell of the class, or in some texts of the next."""

    def __init__(self, n_classes, length=12, signal=0.3, seed=0):
        self.n_classes, self.length, self.signal = n_classes, length, signal
        self.random = random = np.random.default_rng(seed)
        self.words = np.array(["".join(random.choice(SYLLABLES, 3)) for _ in range(VOCABULARY)])
        self.own = [random.choice(np.arange(50, VOCABULARY), OWN, replace=False) for _ in range(n_classes)]

    def text(self, label):
        random = self.random
        size = 2 + random.poisson(self.length)
        numbers = (VOCABULARY ** random.random(size)).astype(int) - 1
        signal, astray = self.signal * random.uniform(0.5, 1.5), random.beta(0.8, 5)
        for position in np.flatnonzero(random.random(size) < signal):
            topic = (label + (random.random() < astray)) % self.n_classes
            numbers[position] = self.own[topic][int(OWN ** random.random()) - 1]
        return " ".join(self.words[numbers])

    def rows(self, count, classes=None):
        labels = self.random.choice(list(classes or range(self.n_classes)), count).tolist()
        return [self.text(label) for label in labels], labels

    def tagged(self, count, classes=None):
        """With one or two labels a text."""
        (first, labels), (second, others) = self.rows(count, classes), self.rows(count, classes)
        return (
            [f"{a} {b}" if row % 3 == 0 else a for row, (a, b) in enumerate(zip(first, second, strict=True))],
            [
                sorted({a, b}) if row % 3 == 0 else [a]
                for row, (a, b) in enumerate(zip(labels, others, strict=True))
            ],
        )


def calibration_error(model, texts, labels):
    return metrics.calibration_error(labels, model.predict_proba(texts), model.classes_)


def assert_calibrated(model, texts, labels, gap=0.04, error=0.05):
    assert model.predict_proba(texts).max(axis=1).mean() == pytest.approx(model.score(texts, labels), abs=gap)
    assert calibration_error(model, texts, labels) <= error
