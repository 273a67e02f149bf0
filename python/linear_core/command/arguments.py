"""The command's options and help. Nothing heavy is imported here, so that `--help` is quick."""

import argparse
import re
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from linear_core import __version__
from linear_core.escaping import printable

CLASSIFIERS = {
    "svm": "LinearSVM",
    "logistic": "LogisticRegression",
    "nbsvm": "NBSVM",
    "multinomial-nb": "MultinomialNB",
    "bernoulli-nb": "BernoulliNB",
    "perceptron": "Perceptron",
}
TAGGERS = {"crf": "CRFTagger", "memm": "MEMMTagger", "hmm": "HMMTagger", "perceptron": "PerceptronTagger"}
_FORMATS = "csv, tsv, jsonl, fasttext, lines, folder, brat, parquet, excel, svmlight, conll, conllu or spans"
_EITHER = argparse.BooleanOptionalAction

_EXAMPLES = {
    "train": [
        "train tickets.csv -o tickets.lcm",
        "train export.xlsx -o tickets.lcm --text-column subject --text-column body --label-column team",
        "train reviews.jsonl.gz -o reviews.lcm --model nbsvm --words 1-3",
        "train treebank.conllu -o pos.lcm",
    ],
    "predict": [
        "predict tickets.lcm new.csv -o labelled.csv",
        "predict tickets.lcm --top 3 < lines.txt",
        "predict quality.lcm corpus.jsonl.gz --keep good --threshold 0.9 --rows-only",
    ],
    "eval": ["eval tickets.lcm test.csv --report report.html", "eval pos.lcm test.conllu --json"],
    "cv": ["cv tickets.csv", "cv tickets.csv --folds 10 --suspects 100 --json"],
    "explain": ['explain tickets.lcm "I was charged twice"', "explain tickets.lcm --file new.csv --json"],
    "info": ["info tickets.lcm --top 20"],
    "compress": ["compress tickets.lcm -o small.lcm --size 2MB --test test.csv"],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"linear-core: error: {printable(message)}; see '{self.prog} --help'\n")


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _positive(text: str) -> int:
    if not _count(text):
        raise argparse.ArgumentTypeError("give at least 1")
    return int(text)


def _folds(text: str) -> int:
    if _count(text) < 2:
        raise argparse.ArgumentTypeError("give at least 2")
    return int(text)


def _lengths(text: str) -> tuple[int, int] | str:
    if text == "none":
        return text
    low, _, high = text.partition("-")
    if _positive(low) > _positive(high or low):
        raise argparse.ArgumentTypeError(f"give the shorter length first, as {high}-{low}")
    return int(low), int(high or low)


