"""Plain-Python twins of the tokenizer and the vectorizer, written from the rules in docs/features.md."""

import math
import re
import unicodedata
from collections import Counter

from hypothesis import strategies

PIECES = {
    "L": "aAzZ09_éÉñßẞİıΣσςΐДдաև한글हक१\u05d0\u1112\u1161\u11ab\u212b",
    "S": "!$.,=-好き<ก\ud800\uf900",
    "E": "👍❤",
    "M": "\u0301\u0308\u0323\u0338\u0307\u0345िा\u093c\u0e49\U0001f3fd",
    "Z": "\u200d",
    "N": "\u200c",
    "A": "'’",
    "F": "🇫🇷",
    "I": "\ufeff\u00ad\ufe0f\u200f",
    " ": " \n\t\0\x7f\u00a0\u3000\u200b",
}
ROLES = {character: role for role, characters in PIECES.items() for character in characters}
for code in range(128):
    ROLES.setdefault(chr(code), "L" if chr(code).isalnum() else " " if code <= 32 else "S")
TOKEN = re.compile(r"[LM](?:[LMZN]|A(?=L))*|(?:FF?|[SEA])(?:ZE|[MZN])*")

# Long runs of ASCII reach the block scanner; the rest reach every other rule.
TEXTS = strategies.lists(
    strategies.one_of(
        strategies.text(sorted(ROLES), max_size=8),
        strategies.text("".join(PIECES.values()), max_size=8),
        strategies.text("abC' .", min_size=20, max_size=150),
        strategies.text(strategies.characters(max_codepoint=127), max_size=80),
    ),
    max_size=6,
).map("".join)


def fold(token, lowercase=True):
    token = unicodedata.normalize("NFD", token.replace("’", "'"))
    if lowercase:
        token = re.sub("i\u0307+", "i", token.casefold())
    return unicodedata.normalize("NFC", token)


def tokenize(text, lowercase=True):
    visible = "".join(character for character in text if ROLES[character] != "I")
    roles = "".join(ROLES[character] for character in visible)
    return [fold(visible[match.start() : match.end()], lowercase) for match in TOKEN.finditer(roles)]


def ngram_counts(tokens, words, chars):
    counts = Counter()
    for n in range(words[0], words[1] + 1) if words else ():
        counts.update(" ".join(tokens[i : i + n]) for i in range(len(tokens) - n + 1))
    for word in re.sub("(?<=[好き]) (?=[好き])", "", " ".join(tokens)).split() if chars else ():
        padded = f"␣{word}␣"
        for n in range(chars[0], chars[1] + 1):
            counts.update("chars:" + padded[i : i + n] for i in range(len(padded) - n + 1))
    return counts


def vectorize(train, test, words=(1, 2), chars=None, weighting="tfidf", norm="auto", min_df=1, max_df=1.0):
    """A {name: value} for each test document, which like the training ones is a list of tokens."""
    frequency = Counter(name for tokens in train for name in ngram_counts(tokens, words, chars))
    most = max_df * len(train) if isinstance(max_df, float) else max_df
    rows = []
    for tokens in test:
        row = {}
        for name, count in ngram_counts(tokens, words, chars).items():
            if min_df <= frequency[name] <= most:
                idf = math.log((1 + len(train)) / (1 + frequency[name])) + 1
                row[name] = {"count": count, "presence": 1, "tfidf": (1 + math.log(count)) * idf}[weighting]
        length = 1
        if norm == "l1":
            length = sum(row.values())
        elif norm == "l2" or (norm == "auto" and weighting == "tfidf"):
            length = math.hypot(*row.values())
        rows.append({name: value / length for name, value in row.items()})
    return rows


def named_rows(vectorizer, matrix):
    names = vectorizer.get_feature_names_out()
    return [dict(zip(names[row.indices], row.data.tolist(), strict=True)) for row in matrix]
