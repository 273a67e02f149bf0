"""Train and predict on Dask collections. docs/large-data.md has the methods and their traffic."""

import importlib
from typing import TYPE_CHECKING

# A worker unpickles our functions on two threads at once. Were the modules imported here, one thread could
# hold this package's lock and the other a module's, and the import would fail as circular.
_HOMES = {"fit": "training", "predict": "prediction", "predict_proba": "prediction"}

if TYPE_CHECKING:
    from linear_core.dask.prediction import predict as predict
    from linear_core.dask.prediction import predict_proba as predict_proba
    from linear_core.dask.training import fit as fit
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
