"""Whether a container's columns hold tokens and tags, and which columns those are."""

from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

from linear_core.readers import columns
from linear_core.readers.cells import is_blank, parsed
from linear_core.readers.checks import are_span_tags
from linear_core.readers.columns import Layout, listed
from linear_core.readers.containers.base import Container
from linear_core.readers.examples import ExampleReader
from linear_core.readers.options import option
from linear_core.readers.tokens import TokenLists, TokenRows, as_items

_SAMPLE_ROWS = 30


def find_tokens(container: Container, texts: Layout | None) -> ExampleReader | None:
    """`texts` is the layout for a classifier. If that is of use too, only its label column may be tags."""
    names, options = list(container.names), container.options
    named = columns.find_inputs(names, options, columns.TOKEN_NAMES)
    if not (inputs := named or (texts.inputs if texts else [])):
        return None
    layout = Layout(
        None, names, inputs, [], has_token_names=bool(named) and not (texts and named == texts.inputs)
    )
    if not options.labelled:
        return _find_untagged(container, layout, texts)
    may_classify = "labels" in options.annotations
    fixed = texts.labels if texts and may_classify else columns.find_labels(names, options, ())
    if len(fixed) > 1 or (options.label_columns and not fixed):
        return None
    usual = fixed or columns.find_labels(names, options, columns.TAG_NAMES) or (texts.labels if texts else [])
    layout = replace(layout, labels=usual)
    tags = container.sample(usual[0]) if usual else []
    has_span_tags = are_span_tags(chain.from_iterable(map(as_items, tags[:_SAMPLE_ROWS])))
    if may_classify and not (
        has_span_tags or layout.has_token_names or _are_lists(tags) or _are_rare_spans(tags)
    ):
        return None

    tokens = container.sample(inputs[0])
    is_aligned = _are_aligned(tokens, tags)
    if _are_lists(tokens):
        if is_aligned or (_are_lists(tags) and (has_span_tags or not may_classify or not texts)):
            return TokenLists(container, layout)
        return None if fixed else _find_aligned(container, layout)
    if is_aligned and (has_span_tags or not may_classify):
        return TokenLists(container, layout)
    if not usual or _are_lists(tags) or (may_classify and options.text_column is not None):
        return None
    return _find_token_rows(container, layout, _are_rare_spans(tags))


def _find_aligned(container: Container, layout: Layout) -> ExampleReader | None:
    """Tags of an unusual name, in the one other column that has an item for each token."""
    tokens = container.sample(layout.inputs[0])
    others = [index for index in range(len(layout.names)) if index not in layout.inputs]
    found = [index for index in others if _are_aligned(tokens, container.sample(index))]
    if len(found) > 1:
        names = listed([layout.names[index] for index in found])
        raise container.source.error(None, f"found tags in {names}; choose with {option('tag_column')}")
    return TokenLists(container, replace(layout, labels=found)) if found else None


def _find_untagged(container: Container, layout: Layout, texts: Layout | None) -> ExampleReader | None:
    """Where there is a raw text too, tokens are for a tagger that learned from such."""
    prefers_tokens = container.options.annotations[0] == "tags"
    if _are_lists(container.sample(layout.inputs[0])):
        is_wanted = prefers_tokens or not texts or texts.inputs == layout.inputs
        return TokenLists(container, layout) if is_wanted else None
    return _find_token_rows(container, layout, False) if prefers_tokens or layout.has_token_names else None


def _find_token_rows(container: Container, layout: Layout, has_span_tags: bool) -> ExampleReader | None:
    names, options = layout.names, container.options
    words = container.sample(layout.inputs[0])
    if 10 * sum(" " in str(word).strip() for word in words) > len(words):
        return None
    if options.sentence_column is not None:
        if (index := columns.find(names, options.sentence_column, ())) is None:
            raise container.source.error(
                None,
                f"no column {options.sentence_column!r} among {listed(names)}; give a name or a number "
                f"with {option('sentence_column')}",
            )
        return TokenRows(container, layout, [index])
    found = [
        index
        for index, name in enumerate(map(columns.plain_name, names))
        if columns.SENTENCE_NAME.fullmatch(name)
        and index not in layout.inputs
        and _names_sentences(container.sample(index), has_span_tags)
    ]
    is_meant = (
        has_span_tags or layout.has_token_names or (options.labelled and "labels" not in options.annotations)
    )
    numbers = container.first.locations if container.layout else ()
    if found or (is_meant and any(int(after) > int(before) + 1 for before, after in pairwise(numbers))):
        return TokenRows(container, layout, found)
    if has_span_tags or (layout.has_token_names and "labels" not in options.annotations):
        raise container.source.error(
            None,
            "found a token a row, and nothing that parts sentences; put an empty row after each, or name the "
            f"column that numbers them with {option('sentence_column')}",
        )
    return None


def _names_sentences(values: list[Any], has_span_tags: bool) -> bool:
    """Whether the values come in runs. Whole sentences do too, in a table that classifies words in them."""
    starts = [new for old, new in pairwise([None, *values]) if new != old and not is_blank(new)]
    is_prose = any(len(str(value).split()) > 3 for value in starts)
    return 0 < 1.5 * len(starts) <= len(values) and (has_span_tags or not is_prose)


def _are_rare_spans(tags: list[Any]) -> bool:
    """Whether a column with a tag a row marks spans. The first span may be far down."""
    return ("O" in tags[:_SAMPLE_ROWS] or are_span_tags(tags[:_SAMPLE_ROWS])) and are_span_tags(tags)


def _are_lists(values: list[Any]) -> bool:
    """Whether they are lists of plain values, and not of objects or spans."""
    filled = (value for value in map(parsed, values[:_SAMPLE_ROWS]) if value != [] and not is_blank(value))
    return isinstance(first := next(filled, None), list) and all(
        isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)
        for value in chain([first], filled)
    )


def _are_aligned(tokens: list[Any], tags: list[Any]) -> bool:
    """Whether nearly every row has as many tags as tokens. Each of the others is an error in its turn."""
    sizes = [(len(as_items(a)), len(as_items(b))) for a, b in zip(tokens[:_SAMPLE_ROWS], tags, strict=False)]
    return any(a == b > 1 for a, b in sizes) and sum(a == b for a, b in sizes) >= 0.8 * len(sizes)
