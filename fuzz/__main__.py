"""python -m fuzz TARGET [libFuzzer's options]. The corpus, and any input that fails, go to build/fuzz."""

import importlib
import os
import pkgutil
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

from fuzz import TARGETS

DEFAULTS = ["-timeout=30", "-rss_limit_mb=4096", "-detect_leaks=0"]


def abort_on(unraisable):
    """A bounds check that fails inside a `noexcept` function can only be reported this way."""
    sys.__unraisablehook__(unraisable)
    os.abort()


def instrumented(name):
    with atheris.instrument_imports(include=["linear_core"], enable_loader_override=False):
        package = importlib.import_module("linear_core")
        for module in pkgutil.walk_packages(package.__path__, "linear_core."):
            if not module.name.split(".")[1].startswith(("_", "dask", "reports")):
                importlib.import_module(module.name)
    return importlib.import_module(f"fuzz.{name}")


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    name, *options = sys.argv[1:]
    target = instrumented(name)
    warnings.simplefilter("ignore")
    sys.unraisablehook = abort_on
    corpus = Path("build/fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for number, seed in enumerate(target.seeds(path)):
            (corpus / f"seed-{number}").write_bytes(seed)
        arguments = [name, *DEFAULTS, f"-artifact_prefix={corpus}-", *options]
        atheris.Setup([*arguments, str(corpus)], lambda data: target.check(data, path))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
