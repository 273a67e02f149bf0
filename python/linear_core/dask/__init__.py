"""Train and predict on Dask collections. docs/large-data.md has the methods and their traffic."""

from linear_core.dask.prediction import predict, predict_proba
from linear_core.dask.training import fit

__all__ = ["fit", "predict", "predict_proba"]
