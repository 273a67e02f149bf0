"""The columns of a `LexiconVectorizer` that count words and phrases, and the trie that finds them."""

import statistics
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from linear_core._core import lexicon, tables
from linear_core.base.options import flag, real_number, whole_number
from linear_core.features.english import NEGATORS
from linear_core.features.tokens import tokenize

_OUTPUT = np.dtype([("column", np.int32), ("negated_column", np.int32), ("value", np.float32)])
_LARGEST_WEIGHT = 1e20  # leaves room in float32 for any number of matches

Entries = dict[str, float]


def strings(name: str, value: object) -> list[str]:
    """The distinct strings of an option. A set's are sorted, so that columns do not depend on the process."""
    if isinstance(value, str | bytes) or not isinstance(value, Collection):
        raise TypeError(f"{name} must be a list or set of strings, not {value!r:.60}")
    for item in value:
        if not isinstance(item, str):
            raise TypeError(f"{name} holds {item!r:.60}: give only strings")
    return list(map(str, sorted(value) if isinstance(value, set | frozenset) else dict.fromkeys(value)))


def named(name: str, value: object) -> dict[str, Any]:
    """An option that is a dict with strings as keys, or None."""
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict that gives each a name, not {value!r:.60}")
    return {key: value[key] for key in strings(name, value)} if value else {}


def _entries(name: str, value: Any) -> Entries:
    if not isinstance(value, Mapping):
        return dict.fromkeys(strings(name, value), 1.0)
    return {
        key: real_number(f"{name}[{key!r:.60}]", value[key], -_LARGEST_WEIGHT, _LARGEST_WEIGHT)
        for key in strings(name, value)
    }


class PhraseCounter:
    """`settings` is a checked copy of the arguments, `names` names the columns and `matcher` fills them."""

    def __init__(
        self,
        lexicons: object,
        phrases: object,
        length: object,
        negation: object,
        window: object,
        lowercase: object,
        strip_accents: object,
    ) -> None:
        lists = {
            key: _entries(f"lexicons[{key!r}]", item) for key, item in named("lexicons", lexicons).items()
        }
        listed = strings("phrases", phrases)
        if isinstance(negation, bool | np.bool_):
            negation = NEGATORS if negation else ()
        negators = strings("negation", negation)
        self._folding = {
            "lowercase": flag("lowercase", lowercase),
            "strip_accents": flag("strip_accents", strip_accents),
        }
        reach = whole_number("window", window, 1, 2**31)
        self.settings = {
            "lexicons": lists,
            "phrases": listed,
            "length": flag("length", length),
            "negation": negators,
            "window": reach,
            **self._folding,
        }

        self.names = ["count=words"] if length else []
        self._outputs: list[tuple[tuple[str, ...], tuple[int, int, float]]] = []
        for phrase in listed:
            self._add_column(f"phrase={phrase}", {phrase: 1.0})
        for key, entries in lists.items():
            self._add_column(f"lexicon={key}", entries, f"negated={key}" if negators else None)
        if negators:
            self._add_column("count=negators", dict.fromkeys(negators, 1.0))
        width, trie = len(self.names), self._trie()
        counted = 0 if length else -1, width - 1 if negators else -1
        self.matcher = lexicon.Matcher(*trie, width, *counted, reach, bool(lowercase), bool(strip_accents))

    def _add_column(self, name: str, entries: Entries, negated_name: str | None = None) -> None:
        column = len(self.names)
        self.names += [name, negated_name] if negated_name else [name]
        weights: dict[tuple[str, ...], list[float]] = {}
        for phrase, weight in entries.items():
            tokens = tuple(tokenize(phrase, **self._folding))
            if not tokens and len(entries) > 1:
                continue  # a blank line of a word list
            if not 1 <= len(tokens) <= lexicon.MAX_PHRASE_TOKENS:
                raise ValueError(
                    f"the entry {phrase!r:.60} of {name!r:.60} has {len(tokens):,} tokens: "
                    f"remove it, or give it from 1 to {lexicon.MAX_PHRASE_TOKENS}"
                )
            weights.setdefault(tokens, []).append(weight)
        self._outputs += [
            (tokens, (column, column + 1 if negated_name else -1, statistics.fmean(same_tokens)))
            for tokens, same_tokens in weights.items()
        ]

    def _trie(self) -> tuple["tables.Strings", "tables.Pairs", Any, Any]:
        words, edges = tables.Strings(), tables.Pairs()
        ids = words.add([token for tokens, _ in self._outputs for token in tokens])
        lengths = np.array([len(tokens) for tokens, _ in self._outputs], np.int64)
        firsts = np.cumsum(lengths) - lengths
        nodes = ids[firsts]
        for depth in range(1, lengths.max(initial=0)):
            longer = lengths > depth
            steps = np.column_stack([nodes[longer], ids[firsts[longer] + depth]])
            nodes[longer] = len(words) + edges.add(steps)
        order = np.argsort(nodes, kind="stable")
        starts = np.searchsorted(nodes[order], np.arange(len(words) + len(edges) + 1)).astype(np.int64)
        return words, edges, starts, np.array([output for _, output in self._outputs], _OUTPUT)[order]
