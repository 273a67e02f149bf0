"""The rows of docs/migrating.md for CRFsuite: what is the same, and what the page says differs."""

import numpy as np
import pytest

import linear_core as lc

pycrfsuite = pytest.importorskip("pycrfsuite")

RANDOM = np.random.default_rng(0)
STATES = RANDOM.choice(3, (12, 40), p=[0.6, 0.3, 0.1]).cumsum(axis=1) % 3
TAGS = np.array(list("xyz"))[STATES].tolist()
SENTENCES = [
    [{"word": f"w{2 * state + RANDOM.integers(4)}"} for state in sentence] for sentence in STATES.tolist()
]


@pytest.fixture
def train(tmp_path):
    def peer(algorithm="lbfgs", **options):
        everything = {"feature.possible_states": True, "feature.possible_transitions": True}
        trainer, tagger = pycrfsuite.Trainer(algorithm, everything | options, False), pycrfsuite.Tagger()
        for sentence, tags in zip(SENTENCES, TAGS, strict=True):
            trainer.append(sentence, tags)
        trainer.train(str(tmp_path / "model"))
        tagger.open(str(tmp_path / "model"))
        return tagger

    return peer


def marginals(peer):
    peer.set(SENTENCES[0])
    return np.array([[peer.marginal(tag, i) for tag in "xyz"] for i in range(len(SENTENCES[0]))])


@pytest.mark.parametrize(("c1", "c2"), [(0, 10), (5, 2)])
def test_the_penalties_match_better_than_at_half_or_double(train, c1, c2):
    tagger = lc.CRFTagger(lc.GivenFeatures(), l1=c1, l2=2 * c2, max_epochs=300).fit(SENTENCES, TAGS)
    (found,) = tagger.predict_proba(SENTENCES[:1])
    gaps = [np.abs(found - marginals(train(c1=f * c1, c2=f * c2))).mean() for f in (0.5, 1, 2)]
    assert gaps[1] < min(0.015, gaps[0], gaps[2])


def test_the_averaged_perceptron_is_as_accurate(train):
    peer, tagger = train("ap"), lc.PerceptronTagger(lc.GivenFeatures()).fit(SENTENCES, TAGS)
    found, expected = tagger.predict(SENTENCES), [peer.tag(sentence) for sentence in SENTENCES]
    assert np.equal(found, TAGS).mean() > np.equal(expected, TAGS).mean() - 0.03


def test_each_question_to_a_loaded_model(train, tmp_path):
    peer, sentence = train(), SENTENCES[0][:6]
    tagger, tags = lc.load_crfsuite(tmp_path / "model"), peer.tag(sentence)
    assert tagger.predict_one(sentence) == tagger.predict([sentence])[0] == tags
    assert tagger.predict_marginals([sentence])[0][2]["y"] == pytest.approx(peer.marginal("y", 2), abs=1e-5)
    assert tagger.predict_nbest([sentence], 1)[0][0][1] == pytest.approx(peer.probability(tags), 1e-4)
    assert list(tagger.classes_) == peer.labels()
    transitions = {(before, tag): weight for before, tag, weight in tagger.top_transitions(9)}
    assert transitions == pytest.approx(peer.info().transitions, abs=1e-5)
    for tag, ((feature, weight),) in tagger.top_features(1).items():
        assert weight == pytest.approx(peer.info().state_features[feature, tag], abs=1e-5)
