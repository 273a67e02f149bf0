"""The script that a user of CRFsuite would write in place of the `linear-core` command, for CoNLL."""

import sys
from pathlib import Path

from bench.peers.crfsuite import CRFsuite, feature_dicts


def split_conll(path):
    text = Path(path).read_text("utf-8")
    blocks = [[line.split() for line in block.splitlines()] for block in text.split("\n\n")]
    return [[row[0] for row in block] for block in blocks], [[row[-1] for row in block] for block in blocks]


def tagged(model, data):
    """Yield each sentence as (word, given tag, predicted tag) triples."""
    tagger = CRFsuite(model).load()
    for words, tags in zip(*split_conll(data), strict=True):
        yield zip(words, tags, tagger.predict_one(feature_dicts(words)), strict=True)


def train(data, _option, model):
    CRFsuite(model).fit(*split_conll(data))


def predict(model, data):
    for rows in tagged(model, data):
        print(*map(" ".join, rows), sep="\n", end="\n\n")


def evaluate(model, data):
    right = [given == predicted for rows in tagged(model, data) for _, given, predicted in rows]
    print(sum(right) / len(right))


if __name__ == "__main__":
    {"train": train, "predict": predict, "eval": evaluate}[sys.argv[1]](*sys.argv[2:])
