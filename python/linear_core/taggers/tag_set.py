"""A tagger's tags, the scheme that they follow, and gold tags as numbers."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core.base.options import flag, one_of
from linear_core.estimator.base import State
from linear_core.limits import MAX_TAGS
from linear_core.runtime.arrays import LANES, Floats, Ids, Offsets, stride_for
from linear_core.validation import labels
from linear_core.validation.places import Position, SentenceError, SentenceWarning, located
from linear_core.validation.schemes import Roles, split_tag
from linear_core.validation.sentences import as_list, token_position

_SCHEMES = ("BIO", "IOB1", "BILOU", None)


@dataclass(frozen=True)
class TagSet:
    """Tags are sorted and the scheme is enforced, except in an imported model, which keeps its own ways."""

    tags: list[Any]
    scheme: str | None
    enforced: bool = True

    def __post_init__(self) -> None:
        if not 0 < len(self.tags) <= MAX_TAGS:
            raise ValueError(f"a tagger takes 1 to {MAX_TAGS:,} tags, not {len(self.tags):,}: check the tags")
        if self.scheme is not None:
            Roles(self.tags)

    def __len__(self) -> int:
        return len(self.tags)

    @property
    def stride(self) -> int:
        return max(stride_for(len(self.tags)), LANES)

    @functools.cached_property
    def numbers(self) -> dict[Any, int]:
        return {tag: number for number, tag in enumerate(self.tags)}

    @functools.cached_property
    def span_tables(self) -> tuple[list[str], Ids, NDArray[np.uint8]]:
        """The labels of spans, each tag's label, and which pairs of tags lie in one span."""
        roles = Roles(self.tags)
        return roles.label_names, roles.labels, roles.continues_table().view(np.uint8)

    def number(self, tag: Any, where: str) -> int:
        try:
            return self.numbers[tag]
        except (KeyError, TypeError):
            raise ValueError(f"{where}: {tag!r:.60} is not a tag of this tagger; see classes_") from None

    def mask(self) -> Floats:
        """Rows of previous tags, then start, then end: 0 for a legal step, else -inf, as in the padding."""
        mask = np.full((len(self) + 2, self.stride), -np.inf, np.float32)
        mask[:, : len(self)] = 0
        if self.enforced and self.scheme in ("BIO", "BILOU"):
            mask[:, : len(self)][~Roles(self.tags).legal_steps(self.scheme)] = -np.inf
        return mask

    def penalties(self, allowed: Sequence[Any], offsets: Offsets, first_number: int) -> Floats:
        """For each token and tag, 0 if the tag is allowed there and -inf if not."""
        penalties = np.zeros((offsets[-1], self.stride), np.float32)
        for number, entry in enumerate(allowed):
            try:
                if entry is not None:
                    self._forbid_others(entry, penalties[offsets[number] : offsets[number + 1]])
            except (TypeError, ValueError) as error:
                raise located(error, Position(first_number + number)) from None
        return penalties

    def _forbid_others(self, entry: Any, rows: Floats) -> None:
        choices = as_list(entry, "allowed", "entries")
        if len(choices) != len(rows):
            raise ValueError(
                f"allowed has {len(choices):,} entries: give one for each of {len(rows):,} tokens"
            )
        for row, choice in zip(rows, choices, strict=True):
            if choice is not None:
                several = isinstance(choice, Iterable) and not isinstance(choice, str)
                row.fill(-np.inf)
                row[[self.number(tag, "allowed") for tag in (choice if several else [choice])]] = 0

    def state(self) -> State:
        return {"tags": self.tags, "scheme": self.scheme, "enforced": self.enforced}

    @classmethod
    def restored(cls, state: State) -> "TagSet":
        if not isinstance(state["tags"], list) or len(sorted_tags(state["tags"])) != len(state["tags"]):
            raise ValueError("the tags are not a list of distinct labels")
        return cls(
            state["tags"], one_of("scheme", state["scheme"], _SCHEMES), flag("enforced", state["enforced"])
        )


def sorted_tags(*groups: Iterable[Any]) -> list[Any]:
    tags: list[Any] = labels.merge_classes(*groups).tolist()
    return tags


def tag_set_without_data(tags: Iterable[Any], scheme: Any, enforced: bool = True) -> TagSet:
    """For known weights, where the scheme has to be read off the tags alone."""
    ordered = sorted_tags(tags)
    chosen = _chosen(scheme)
    if chosen == "auto":
        chosen = None
        if (roles := _roles(ordered)) is not None:
            begun = set(roles.labels[roles.have("B")])
            ended = set(roles.labels[roles.have("L")])
            sound = set(roles.labels[roles.have("IL")]) <= begun
            if roles.marks_ends:
                chosen = "BILOU" if sound and begun <= ended else None
            else:
                chosen = "BIO" if sound else "IOB1"
    return TagSet(ordered, chosen, enforced)


