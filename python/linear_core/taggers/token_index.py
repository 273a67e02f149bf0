"""The features that templates have found.

A feature's key is two bytes for its family, then four for the id of each of its values, seven bits to a byte
and low bits first. Keys are exact, short enough to sit in a table's slot, and valid text.
"""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linear_core._core import keys, tables
from linear_core._core import templates as compiled
from linear_core._core import words as normal_forms
from linear_core.estimator.base import State
from linear_core.limits import MAX_PHRASE_WORDS, MAX_TEMPLATES
from linear_core.runtime.arrays import Ids
from linear_core.taggers.plan import TemplatePlan
from linear_core.taggers.rows import Encoded, FeatureRows, chosen_strings, column_count
from linear_core.taggers.template_syntax import parse_templates

_MOST_VALUES = 2**28 - 1  # the id after the last stands for an unknown value
_MEMO_FEATURES = 100_000
_MEMO_WORDS = 12_000
_TOKENS_BEFORE_MEMO = 2000  # a process that tags less would never earn back its cost
_Tables = tuple["tables.Strings", "tables.Strings", "tables.Strings"]


class TokenIndex:
    """A `TrainableIndex` over templates. `known` holds the tables of values, state keys and edge keys."""

    def __init__(
        self,
        lines: list[str],
        word_lists: dict[str, list[str]],
        n_columns: int | None,
        known: _Tables | None = None,
    ) -> None:
        if len(word_lists) > MAX_TEMPLATES:
            raise ValueError(f"there are more than {MAX_TEMPLATES:,} word lists: use fewer")
        templates, self.has_transitions = parse_templates(lines, word_lists)
        plan = TemplatePlan(templates, list(word_lists))
        width = plan.least_columns if n_columns is None else n_columns
        if column_count(width) < plan.least_columns:
            raise ValueError(
                f"a template reads column {plan.least_columns - 1}, and the tokens have {width} column(s): "
                "give each token as a tuple of columns"
            )
        self.n_columns: int | None = width
        self._lines, self._word_lists, self._families = lines, word_lists, plan.families
        self._word_families = plan.word_families
        self._tokens_to_memo: int | None = None  # counts down from `freeze` on
        self._values, self.states, self.edges = known or (
            tables.Strings(),
            tables.Strings(),
            tables.Strings(),
        )
        # CRF++'s names for the padding before and after a sentence.
        outside = self._values.add(f"_B{i:+}" for i in range(-plan.reach, plan.reach + 1) if i)
        self._program = compiled.Program(
            plan.tables, plan.reach, width, self._values, self.states, self.edges, outside, *self._phrases()
        )

    def encode(self, sentences: list[Any], first_number: int = 0, grow: bool = False) -> Encoded:
        offsets, states, edges = self._program.encode(sentences, first_number, grow)
        if grow and len(self._values) > _MOST_VALUES:
            raise ValueError(f"the templates find more than {_MOST_VALUES:,} words and affixes: use fewer")
        if (waiting := self._tokens_to_memo) is not None:
            waiting -= len(states[0]) - 1
            self._tokens_to_memo = waiting if waiting > 0 else None
            if waiting <= 0:
                self._remember_words()
                self._program.settled = True
        return Encoded(offsets, FeatureRows(*states), edges and FeatureRows(*edges))

    def reader(self) -> "compiled.Run":
        return compiled.Run(self._program, False)

    def name(self, feature: int, edge: bool = False) -> str:
        return keys.feature_name(self._families, self._values, self.edges if edge else self.states, feature)

    def combined_states(self) -> Ids:
        return np.flatnonzero(self.states.to_arrays()[1] > len(_key(0, [0]))).astype(np.int32)

    def add_names(self, names: list[str]) -> Ids:
        return self.states.add([self._key_of(name) for name in names])

    def selected(self, states: Ids, edges: Ids, forget: bool = False) -> Self:
        kept = [chosen_strings(self.states, states), chosen_strings(self.edges, edges)]
        used = np.full(len(self._values), not forget)
        if forget:
            for table in kept:
                used[self._parts(table, len(table))[0]] = True
            numbers = np.cumsum(used, dtype=np.int32) - 1
            kept = [tables.Strings.from_arrays(*keys.renumbered(table, numbers)) for table in kept]
        values = chosen_strings(self._values, np.flatnonzero(used).astype(np.int32))
        return type(self)(self._lines, self._word_lists, self.n_columns, (values, kept[0], kept[1]))

    def freeze(self) -> None:
        self._tokens_to_memo = _TOKENS_BEFORE_MEMO

    def state(self) -> State:
        return {
            "kind": "templates",
            "templates": self._lines,
            "word_lists": self._word_lists,
            "n_columns": self.n_columns,
            **{name: table.to_arrays() for name, table in self._tables().items()},
        }

    @classmethod
    def restored(cls, state: State) -> Self:
        values, states, edges = (
            tables.Strings.from_arrays(*state[key]) for key in ("values", "states", "edges")
        )
        index = cls(
            list(state["templates"]), dict(state["word_lists"]), state["n_columns"], (values, states, edges)
        )
        for table in (states, edges):
            index._parts(table, len(table))
        return index

    def _remember_words(self) -> None:
        """Remember the slots of the words whose features come first, which are the most frequent."""
        families, self._word_families = self._word_families, []
        if families:
            values, owners = self._parts(self.states, _MEMO_FEATURES)
            words = values[np.isin(owners, families)]
            self._program.remember(list(map(self._values.name, words[:_MEMO_WORDS].tolist())))

    def _parts(self, table: "tables.Strings", most: int) -> tuple[Ids, Ids]:
        """Checks the first keys, and gives all their values and the family of each."""
        widths = np.array([len(pieces) - 1 for pieces in self._families], np.int32)
        return keys.parts(table, widths, len(self._values), most)

    def _tables(self) -> dict[str, "tables.Strings"]:
        return {"values": self._values, "states": self.states, "edges": self.edges}

    def _phrases(self) -> tuple["tables.Strings", NDArray[np.uint8]]:
        """The keys of all beginnings of listed phrases, and which of them are whole phrases."""
        whole: dict[str, bool] = {}
        for number, (name, entries) in enumerate(self._word_lists.items()):
            for entry in map(normal_forms.lower_case, entries):
                words = entry.split()
                if len(words) > MAX_PHRASE_WORDS:
                    raise ValueError(f"word list {name!r} has an entry of more than {MAX_PHRASE_WORDS} words")
                key = _key(number, self._values.add(words).tolist())
                whole |= {key[:end]: False for end in range(6, len(key), 4) if key[:end] not in whole}
                whole[key] = True
        phrases = tables.Strings()
        phrases.add(whole)
        return phrases, np.array(list(whole.values()), np.uint8)

    def _key_of(self, name: str) -> str:
        for family, pieces in enumerate(self._families):
            rest, values = name.removeprefix(pieces[0]).removesuffix(pieces[-1]), []
            for piece in pieces[1:-1]:
                cut = rest.find(piece, 1)
                values.append(rest[:cut])
                rest = rest[cut + len(piece) :]
            values += [rest] * (len(pieces) > 1)
            if pieces[0] + "".join(map(str.__add__, values, pieces[1:])) == name:
                return _key(family, self._values.add(values).tolist())
        raise ValueError(
            f"no template makes the feature {name!r:.60}: write it as 'suffix3[0]=ing' is written"
        )


def _key(family: int, values: Iterable[int]) -> str:
    digits = [
        family & 127,
        family >> 7,
        *(value >> shift & 127 for value in values for shift in (0, 7, 14, 21)),
    ]
    return bytes(digits).decode()
