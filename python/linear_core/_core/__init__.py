"""The compiled core: `from linear_core._core import x` gives module x built for this processor."""

import importlib
import importlib.util
import os
from types import ModuleType

from linear_core._core.baseline import cpu


def _choose_variant() -> str:
    built = importlib.util.find_spec(f"{__name__}.avx2.cpu") is not None
    usable = ["baseline", "avx2"] if built and cpu.runs_avx2() else ["baseline"]
    wanted = os.environ.get("LINEAR_CORE_VARIANT") or usable[-1]
    if wanted not in usable:
        raise ImportError(f"LINEAR_CORE_VARIANT is {wanted!r}; this machine can run {' and '.join(usable)}")
    return wanted


VARIANT = _choose_variant()


def __getattr__(name: str) -> ModuleType:
    qualified = f"{__name__}.{VARIANT}.{name}"
    if importlib.util.find_spec(qualified) is None:
        raise AttributeError(f"no compiled module {name!r}")
    return importlib.import_module(qualified)
