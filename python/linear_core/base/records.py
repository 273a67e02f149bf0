"""Dataclasses for the library's own use, which are frozen for the type checker only."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

_Record = TypeVar("_Record")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def record(cls: type[_Record]) -> type[_Record]:
    """Generate only `__init__`: `==` is ambiguous for arrays, and each generated method slows the import."""
    return dataclass(eq=False, repr=False)(cls)
