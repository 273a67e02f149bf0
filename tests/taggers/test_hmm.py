import itertools
import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

import linear_core as lc


def test_unsmoothed_estimates_are_relative_counts():
    coins = lc.HMMTagger(smoothing=0).fit([["toss"]] * 4, [["H"], ["H"], ["H"], ["T"]])
    assert coins.predict_marginals([["toss"]]) == [[pytest.approx({"H": 0.75, "T": 0.25})]]
    data = [list("HHHT!")], [["coin"] * 4 + ["stop"]]
    tagger = lc.HMMTagger(smoothing=0).fit(*data)
    assert math.exp(tagger.explain(["H"], 0).score) == pytest.approx(0.75, rel=1e-5)
    steps = {(a, b): math.exp(weight) for a, b, weight in tagger.top_transitions()}
    assert steps == pytest.approx({("coin", "coin"): 0.75, ("coin", "stop"): 0.25})
    with pytest.raises(ValueError, match="smoothing"):
        tagger.predict_one(["!", "H"])
    assert min(p for _, p in lc.HMMTagger().fit(*data).predict_nbest([["!", "H"]], 4)[0]) > 0


def test_an_unknown_word_leaves_an_hmms_neighbours_alone(entities):
    tags = lc.HMMTagger().fit(*entities).predict_one(["Maria", "Lindqvist", "zzyzxed", "in", "Oslo", "."])
    assert tags == ["B-PER", "I-PER", "O", "O", "B-LOC", "O"]


def test_an_hmm_in_batches_equals_one_fit(entities):
    tagger = lc.HMMTagger()
    for sentence, tags in list(zip(*entities, strict=True))[::-1]:
        tagger.partial_fit([sentence], [tags])
    sentences = [["Unseen", "words", "in", "Oslo"], *entities[0]]
    expected = lc.HMMTagger().fit(*entities).predict_proba(sentences)
    np.testing.assert_allclose(
        np.concatenate(tagger.predict_proba(sentences)), np.concatenate(expected), atol=1e-4
    )


def test_what_an_hmms_tables_leave_out_is_impossible():
    tagger = lc.HMMTagger.from_weights(
        {"N": {"fish": -1, "cat": -9}, "V": {"fish": -2}}, {"N": {"V": 0}, "V": {"N": 0}}
    )
    assert tagger.predict_one(["cat", "fish", "unlisted"]) == ["N", "V", "N"]


def branches(word):
    """A word's nodes by their names, each branch from the top down."""
    classes = ("x" if c.islower() else "X" if c.isupper() else "d" if c.isdigit() else "a" for c in word)
    shape, lower = "".join(key for key, _ in itertools.groupby(classes)), word.lower()
    sizes = range(1, min(len(word) + 1, 4) + 1)
    endings = [f"shape[0]={shape}", *(f"shape[0]|suffix{n}[0]={shape}|{lower[-n:]}" for n in sizes)]
    beginnings = [f"prefix{n}[0]={lower[:n]}" for n in sizes] + [f"lower[0]={lower}"] * ("x" in shape.lower())
    return [(endings, 1.0), (beginnings, 0.6)]


class PlainHmm:
    def __init__(self, pairs, tags, smoothing):
        cells = Counter(pairs)
        counts = {word: np.array([cells[word, tag] for tag in tags]) for word, _ in pairs}
        self.votes = defaultdict(float)
        for word, row in counts.items():
            for names, _ in branches(word):
                for name in names:
                    self.votes[name] += row / row.sum()
        self.prior = np.mean([row / row.sum() for row in counts.values()], axis=0)
        self.bias = np.log(self.prior / sum(counts.values()))
        joint = {}
        for word, row in counts.items():
            guess = self.prior * np.exp(sum(self.nodes(word).values()))
            joint[word] = (row + smoothing * guess / guess.sum()) * row.sum() / (row.sum() + smoothing)
        self.known = {word: np.log(row / sum(joint.values())) for word, row in joint.items()}

    def nodes(self, word):
        found = {}
        for names, exponent in branches(word):
            known, chance = list(itertools.takewhile(self.votes.__contains__, names)), self.prior
            for name in known:
                chance = (self.votes[name] + 3 * chance) / (self.votes[name].sum() + 3)
            found |= {name: exponent * np.log(chance / self.prior) for name in known[-1:]}
        return found


@pytest.mark.parametrize("n_tags", [2, 11])
def test_weights_and_their_names_equal_those_of_a_plain_twin(n_tags):
    generator, tags = random.Random(n_tags), list(range(n_tags))
    words = ["".join(generator.choices("abAé7가", k=generator.randrange(7))) for _ in range(900)]
    pairs = [(word, (len(word) + generator.randrange(3) ** 3) % n_tags) for word in words[:700]]
    pairs += [("b", tag) for tag in tags]
    tagger = lc.HMMTagger(smoothing=0.5).fit(*([column] for column in zip(*pairs, strict=True)))
    twin = PlainHmm(pairs, tags, 0.5)
    for word, tag in zip(words[600:], itertools.cycle(tags)):
        explanation, known = tagger.explain([word], 0, tag), word in twin.known
        expected = {f"form[0]={word}": twin.known[word]} if known else twin.nodes(word)
        terms = {name: value for name, value in explanation.contributions if name != "first token"}
        assert terms == pytest.approx({name: row[tag] for name, row in expected.items()}, abs=1e-4)
        assert explanation.bias == pytest.approx(0 if known else twin.bias[tag], abs=1e-4)


def test_spellings_of_one_word_share_their_counts():
    tagger = lc.HMMTagger(smoothing=0).fit([["cafe\u0301", "café", "don’t", "tea"]], [["N", "N", "V", "N"]])
    for word, name, chance in [("cafe\u0301", "café", 2 / 3), ("don't", "don't", 1), ("don’t", "don't", 1)]:
        terms = dict(tagger.explain(["tea", word], 1).contributions)
        assert math.exp(terms.get(f"form[0]={name}", 0)) == pytest.approx(chance)
        assert not any(term.startswith("shape") for term in terms)
