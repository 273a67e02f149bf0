"""Tags that mark spans: BIO, IOB1 and BILOU (also written BIOES or BMES).

A tag has a role and a label. The roles are B (begins), I (inside), L (last), U (a span of one token) and O.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linear_core.runtime.arrays import Ids, Offsets

_ROLES = {"B": "B", "I": "I", "M": "I", "L": "L", "E": "L", "U": "U", "S": "U"}
Flags = NDArray[np.bool_]


class Spans(NamedTuple):
    """Over tokens laid end to end. `labels` are positions in `Roles.label_names`."""

    starts: Offsets
    ends: Offsets
    labels: Ids


def split_tag(tag: Any) -> tuple[str, str] | None:
    """(role, label), or None if the tag marks no span."""
    if tag == "O":
        return "O", ""
    if isinstance(tag, str) and tag[:1] in _ROLES and tag[1:2] in ("", "-"):
        return _ROLES[tag[0]], tag[2:]
    return None


class Roles:
    """What each of a list of tags does in a span. Every tag must be one that `split_tag` accepts."""

    def __init__(self, tags: Sequence[Any]) -> None:
        parts = [split_tag(tag) for tag in tags]
        if None in parts:
            raise ValueError(
                f"the tag {tags[parts.index(None)]!r} marks no span: spans need tags such as B-X, I-X and O. "
                "For other tags use token accuracy"
            )
        known = [part for part in parts if part is not None]
        self._tags = tags
        self._roles = np.array([role for role, _ in known], "U1")
        self.label_names = sorted({label for role, label in known if role != "O"})
        number = {label: i for i, label in enumerate(self.label_names)}
        self.labels = np.array([-1 if role == "O" else number[label] for role, label in known], np.int32)
        self._goes_on, self._follows = self.have("BI"), self.have("IL")

    def have(self, roles: str) -> Flags:
        return np.isin(self._roles, list(roles))

    @property
    def marks_ends(self) -> bool:
        return bool(self.have("LU").any())

    def continues(self, previous: Any, tag: Any) -> Flags:
        """Whether two neighbours, given as tag numbers, lie in one span by the CoNLL rule."""
        same = self.labels[previous] == self.labels[tag]
        joined: Flags = same & self._goes_on[previous] & self._follows[tag]
        return joined

    def continues_table(self) -> Flags:
        numbers = np.arange(len(self.labels))
        return self.continues(numbers[:, None], numbers)

    def legal_steps(self, scheme: str) -> Flags:
        """[previous, next], then a row of legal first tags and a row of legal last tags."""
        unfinished = self._goes_on & (scheme == "BILOU")
        steps = self.continues_table() | (~unfinished[:, None] & ~self._follows)
        return np.vstack([steps, ~self._follows, ~unfinished])

    def spans(self, tags: Ids, offsets: Offsets) -> Spans:
        """By the CoNLL rule: a tag that cannot continue a span starts one."""
        joined = np.zeros(len(tags) + 1, bool)
        joined[1:-1] = self.continues(tags[:-1], tags[1:])
        joined[offsets] = False
        inside = self.labels[tags] >= 0
        starts = np.flatnonzero(inside & ~joined[:-1])
        return Spans(starts, np.flatnonzero(inside & ~joined[1:]) + 1, self.labels[tags[starts]])

    def well_formed(self, tags: Ids, spans: Spans, scheme: str) -> Flags:
        """Which spans start, and under BILOU also end, as the scheme says."""
        legal = ~self._follows[tags[spans.starts]]
        return legal & ~self._goes_on[tags[spans.ends - 1]] if scheme == "BILOU" else legal

    def spelled(self, label: int, length: int, scheme: str) -> list[str]:
        """A well-formed span, in the letters that these tags use."""
        used = {tag[0] for tag in self._tags}
        last, unit = "ES" if used & set("ES") else "LU"
        letters = ["B", *("M" if "M" in used else "I") * (length - 1)]
        if scheme == "BILOU":
            letters[-1] = last if length > 1 else unit
        name = self.label_names[label]
        return [f"{letter}-{name}" if name else letter for letter in letters]
