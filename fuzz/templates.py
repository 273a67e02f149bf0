"""Feature templates and the tokens that they read: a tagger's number, template lines, NUL, sentences."""

import pickle

import numpy as np

import linear_core as lc
from tests.hardening.kinds import TEMPLATES

TAGGERS = [lc.CRFTagger, lc.MEMMTagger, lc.PerceptronTagger]
TAGS = ["O", "B-X", "I-X"]


def seeds(path):
    crfpp = ["U0:%x[-2,0]/%x[1,1]", "U0:%x[0,0]/%x[0,1]", "B1:%x[0,0]", "B"]
    numbers = ["number[0,1]|prefix3[32]", "tag[-1]|length[-1]", "shape4[0]|form[-32,1]"]
    for number, lines in enumerate([TEMPLATES, crfpp, numbers, lc.TokenFeatures.default_templates(2)]):
        yield bytes([number]) + ("\n".join(lines) + "\0New/1 Zealand/2.5 é/-3\nİß/0 東京/1e3").encode()


def check(data, path):
    lines, _, text = data[1:].decode("utf-8", "surrogateescape").partition("\0")
    sentences = [[token.partition("/")[::2] for token in line.split(" ")] for line in text.split("\n")]
    tags = [[TAGS[place % 3] for place in range(len(sentence))] for sentence in sentences]
    features = lc.TokenFeatures(lines.split("\n"), {"place": ["new zealand", "é"]})
    tagger = TAGGERS[sum(data[:1]) % 3](features, max_epochs=2)
    unseen = [[(word[::-1], other) for word, other in sentence] for sentence in sentences]
    try:
        tagger.fit(sentences, tags).partial_fit(unseen[:1], tags[:1])
        marginals = np.concatenate(tagger.predict_proba(sentences + unseen))
    except ValueError:
        return
    np.testing.assert_allclose(marginals.sum(axis=1), 1, atol=1e-3)
    assert pickle.loads(pickle.dumps(tagger)).predict(unseen) == tagger.predict(unseen)
    tagger.explain(sentences[0], 0)
    tagger.top_features()