def _number(text: str) -> float:
    """A count, or with a decimal point a share."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number") from None


def _probability(text: str) -> float:
    if not 0 <= _number(text) <= 1:
        raise argparse.ArgumentTypeError("give a probability from 0 to 1")
    return float(text)


def _size(text: str) -> int:
    if not (parts := re.fullmatch(r"([0-9]+\.?[0-9]*) ?([KMG]?)B?", text.upper())):
        raise argparse.ArgumentTypeError("give a size such as 500KB or 2MB")
    return int(float(parts[1]) * {"": 1, "K": 1e3, "M": 1e6, "G": 1e9}[parts[2]])


def _delimiter(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _examples(lines: list[str]) -> str:
    return "examples:\n" + "\n".join(f"  linear-core {line}" for line in lines)


def _add_reading(parser: argparse.ArgumentParser, *, labelled: bool = True) -> None:
    about = "A column is a name, a path such as doc.text, or a number from 1."
    add = parser.add_argument_group("reading", about).add_argument
    add("--format", help=f"{_FORMATS} (default: told from the file)")
    add("--encoding", default="utf-8-sig", metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--text-column", action="append", metavar="COLUMN", help="repeat it to join several")
    if labelled:
        add("--label-column", action="append", metavar="COLUMN", help="repeat it for a 0/1 column a label")
        add("--label-names", type=_names, metavar="A,B", help="of labels or tags that are numbers, from 0")
        add("--multilabel", action=_EITHER, help="whether a text may have several labels, or none")
        add("--skip-unlabelled", action="store_true", help="leave out rows that have no label")
        add("--offsets", choices=["characters", "utf-16"], help="what the offsets of spans count")
    add("--label-separator", metavar="TEXT", help="what stands between a row's several labels")
    add("--label-prefix", metavar="TEXT", help="of fastText's labels (default: __label__)")
    add("--delimiter", type=_delimiter, metavar="CHARACTER", help="what stands between cells, or 'tab'")
    add("--quoted", action=_EITHER, help="whether double quotes enclose cells")
    add("--header", action=_EITHER, help="whether the table has a header")
    add("--sheet", metavar="NAME", help="of an Excel workbook (default: the first)")
    add("--records", metavar="KEY", help="of a JSON object, the list that holds the rows")
    add("--tag-column", metavar="COLUMN", help="(default: in CoNLL the last, in CoNLL-U upos)")
    add("--token-columns", type=_names, metavar="A,B", help="what a tagger sees")
    add("--sentence-column", metavar="COLUMN", help="of a table with a token a row")
    add("--one-based", action=_EITHER, help="whether svmlight's index 1 is the model's first column")


def _add_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model", "With none of these, a tuned classifier or a CRF.").add_argument
    names = list(CLASSIFIERS | TAGGERS)
    add("--model", choices=names, metavar="NAME", help=", ".join(names))
    add("--task", choices=["classify", "tag"], help="(default: follows from the file and the model)")
    add("--class-weight", action="append", metavar="WEIGHT", help="'balanced', or LABEL=NUMBER repeated")
    add("-C", type=float, metavar="NUMBER", help="weight of the loss against the penalty")
    add("--alpha", type=float, metavar="NUMBER", help="smoothing of naive Bayes and NBSVM")
    add("--l1", type=float, metavar="NUMBER", help="a tagger's L1 penalty")
    add("--l2", type=float, metavar="NUMBER", help="a tagger's L2 penalty")
    add("--max-epochs", type=_positive, metavar="N")
    add("--calibrate", action=_EITHER, help="fit probabilities on held-out scores (default: yes)")
    add("--set", action="append", metavar="NAME=VALUE", help="any other option of the model's class")
    add("--seed", type=_count, default=0, metavar="N")
    add = parser.add_argument_group("features", "With none of these, they suit the data.").add_argument
    add("--words", type=_lengths, metavar="MIN-MAX", help="lengths of word n-grams, or 'none'")
    add("--chars", type=_lengths, metavar="MIN-MAX", help="lengths of character n-grams")
    add("--weighting", choices=["count", "presence", "tfidf"])
    add("--min-df", type=_number, metavar="N", help="drop features of fewer texts")
    add("--max-df", type=_number, metavar="N", help="drop features of more texts")
    add("--max-features", type=_positive, metavar="N")
    add("--hash-bits", type=_positive, metavar="N", help="hash into 2^N columns")
    add("--lowercase", action=_EITHER)
    add("--strip-accents", action="store_true", default=None)
    add("--negation", action="store_true", default=None, help="mark the words after a negator")
    add("--templates", metavar="FILE", help="a tagger's features, as a CRF++ template file")


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser, commands = _parsers(argv[0] if argv else "")
    if not argv or argv[0] not in commands:
        return parser.parse_args(argv)
    # Only this method lets an option stand between MODEL and FILE, and it takes no subcommands.
    return commands[argv[0]].parse_intermixed_args(argv[1:], argparse.Namespace(command=argv[0]))


def _parsers(wanted: str) -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """Options that commands share are slow to add, so only the `wanted` command gets them."""
    common: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter}
    parser = _Parser(
        prog="linear-core",
        description="Train, run and understand linear text classifiers and sequence taggers.",
        epilog=_examples([lines[0] for lines in _EXAMPLES.values()]),
        **common,
    )
    parser.add_argument("--version", action="version", version=f"linear-core {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, usage: str, *, jobs: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            usage=f"%(prog)s {usage} [options]",
            epilog=_examples(_EXAMPLES[name]),
            **common,
        )
        if usage.startswith("MODEL"):
            sub.add_argument("model_file", metavar="MODEL", help="a file that train wrote")
        if "DATA" in usage:
            sub.add_argument("data", metavar="DATA", help="a labelled file or folder; - is standard input")
        sub.add_argument("--json", action="store_true", help="write JSON")
        if jobs:
            sub.add_argument("-j", "--jobs", type=int, default=1, metavar="N", help="threads; -1 is all")
        return sub

    sub = command("train", "learn from labelled data and save a model", "DATA -o MODEL")
    sub.add_argument("-o", "--output", required=True, metavar="MODEL", help="replaced if it exists")
    sub.add_argument("--test", metavar="FILE", help="score on this file instead of on held-out rows")
    sub.add_argument("--no-score", action="store_true", help="skip the held-out score and its extra fit")
    sub.add_argument("--stream", action="store_true", help="for texts that do not fit in memory")
    sub.add_argument("--passes", type=_positive, metavar="N", help="over the data, with --stream")

    sub = command("predict", "add the model's answer to each row", "MODEL [FILE]")
    add = sub.add_argument
    add("data", nargs="?", default="-", metavar="FILE", help="(default: standard input)")
    add("-o", "--output", default="-", metavar="FILE", help=".csv, .tsv or .jsonl converts; .gz compresses")
    add("-k", "--top", type=_positive, metavar="K", help="give the K likeliest labels")
    add("--keep", action="append", metavar="LABEL", help="write only rows of this label; may be repeated")
    add("--threshold", type=_probability, metavar="P", help="least probability to keep a row, or to answer")
    add("--rows-only", action="store_true", help="with --keep, add nothing to the rows")
    add("--bom", action=_EITHER, help="start CSV with the mark by which Excel knows UTF-8")
    add("--no-escape", action="store_true", help="leave cells that a spreadsheet would run as formulas")

    sub = command("eval", "measure a model on labelled data", "MODEL DATA")
    sub.add_argument("--report", metavar="FILE", help="also write a self-contained HTML page")

    sub = command("cv", "cross-validate, and list rows that may be mislabelled", "DATA")
    sub.add_argument("--folds", type=_folds, default=5, metavar="N", help="(default: 5)")
    sub.add_argument("--suspects", type=_count, metavar="N", help="how many (default: 20, in JSON 100)")

    sub = command("explain", "show why a text gets its answer", "MODEL [TEXT ...]", jobs=False)
    add = sub.add_argument
    add("texts", nargs="*", metavar="TEXT")
    add("--file", dest="data", metavar="FILE", help="explain its rows (default: standard input)")
    add("--label", help="explain this label or tag instead of the answer")
    add("--token", type=_positive, metavar="N", help="of a tagger, explain only the Nth token")
    add("--top", type=_count, default=10, metavar="N", help="features to list (default: 10)")
    add("--color", choices=["auto", "always", "never"], default="auto")

    sub = command("info", "describe a model and its strongest features", "MODEL", jobs=False)
    sub.add_argument("--top", type=_count, default=10, metavar="N", help="features a class (default: 10)")

    sub = command("compress", "write a smaller copy of a model", "MODEL -o SMALL", jobs=False)
    sub.add_argument("-o", "--output", required=True, metavar="SMALL", help="replaced if it exists")
    sub.add_argument("--size", type=_size, help="the most that the file may take, such as 500KB or 2MB")
    sub.add_argument("--test", metavar="FILE", help="labelled data on which to compare the two")
    if wanted in commands.choices and wanted != "info":
        _add_reading(commands.choices[wanted], labelled=wanted not in ("predict", "explain"))
    if wanted in ("train", "cv"):
        _add_training(commands.choices[wanted])
    return parser, commands.choices
