"""Models that CRFsuite saved."""

import numpy as np
import pycrfsuite

import linear_core as lc

SENTENCE = [{"a": 1.0}, {"b": "é", "a": -2.0}, {"c": 1.0}]


def seeds(path):
    for tags in (["B-X", "I-X", "O"], ["x", "y", "x"], ["x", "x", "x"]):
        trainer = pycrfsuite.Trainer(verbose=False)
        trainer.append(SENTENCE, tags)
        trainer.train(str(path))
        yield path.read_bytes()


def check(data, path):
    # The header's size is put right, or nearly every change of length would stop there.
    path.write_bytes(data[:4] + len(data).to_bytes(4, "little") + data[8:])
    try:
        tagger = lc.load_crfsuite(path)
    except ValueError as error:
        assert path.name in str(error)
        return
    np.testing.assert_allclose(tagger.predict_proba([SENTENCE])[0].sum(axis=1), 1, atol=1e-3)
    tagger.predict_nbest([SENTENCE], 3)
    tagger.explain(SENTENCE, 1)
    tagger.save(path)
    assert lc.load(path).predict_one(SENTENCE) == tagger.predict_one(SENTENCE)
