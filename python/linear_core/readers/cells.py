"""Lists and objects that a table holds as text, and paths into nested values."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_QUOTED = r"""'(?:[^'\\]|\\[\\'"nrtxuU])*+'|"(?:[^"\\]|\\[\\'"nrtxuU])*+\""""
_SCALAR = rf"{_QUOTED}|-?[0-9]++\.?[0-9]*+|True|False"
# NumPy writes an array without commas, and a scalar inside a list as np.int64(3) or np.True_.
_ITEM = re.compile(rf"np\.\w+\(({_SCALAR})\)|(?:np\.)?({_SCALAR})_?")
_FLAT_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})(?:,\s*+|\s++|(?=\])))*+\]")
_BRACKETS = ("[]", "()", "{}")
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def parsed(value: Any) -> Any:
    """The list or dict that JSON, Python or NumPy spells in a string. Anything else is left as it is."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text[:1] + text[-1:] not in _BRACKETS:
        return [] if text == "set()" else value
    if text[0] == "(" and "," not in text and text != "()":
        return value
    with suppress(*_NOT_A_LITERAL):
        if text[0] != "(":
            return json.loads(text, strict=False)
    with suppress(*_NOT_A_LITERAL):
        if _FLAT_LIST.fullmatch(f"[{text[1:-1]}]"):
            return [ast.literal_eval(wrapped or bare) for wrapped, bare in _ITEM.findall(text[1:-1])]
        literal = ast.literal_eval(text)
        if isinstance(literal, list | tuple | dict):
            return list(literal) if isinstance(literal, tuple) else literal
    return value


def at_path(value: Any, path: Sequence[str]) -> Any:
    """The nested value, or None. In a list a number picks an item, and a key is looked up in every item."""
    for depth, key in enumerate(path):
        if isinstance(value, dict):
            value = value.get(key)
        elif not isinstance(value, list):
            return None
        elif key.isdecimal():
            value = value[int(key)] if int(key) < len(value) else None
        else:
            return [at_path(item, path[depth:]) if isinstance(item, dict) else None for item in value]
    return value
