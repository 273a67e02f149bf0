"""The grid's inputs by name, each a split of a few megabytes at most."""

import pickle
import random

from bench import corpora, settings, synthetic
from bench.corpora import Split

TEXTS = ("reviews", "questions", "phrases", "books", "Chinese", "Korean", "emoji")


def _halves(items, labels, most=None):
    rows = random.Random(0).sample(range(len(items)), min(len(items), most or len(items)))
    return Split.of(items, labels, rows[::2], rows[1::2])


def _training(corpus, most=None):
    split = corpora.texts(corpus)
    return _halves(split.train, split.train_labels, most)


def _books():
    split = corpora.texts("imdb")
    starts = range(0, len(split.train), len(split.train) // 20)
    return _halves(
        ["\n".join(split.train[s : s + 200]) for s in starts], [split.train_labels[s] for s in starts]
    )


def _korean():
    """Runs of four sentences, labelled by whether they hold a number."""
    split = corpora.sentences("ud-ko-gsd")
    sentences, tags = split.train + split.test, split.train_labels + split.test_labels
    starts = range(len(sentences) - 4)
    texts = [" ".join(word for sentence in sentences[s : s + 4] for word in sentence) for s in starts]
    return _halves(texts, [any("NUM" in row for row in tags[s : s + 4]) for s in starts])


def _emoji():
    texts, labels = corpora.whole("rt-s")
    generator = random.Random(0)
    marks = [*synthetic.EMOJI, *[""] * 30]
    return _halves(
        [" ".join(word + generator.choice(marks) for word in text.split()) for text in texts], labels
    )


def _treebank(corpus):
    split = corpora.sentences(corpus)
    return _halves(split.train, split.train_labels, 4000)


_MAKERS = {
    "reviews": lambda: _training("imdb", 4000),
    "questions": lambda: _training("banking77"),
    "phrases": lambda: _halves(*corpora.whole("mpqa")),
    "books": _books,
    "Chinese": lambda: _halves(*corpora.whole("zh-chnsenticorp")),
    "Korean": _korean,
    "emoji": _emoji,
    "1,000 classes": lambda: _halves(*synthetic.texts(10_000, 1000)),
    "English tags": lambda: _treebank("ud-en-ewt"),
    "Korean tags": lambda: _treebank("ud-ko-gsd"),
    "3 tags": lambda: _halves(*synthetic.tagged(4000, 3)),
    "500 tags": lambda: _halves(*synthetic.tagged(400, 500)),
}


def load(name):
    path = settings.cache_path(f"grid-{name}.pickle")
    if not path.exists():
        path.write_bytes(pickle.dumps(_MAKERS[name]()))
    return pickle.loads(path.read_bytes())
