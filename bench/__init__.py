"""Benchmarks of linear-core beside its peers. Run `python -m bench --help`."""

import os

# Every comparison is one thread against one thread, and BLAS reads these when it is first loaded.
for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"
