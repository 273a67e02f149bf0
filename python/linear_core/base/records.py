"""Dataclasses for the library's own use, which the type checker holds to be frozen."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

_Record = TypeVar("_Record")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def record(cls: type[_Record]) -> type[_Record]:
    """Only `__init__` is made: `==` means nothing for arrays, and each method compiled slows every import."""
    return dataclass(eq=False, repr=False)(cls)
