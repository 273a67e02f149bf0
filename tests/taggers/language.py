"""A made-up language with names in it, and measures of a tagger on it."""

import numpy as np

import linear_core as lc

LABELS = ("PER", "LOC", "ORG")
_LETTERS = np.array(list("abcdefghiklmnoprstuv"))


def _words(generator, count):
    return ["".join(generator.choice(_LETTERS, generator.integers(3, 8))) for _ in range(count)]


_GENERATOR = np.random.default_rng(0)
_PLAIN = _words(_GENERATOR, 1500)
_NAMES = {label: [word.title() for word in _words(_GENERATOR, 400)] for label in (*LABELS, "NEW")}
_CUES = {label: _words(_GENERATOR, 4) for label in _NAMES}


def sentences(seed, count, labels=LABELS):
    """Words follow Zipf's law. Most names come after a cue for their label, and some are in lower case."""
    generator = np.random.default_rng(seed)

    def word(words):
        return words[int(len(words) ** generator.random()) - 1]

    rows = []
    for _ in range(count):
        row = [(word(_PLAIN), "O") for _ in range(generator.integers(1, 4))]
        for label in generator.choice(labels, generator.integers(1, 3)).tolist():
            row.append((word(_CUES[label] if generator.random() < 0.6 else _PLAIN), "O"))
            for role in "BI"[: generator.integers(1, 3)]:
                name = word(_NAMES[label])
                row.append((name if generator.random() < 0.9 else name.lower(), f"{role}-{label}"))
            row += [(word(_PLAIN), "O") for _ in range(generator.integers(1, 5))]
        rows.append(row)
    return [[word for word, _ in row] for row in rows], [[tag for _, tag in row] for row in rows]


def scores(tagger, data):
    return lc.span_metrics.span_scores(data[1], tagger.predict(data[0]))


def f1(tagger, data):
    return 100 * scores(tagger, data).f1


def overconfidence(tagger, data):
    """Mean confidence less accuracy, in points, on the tokens that are in a span or thought to be."""
    marginals, gold = np.concatenate(tagger.predict_proba(data[0])), np.concatenate(data[1])
    best = np.array(tagger.classes_)[marginals.argmax(axis=1)]
    named = (gold != "O") | (best != "O")
    return 100 * (marginals.max(axis=1)[named].mean() - (best == gold)[named].mean())
