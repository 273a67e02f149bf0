"""The script that a user of fastText would write in place of each `linear-core` command, for JSON Lines."""

import json
import sys

import fasttext

from bench.peers.fasttext import FastText, spaced


def rows(path):
    with open(path, encoding="utf-8") as file:
        yield from map(json.loads, file)


def fit(records):
    return FastText().fit([row["text"] for row in records], [row["label"] for row in records])


def train(data, _option, model):
    fit(list(rows(data))).save(model)


def predict(model, data):
    classify = fasttext.load_model(model).predict
    for row in rows(data):
        (label,), (probability,) = classify(spaced(row["text"]))
        print(json.dumps(row | {"predicted": label, "probability": float(probability)}))


def evaluate(model, data):
    print(fasttext.load_model(model).predict([spaced(row["text"]) for row in rows(data)])[0][:1])


def explain(model, _option, data):
    """Score each word alone, which is as near as fastText comes."""
    classify = fasttext.load_model(model).predict
    for row in rows(data):
        print(classify(spaced(row["text"]).split()))


def info(model):
    print(fasttext.load_model(model).labels)


def cross_validate(data, folds=5):
    records = list(rows(data))
    for fold in range(folds):
        model = fit([row for number, row in enumerate(records) if number % folds != fold])
        print(model.predict([spaced(row["text"]) for row in records[fold::folds]]))


if __name__ == "__main__":
    commands = {
        "train": train,
        "predict": predict,
        "eval": evaluate,
        "explain": explain,
        "info": info,
        "cv": cross_validate,
    }
    commands[sys.argv[1]](*sys.argv[2:])
