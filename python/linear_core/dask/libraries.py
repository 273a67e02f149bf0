"""What the `dask` extra brings."""

from functools import partial

from linear_core.base.extras import import_extra

_load = partial(import_extra, extra="dask", purpose="linear_core.dask")

distributed, dask, cloudpickle = _load("distributed"), _load("dask"), _load("cloudpickle")
