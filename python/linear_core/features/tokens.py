"""The tokenizer that every featurizer and tagger shares."""

from linear_core._core import words


def tokenize(text: str, *, lowercase: bool = True, strip_accents: bool = False) -> list[str]:
    """The tokens that a `TextVectorizer` with these options sees: words, and single symbols, in NFC."""
    return words.split(text, lowercase, strip_accents, False)


def token_spans(text: str) -> list[tuple[int, int]]:
    """Where each token of `tokenize(text)` starts and ends in the text."""
    return words.split(text, False, False, True)
