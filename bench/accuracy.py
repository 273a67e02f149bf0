"""The accuracy tables: default settings on held-out data, beside the peers and the targets."""

from pathlib import Path
from statistics import mean

from bench import tables
from bench.jobs.accuracy import held_out
from bench.jobs.tagging import tag
from bench.results import Job, selected

CLASSIFIERS = {
    "Ours": "ours, default",
    "scikit-learn, default": "scikit-learn, default",
    "scikit-learn, tuned": "scikit-learn",
    "fastText": "fastText",
}
CHINESE = CLASSIFIERS | {
    "scikit-learn, tuned": "scikit-learn, characters",
    "fastText": "fastText, characters",
}
SENTENCES = ("rt-s", "mpqa", "cr", "subj")
# (must, aim) by corpus. Without them, the target is the best peer.
TEXT_TARGETS = {
    "imdb": (91.3, 92.5),
    "20news": (86.0, 87.5),
    "banking77": (91.0, 92.0),
    "sms-spam": None,
    "zh-chnsenticorp": None,
    "reuters": None,
    **dict.fromkeys(SENTENCES),
}
SENTENCES_TARGET = (85.4, 86.5)

TAGGERS = {"CRF": "ours", "Perceptron": "ours, perceptron", "MEMM": "ours, MEMM", "HMM": "ours, HMM"}
POINTS_BELOW_CRFSUITE = {"CRF": 0.3, "Perceptron": 0.7, "MEMM": 1, "HMM": 4}
# By corpus and tagger: (must, aim), or None for POINTS_BELOW_CRFSUITE.
TAGGING_TARGETS = {
    "ud-en-ewt": {"CRF": (94.8, 95.7), "Perceptron": (94.8, 95.7), "MEMM": (94.5, 95.2), "HMM": (92.0, 93.0)},
    "conll2000": {"CRF": (93.6, 94.3)},
    "conll2002-es": {"CRF": (79.2, 81.5)},
    "ud-ko-gsd": dict.fromkeys(TAGGERS),
    "wnut17": {"CRF": None},
}


def run(results, options):
    texts, tagged = TEXT_TARGETS, TAGGING_TARGETS
    if options.texts or options.tagged:
        texts = {options.texts: None} if options.texts else {}
        tagged = {options.tagged: dict.fromkeys(TAGGERS)} if options.tagged else {}
    found = {name: _classify(results, name, texts[name]) for name in texts if selected(name, options)}
    if all(found.get(name) for name in SENTENCES):
        scores = {
            side: {"accuracy": mean(found[name][side]["accuracy"] for name in SENTENCES)}
            for side in CLASSIFIERS
            if all(found[name][side] for name in SENTENCES)
        }
        _record_scores(results, "mean of the four above", scores, SENTENCES_TARGET)
    for name, targets in tagged.items():
        if selected(name, options):
            _tag(results, name, targets)


def _classify(results, corpus, target):
    sides = CHINESE if corpus.startswith("zh-") else CLASSIFIERS
    folds = 10 if corpus in SENTENCES else 5
    scores = {name: results.run(Job(held_out, side, (corpus, folds))) for name, side in sides.items()}
    if scores["Ours"] is None:
        return None
    _record_scores(results, Path(corpus).name, scores, target)
    return scores


def _record_scores(results, corpus, scores, target):
    for measure in scores["Ours"]:
        if measure == "calibration error":
            continue
        ours, *peers = figures = [(scores.get(name) or {}).get(measure) for name in CLASSIFIERS]
        error = scores["Ours"].get("calibration error")
        row = {
            "Corpus": corpus,
            "Measure": measure,
            **dict(zip(CLASSIFIERS, map(tables.percent, figures), strict=True)),
            **_against(ours, *(target or (max(filter(None, peers), default=None), None))),
            "Calibration error": "–" if error is None else f"{error:.3f}",
        }
        results.record("classification", f"{corpus} {measure}", row)


def _tag(results, corpus, targets):
    def score(side):
        steps = results.run(Job(tag, side, (corpus,)))
        return steps and steps["fit"]["accuracy"]

    peer = score("CRFsuite")
    for tagger, target in targets.items():
        ours = score(TAGGERS[tagger])
        row = {
            "Corpus": Path(corpus).name,
            "Tagger": tagger,
            "Ours": tables.percent(ours),
            "CRFsuite": tables.percent(peer),
            **_against(ours, *(target or (peer and peer - POINTS_BELOW_CRFSUITE[tagger], None))),
        }
        results.record("tagging", f"{corpus} {tagger}", row)


def _against(ours, must, aim):
    return {
        "Must / aim": f"{tables.percent(must)} / {tables.percent(aim)}",
        "Result": tables.reached(ours, must, aim),
    }
