"""Frozen dataclasses for the library's own use."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

_Record = TypeVar("_Record")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def record(cls: type[_Record]) -> type[_Record]:
    """No `==`, which means nothing for arrays, and no `repr`: compiling those slows every import."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)
