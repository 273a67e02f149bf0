"""Compile each src/linear_core/<folder>/x.pyx once per instruction set, as linear_core._core.<variant>.x."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src/linear_core")
MSVC = sysconfig.get_platform().startswith("win")
X86_64 = sysconfig.get_platform().endswith(("x86_64", "amd64"))
# Bounds checks, AddressSanitizer, UBSan and a fuzzer's coverage counters, for `make checked`. It takes clang.
CHECKED = os.environ.get("LINEAR_CORE_CHECKED") == "1"

VARIANTS = {"baseline": []}
if X86_64:
    VARIANTS["avx2"] = ["/arch:AVX2"] if MSVC else ["-mavx2", "-mfma", "-mbmi", "-mbmi2"]

# Cython's own code adds 0 to null pointers, and calls functions through casts.
CHECKS = ["-fsanitize=address,undefined,fuzzer-no-link", "-fno-sanitize=pointer-overflow,function"]
SANITIZERS = CHECKS if CHECKED else []
# The CRF's loops unroll only where they are inlined beside their constants, which takes more than GCC allows.
INLINING = [
    "--param=inline-unit-growth=200",
    "--param=large-function-growth=400",
    "--param=max-inline-insns-single=600",
    "-Wno-unused-command-line-argument",  # Clang has no use for them
]
OPTIMISATION = ["-O1", "-g1", "-fno-wrapv", "-DLC_CHECKED=1"] if CHECKED else ["-O3", "-g0"]
# Only the header's explicit multiply-adds are fused, so a formula rounds alike wherever it is inlined.
FLAGS = ["/O2"] if MSVC else [*OPTIMISATION, *SANITIZERS, "-fno-math-errno", "-ffp-contract=off"]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "show_performance_hints": False,
}
# Cython's memoryview support, compiled once instead of into every module.
SHARED = "linear_core._core._shared"


def extensions(variant, sources):
    modules = [
        Extension(
            f"linear_core._core.{variant}.{source.stem}",
            [source.as_posix()],
            include_dirs=[SOURCE.as_posix()],
            depends=[header.as_posix() for header in sorted(SOURCE.rglob("*.h"))],
        )
        for source in sources
    ]
    if variant == "baseline":
        modules.append(Extension(SHARED, ["_shared.c"]))
    modules = cythonize(
        modules,
        build_dir=f"build/cython/{variant}{'-checked' if CHECKED else ''}",
        include_path=["src"],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
    )
    # Set afterwards, since cythonize would carry one variant's flags over to the next.
    for module in modules:
        module.extra_compile_args, module.extra_link_args = FLAGS + VARIANTS[variant], SANITIZERS
        if module.name.endswith(".optimiser") and not MSVC:
            module.extra_compile_args += INLINING
    return modules


if __name__ == "__main__":
    everything = sorted(SOURCE.rglob("*.pyx"))
    setup(
        ext_modules=[module for variant in VARIANTS for module in extensions(variant, everything)],
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
