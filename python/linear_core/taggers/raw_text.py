"""Between raw strings with (start, end, label) spans, and tokens with tags."""

import bisect
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

from linear_core.base.options import whole_number
from linear_core.features.tokens import token_spans
from linear_core.validation.places import Position, SentenceError, SentenceWarning, located
from linear_core.validation.sentences import as_list, as_sentences
from linear_core.validation.texts import as_strings

_Mark = tuple[int, int, str]


class Tokenized(NamedTuple):
    """`bounds` holds each token's (start, end) in its text."""

    texts: list[str]
    sentences: list[list[str]]
    bounds: list[list[tuple[int, int]]]


def tokenized(texts: Any) -> Tokenized:
    strings = as_strings(texts)
    bounds = list(map(token_spans, strings))
    sentences = [[text[start:end] for start, end in row] for text, row in zip(strings, bounds, strict=True)]
    return Tokenized(strings, sentences, bounds)


def aligned(tokens: Tokenized, spans: Any, consequence: str) -> list[list[tuple[_Mark, range]]]:
    """Each text's spans in order, without spaces at their ends, and the tokens that each touches."""
    rows = as_sentences(spans, "spans", "(start, end, label)")
    if len(rows) != len(tokens.texts):
        raise ValueError(
            f"there are {len(tokens.texts):,} texts and {len(rows):,} lists of spans: give one each"
        )
    result, cuts = [], []
    for number, (text, bounds, row) in enumerate(zip(tokens.texts, tokens.bounds, rows, strict=True)):
        starts, ends = [start for start, _ in bounds], [end for _, end in bounds]
        found: list[tuple[_Mark, range]] = []
        position = Position(number, unit="text")
        try:
            marks = sorted({_checked(span, len(text)) for span in row})
        except (TypeError, ValueError) as error:
            raise located(error, position) from None
        for start, end, label in marks:
            shown = f": the span {start, end, label} over {text[start:end]!r:.60}"
            touched = range(bisect.bisect_right(ends, start), bisect.bisect_left(starts, end))
            if not touched:
                raise SentenceError(position, f"{shown} holds no token: correct or remove it")
            if found and touched.start < found[-1][1].stop:
                raise SentenceError(
                    position, f"{shown} overlaps {found[-1][0]}: a token has one tag, so keep one of them"
                )
            if start > starts[touched[0]] or end < ends[touched[-1]]:
                cuts.append((position, shown))
            found.append(((max(start, starts[touched[0]]), min(end, ends[touched[-1]]), label), touched))
        result.append(found)
    if cuts:
        SentenceWarning(
            *cuts[0], f"{len(cuts):,} span(s) cut a token and {consequence}; the first is in "
        ).issue()
    return result


def span_tags(tokens: Tokenized, spans: Any) -> list[list[str]]:
    """BIO tags for the tokens."""
    rows = [["O"] * len(sentence) for sentence in tokens.sentences]
    for tags, found in zip(rows, aligned(tokens, spans, "were widened to whole tokens"), strict=True):
        for (_, _, label), touched in found:
            tags[touched.start : touched.stop] = [
                f"B-{label}",
                *itertools.repeat(f"I-{label}", len(touched) - 1),
            ]
    return rows


def _checked(span: Any, length: int) -> _Mark:
    where = f"the span {span!r:.80}"
    if isinstance(span, Mapping):
        span = [span[key] for key in ("start", "end", "label") if key in span]
    parts = as_list(span, where, "start, end and label")
    if len(parts) < 3 or not isinstance(parts[2], str) or not parts[2]:
        raise ValueError(f"{where} must be (start, end, label), with a string as its label")
    start = whole_number(f"{where}: its start", parts[0], 0, length)
    return start, whole_number(f"{where}: its end", parts[1], start + 1, length), str(parts[2])
