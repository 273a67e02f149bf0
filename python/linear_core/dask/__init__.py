"""Train and predict on Dask collections. docs/large-data.md has the methods and their traffic."""

from linear_core.extras import import_extra

import_extra("distributed", "dask", "linear_core.dask")

from linear_core.dask.prediction import predict, predict_proba  # noqa: E402
from linear_core.dask.training import fit  # noqa: E402

__all__ = ["fit", "predict", "predict_proba"]
