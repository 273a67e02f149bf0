"""A hidden Markov model's log probabilities, from counts.

Bayes' rule gives P(word | tag) = P(tag | word) P(word) / P(tag). For an unknown word P(tag | word) comes from
chains of ever more specific clues, each smoothed towards the one before (Brants 2000, who uses suffixes).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linear_core import memory
from linear_core.arrays import Floats, Ids, Offsets
from linear_core.taggers.form import ChainForm, zero_weights
from linear_core.taggers.tag_set import TagSet
from linear_core.taggers.token_index import TokenIndex

# (templates, exponent). The chains overlap in what they know, so each counts for less than in naive Bayes.
_CHAINS = [
    (["shape[0]", *(f"shape[0]|suffix{size}[0]" for size in range(1, 5))], 1.0),
    ([*(f"prefix{size}[0]" for size in range(1, 5)), "lower[0]"], 0.6),
]
_PARENT_WORDS = 3.0  # how many words' worth of evidence a clue takes from the clue before it


class Counts(NamedTuple):
    """`emissions` has rows (word, tag, count). `transitions` is [previous tag or start, tag]."""

    words: list[str]
    emissions: NDArray[np.int64]
    transitions: NDArray[np.int64]


def estimate(counts: Counts, tag_set: TagSet, n_columns: int, smoothing: float) -> ChainForm:
    """A clue weighs the log ratio of its distribution to its parent's, so a word's known clues add up to
    its most specific one. A known word's own weight replaces that sum with log P(word | tag)."""
    index = TokenIndex(["bias", *(line for lines, _ in _CHAINS for line in lines), "form[0]"], {}, n_columns)
    blanks = ("",) * (n_columns - 1)
    tokens = [(word, *blanks) for word in counts.words] if blanks else counts.words
    features = index.encode([tokens], grow=True).states.features.reshape(len(tokens), -1)
    form, n_tags = ChainForm(index, tag_set, zero_weights(index, tag_set)), len(tag_set)
    memory.require(
        32 * len(tokens) * n_tags, f"an HMM of {len(tokens):,} words and {n_tags:,} tags", "use fewer"
    )
    weights = form.states[:, :n_tags]
    word, tag, count = counts.emissions.T
    tag_counts = np.bincount(tag, count, n_tags)

    def totals(column: Ids, amounts: NDArray[np.float64]) -> tuple[Ids, Offsets, Offsets, Floats]:
        """A template's features, a word that has each, each word's feature, and [feature, tag] sums."""
        distinct, first, which = np.unique(column, return_index=True, return_inverse=True)
        sums = np.zeros((len(distinct), n_tags), np.float32)
        np.add.at(sums.ravel(), which[word] * n_tags + tag, amounts.astype(np.float32))
        return distinct, first, which, sums

    # Unknown words resemble rare ones, so each word has one vote however often it occurs.
    votes = count / np.bincount(word, count)[word]
    prior = (np.bincount(tag, votes, n_tags) / votes.sum()).astype(np.float32)
    weights[features[0, 0]] = np.log(prior / tag_counts)
    columns = iter(features.T[1:])
    evidence = np.zeros((len(tokens), n_tags), np.float32)
    for lines, exponent in _CHAINS:
        parents = np.broadcast_to(prior, evidence.shape)
        for _ in lines:
            column = next(columns)
            distinct, first, which, sums = totals(column, votes)
            smoothed = _smoothed(sums, parents[first], _PARENT_WORDS).clip(1e-30)
            weights[distinct] = exponent * np.log(smoothed / parents[first])
            parents = smoothed[which]
            evidence += weights[column]

    distinct, first, _, sums = totals(next(columns), count.astype(np.float64))
    evidence = evidence[first]
    guesses = prior * np.exp((evidence - evidence.max(axis=1, keepdims=True)).clip(-30))
    joint = (
        _smoothed(sums, guesses / guesses.sum(axis=1, keepdims=True), smoothing) * sums.sum(axis=1)[:, None]
    )
    steps_prior = (tag_set.mask()[:-1, :n_tags] == 0) * tag_counts / tag_counts.sum()
    with np.errstate(divide="ignore"):
        weights[distinct] = np.log(joint / joint.sum(axis=0)) - weights[features[0, 0]] - evidence
        steps = counts.transitions + smoothing * n_tags * steps_prior
        form.transitions[:-1, :n_tags] = np.log(steps / steps.sum(axis=1, keepdims=True).clip(1e-300))
    return form


def _smoothed(counts: Floats, prior: Floats, strength: float) -> Floats:
    result: Floats = (counts + strength * prior) / (counts.sum(axis=1, keepdims=True) + strength)
    return result
