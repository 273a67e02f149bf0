"""Readers, model files and the command, beside the Python that a user would write."""

import csv
import gzip
import json
import pickle
from functools import partial

import pandas as pd
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import linear_core as lc
from bench import settings, synthetic
from bench.grid import inputs
from bench.grid.cells import PARITY, Contest, timed
from bench.jobs.text import CLASSIFIERS
from bench.measure import measure_process
from bench.peers.crfsuite import CRFsuite
from bench.peers.crfsuite_command import split_conll


def _columns(rows):
    rows = list(rows)
    return [row["text"] for row in rows], [row["label"] for row in rows]


def _read_table(path, opener=open, **options):
    with opener(path, "rt", encoding="utf-8", newline="") as file:
        return _columns(csv.DictReader(file, **options))


def _read_json_lines(path):
    with open(path, encoding="utf-8") as file:
        return _columns(map(json.loads, file))


def _read_frame(read, path):
    frame = read(path)
    return frame["text"].tolist(), frame["label"].tolist()


def _read_fasttext(path):
    with open(path, encoding="utf-8") as file:
        pairs = [line.rstrip("\n").split(" ", 1) for line in file]
    return [text for _, text in pairs], [label.removeprefix("__label__") for label, _ in pairs]


def _write_fasttext(frame, path):
    path.write_text(
        "".join(f"__label__{label} {' '.join(text.split())}\n" for text, label in frame.values), "utf-8"
    )


_to_csv = partial(pd.DataFrame.to_csv, index=False)
# By suffix: how to write a data frame, and the usual way to read the file.
TABLES = {
    "csv": (_to_csv, _read_table),
    "csv.gz": (_to_csv, partial(_read_table, opener=gzip.open)),
    "tsv": (partial(_to_csv, sep="\t"), partial(_read_table, delimiter="\t")),
    "jsonl": (lambda frame, path: frame.to_json(path, orient="records", lines=True), _read_json_lines),
    "txt": (_write_fasttext, _read_fasttext),
    "parquet": (pd.DataFrame.to_parquet, partial(_read_frame, pd.read_parquet)),
    "xlsx": (lambda frame, path: frame.to_excel(path, index=False), partial(_read_frame, pd.read_excel)),
}


def contests():
    for suffix in TABLES:
        yield Contest(
            "file", "read_texts", suffix, read_texts, (suffix,), "the format's library", need=PARITY
        )
    yield Contest("file", "read_conll", "English tags", read_conll, (), "plain Python", need=PARITY)
    yield Contest("file", "read_svmlight", "sparse", read_svmlight, (), "scikit-learn")
    for source in ("reviews", "questions"):
        yield Contest("file", "classifier", source, save_classifier, (source,), "scikit-learn")
    yield Contest("file", "tagger", "English tags", load_tagger, (), "CRFsuite")
    yield Contest("command", "linear-core", "reviews", command, (), "fastText")
    yield Contest("command", "linear-core", "English tags", tagging_command, (), "CRFsuite")


def _write(name, texts, labels):
    path = settings.cache_path(f"grid-{name}")
    TABLES[name.split(".", 1)[1]][0](pd.DataFrame({"text": texts, "label": labels}), path)
    return path


def read_texts(side, suffix):
    read, steps = lc.read_texts if side == "ours" else TABLES[suffix][1], {}
    for source in ("questions", "reviews"):
        split = inputs.load(source)
        path = _write(
            f"{source}.{suffix}", [" ".join(text.split()) for text in split.train], split.train_labels
        )
        read(path)
        steps[source] = timed(partial(read, path))
    return steps


def _write_conll(name, sentences, tags):
    path = settings.cache_path(f"grid-{name}.conll")
    path.write_text(
        "\n\n".join("\n".join(map(" ".join, pairs)) for pairs in map(zip, sentences, tags)), "utf-8"
    )
    return path


def read_conll(side):
    split = inputs.load("English tags")
    path = _write_conll("train", split.train, split.train_labels)
    return {"all": timed(partial(lc.read_conll if side == "ours" else split_conll, path))}


def read_svmlight(side):
    path = str(settings.cache_path("grid.svmlight"))
    dump_svmlight_file(*synthetic.sparse_matrix(2000, 2), path)
    return {"all": timed(partial(lc.read_svmlight if side == "ours" else load_svmlight_file, path))}


def save_classifier(side, source):
    split, path = inputs.load(source), settings.cache_path("grid.model")
    model = CLASSIFIERS[side]().fit(split.train, split.train_labels)
    load = lc.load if side == "ours" else lambda path: pickle.loads(path.read_bytes())
    return {"save": timed(lambda: model.save(path)), "load": timed(lambda: load(path))}


def load_tagger(side):
    """Load a model and tag a sentence."""
    split, path = inputs.load("English tags"), settings.cache_path("grid.model")
    if side == "ours":
        lc.CRFTagger().fit(split.train, split.train_labels).save(path)
        return {"load": timed(lambda: lc.load(path).predict_one(split.test[0]))}
    tagger = CRFsuite(path, "ap").fit(split.train, split.train_labels)
    return {"load": timed(lambda: tagger.load().predict_one(tagger.prepare(split.test[0])))}


def _training(side, run, data, model):
    """The peers only fit. By default the command also fits on parts of the data, for a held-out score."""
    scored = run("train", data, "-o", model)
    plain = run("train", data, "-o", model, "--no-score") if side == "ours" else scored
    return {"train": scored, "train --no-score": plain}


def command(side):
    """Whole processes. The peer is the script bench/peers/fasttext_command.py, with the same arguments."""
    split = inputs.load("reviews")
    train = _write("train.jsonl", split.train, split.train_labels)
    sizes = {"1": slice(1), "all": slice(None)}
    tests = {
        size: _write(f"{size}.jsonl", (split.test * 10)[rows], (split.test_labels * 10)[rows])
        for size, rows in sizes.items()
    }
    run = partial(
        measure_process, "-m", "linear_core" if side == "ours" else "bench.peers.fasttext_command", budget=1
    )
    model = settings.cache_path("grid.model")
    return {
        **_training(side, run, train, model),
        **{f"predict {size}": run("predict", model, path) for size, path in tests.items()},
        "eval": run("eval", model, tests["all"]),
        "explain": run("explain", model, "--file", tests["1"]),
        "info": run("info", model),
        "cv": run("cv", train),
    }


def tagging_command(side):
    """Whole processes, beside the script bench/peers/crfsuite_command.py."""
    split = inputs.load("English tags")
    train = _write_conll("train", split.train, split.train_labels)
    large = _write_conll("large", split.test * 10, split.test_labels * 10)
    run = partial(
        measure_process, "-m", "linear_core" if side == "ours" else "bench.peers.crfsuite_command", budget=1
    )
    model = settings.cache_path("grid.tagger")
    return {
        **_training(side, run, train, model),
        "predict all": run("predict", model, large),
        "eval": run("eval", model, large),
    }
