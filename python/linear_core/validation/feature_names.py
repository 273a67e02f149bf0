"""The column names of data frames, which must be the same in training and afterwards."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FeatureNames = NDArray[np.object_]


def feature_names(X: Any, known: FeatureNames | None = None) -> FeatureNames | None:
    """A pandas, Polars or Arrow frame's names, which must begin with `known`. Without names, `known`.

    As in scikit-learn, columns that are only numbered have no names.
    """
    columns = getattr(X, "column_names" if hasattr(type(X), "column_names") else "columns", ())
    if not any(isinstance(name, str) for name in columns):
        return known
    names = [str(name) for name in columns]
    # More columns are left to the check of the width: `widen` may have added some.
    if known is not None and names[: len(known)] != known.tolist():
        cause = _difference(names, known.tolist())
        raise ValueError(f"X {cause}: give the columns that feature_names_in_ lists, in that order")
    return np.array(names, object)


def _difference(names: list[str], known: list[str]) -> str:
    if missing := set(known) - set(names):
        return f"has no column {min(missing)!r}"
    if unseen := set(names) - set(known):
        return f"has a column {min(unseen)!r} that was not in training"
    return "has its columns in another order than in training"