def number_tags(rows: list[Any], offsets: Offsets, scheme: Any, earlier: TagSet | None) -> tuple[TagSet, Ids]:
    """The earlier tags with any new ones, and each token's tag as a number, repaired to fit the scheme."""
    flat = list(itertools.chain.from_iterable(rows))
    tag_set, gold = _numbered(flat, offsets, _chosen(scheme), earlier)
    if not tag_set.enforced or tag_set.scheme not in ("BIO", "BILOU"):
        return tag_set, gold
    roles = Roles(tag_set.tags)
    if tag_set.scheme == "BIO" and roles.marks_ends:
        raise ValueError("the tags mark the ends of spans, so they are not BIO: use scheme='BILOU' or 'auto'")
    spans = roles.spans(gold, offsets)
    broken = np.flatnonzero(~roles.well_formed(gold, spans, tag_set.scheme))
    if not len(broken):
        return tag_set, gold
    first = int(spans.starts[broken[0]])
    SentenceWarning(
        token_position(offsets, first),
        f" ({flat[first]!r}). For another scheme, pass scheme=",
        f"repaired {len(broken):,} of {len(spans.starts):,} spans that are not valid {tag_set.scheme}, the "
        "first at ",
    ).issue()
    for start, end, label in zip(*(column[broken].tolist() for column in spans), strict=True):
        flat[start:end] = roles.spelled(label, end - start, tag_set.scheme)
    return _numbered(flat, offsets, tag_set.scheme, earlier)


def _chosen(scheme: Any) -> str | None:
    chosen = one_of("scheme", scheme, ("auto", "BIOES", *_SCHEMES))
    return "BILOU" if chosen == "BIOES" else chosen


def _roles(tags: list[Any]) -> Roles | None:
    return Roles(tags) if len(tags) <= MAX_TAGS and all(map(split_tag, tags)) else None


def _numbered(
    flat: list[Any], offsets: Offsets, scheme: str | None, earlier: TagSet | None
) -> tuple[TagSet, Ids]:
    blamed = 0

    def blame(token: int) -> str:
        nonlocal blamed
        blamed = token
        return "this token" if token else "the first token"

    try:
        seen, gold = labels.number_items(flat, blame)
    except ValueError as error:
        raise located(error, token_position(offsets, blamed)) from None
    tags = seen.tolist()
    if earlier is not None:
        tags = sorted_tags(seen, earlier.tags)
        numbers = {tag: number for number, tag in enumerate(tags)}
        gold = np.array([numbers[tag] for tag in seen.tolist()], np.int32)[gold]
    if scheme == "auto":
        scheme = _recognised(tags, gold, offsets, earlier)
    return TagSet(tags, scheme, earlier is None or earlier.enforced), gold


def _recognised(tags: list[Any], gold: Ids, offsets: Offsets, earlier: TagSet | None) -> str | None:
    """The scheme that most spans follow. A later batch keeps the earlier scheme while its tags fit."""
    roles = _roles(tags)
    if earlier is not None and earlier.scheme and any(earlier.span_tables[0]) and len(tags) <= MAX_TAGS:
        allowed = "BILUO" if earlier.scheme == "BILOU" else "BIO"
        for number, parts in enumerate(map(split_tag, tags)):
            if (parts is None or parts[0] not in allowed) and number in gold:
                raise SentenceError(
                    token_position(offsets, int(np.argmax(gold == number))),
                    f": the tag {tags[number]!r:.60} does not fit this tagger's {earlier.scheme} tags: "
                    "write it as they are written, or set scheme=None",
                )
        return earlier.scheme
    if roles is None or not roles.label_names:
        return None
    if earlier is not None and earlier.tags != ["O"]:
        fits = earlier.scheme is not None and roles.marks_ends == (earlier.scheme == "BILOU")
        return earlier.scheme if fits else None
    strict, loose = ("BILOU", None) if roles.marks_ends else ("BIO", "IOB1")
    sound = roles.well_formed(gold, roles.spans(gold, offsets), strict)
    # Bare letters, such as the sizes S, M and L, may look like a scheme by chance.
    share = 0.95 if "" in roles.label_names else 0.5
    return strict if sound.sum() >= share * len(sound) else loose
