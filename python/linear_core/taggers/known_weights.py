"""A chain model from weights that the caller already has."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from linear_core.base.options import real_number
from linear_core.taggers.model import LARGEST_WEIGHT, ChainModel, zero_weights
from linear_core.taggers.rows import TrainableIndex
from linear_core.taggers.tag_set import tag_set_without_data

Weights = Mapping[Any, Mapping[str, float]]
TagWeights = Mapping[Any, float] | None


def known_model(
    index: TrainableIndex,
    weights: Weights,
    transitions: Any,
    start: TagWeights,
    end: TagWeights,
    scheme: str | None,
    *,
    local: bool = False,
    unlisted: float = 0.0,
) -> ChainModel:
    """A table that is given has the weight `unlisted` where it says nothing; one that is None is all 0."""
    by_tag = {tag: _mapping(f"weights[{tag!r}]", row) for tag, row in _mapping("weights", weights).items()}
    tag_set = tag_set_without_data(by_tag, scheme)
    for tag, row in by_tag.items():
        if not all(isinstance(name, str) for name in row):
            raise TypeError(f"weights[{tag!r}] must have strings, the names of features, as its keys")
    features = {tag: index.add_names(list(row)) for tag, row in by_tag.items()}
    model = ChainModel(index, tag_set, zero_weights(index, tag_set), local)
    n_tags = len(tag_set)

    model.states[:, :n_tags] = unlisted
    for tag, row in by_tag.items():
        values = [_weight(f"weights[{tag!r}][{name!r}]", value) for name, value in row.items()]
        model.states[features[tag], tag_set.numbers[tag]] = values
    if transitions is not None:
        model.transitions[:n_tags, :n_tags] = unlisted
        for previous, tag, value in _steps(transitions, list(by_tag)):
            cell = tag_set.number(previous, "transitions"), tag_set.number(tag, "transitions")
            model.transitions[cell] = _weight(f"the transition from {previous!r} to {tag!r}", value)
    for name, given, target in (("start", start, model.transitions[-2]), ("end", end, model.transitions[-1])):
        if given is not None:
            target[:n_tags] = unlisted
            for tag, value in _mapping(name, given).items():
                target[tag_set.number(tag, name)] = _weight(f"{name}[{tag!r}]", value)
    return model


def _steps(transitions: Any, tags: list[Any]) -> Iterator[tuple[Any, Any, Any]]:
    """From {previous: {tag: weight}}, {(previous, tag): weight}, or a table in the order of `tags`."""
    if not isinstance(transitions, Mapping):
        table = np.asarray(transitions)
        if table.shape != (len(tags), len(tags)):
            raise ValueError(f"transitions must be a dict, or a table of {len(tags)} by {len(tags)} weights")
        yield from ((tags[i], tags[j], value) for (i, j), value in np.ndenumerate(table))
        return
    for key, value in transitions.items():
        if isinstance(key, tuple) and len(key) == 2:
            yield *key, value
        else:
            yield from ((key, *item) for item in _mapping(f"transitions[{key!r}]", value).items())


def _mapping(name: str, value: object) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict, not {value!r:.60}")
    return value


def _weight(name: str, value: Any) -> float:
    return -np.inf if value == -np.inf else real_number(name, value, -LARGEST_WEIGHT, LARGEST_WEIGHT)
