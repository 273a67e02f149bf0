"""Messages number sentences in the list that a tagger was given, which may be a part of the user's data."""

import re
from collections.abc import Callable

_PLACE = re.compile(r"\b(?:sentence|text) ([0-9]+)(?:, token ([0-9]+))?")

Namer = Callable[[int, int | None], str]  # from a sentence's number, and perhaps a token's


def with_place_renamed(message: object, name: Namer) -> str:
    """The message with its first "sentence 3" or "sentence 3, token 5" in other words."""
    return _PLACE.sub(lambda at: name(int(at[1]), int(at[2]) if at[2] else None), str(message), count=1)
