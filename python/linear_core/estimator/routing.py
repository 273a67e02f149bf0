"""scikit-learn's metadata routing: which optional arguments a meta-estimator passes on to each method."""

import inspect
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Self

Request = bool | str | None
Requests = Mapping[str, Mapping[str, Request]]  # by method, then by argument

_METHODS = ("fit", "partial_fit", "predict", "score")


class MetadataRequester:
    """A request is True (pass it), False (do not), None (an error if it is given) or the name it goes by.

    Requests are kept as plain values, so a model that has them is saved and loaded without scikit-learn.
    """

    _requests: Requests = MappingProxyType({})

    def set_fit_request(self, **requests: Request) -> Self:
        """Say what `fit` takes from scikit-learn's meta-estimators, as in `sample_weight=True`."""
        return self._request("fit", requests)

    def set_partial_fit_request(self, **requests: Request) -> Self:
        """`set_fit_request` for `partial_fit`."""
        return self._request("partial_fit", requests)

    def set_predict_request(self, **requests: Request) -> Self:
        """`set_fit_request` for `predict`."""
        return self._request("predict", requests)

    def set_score_request(self, **requests: Request) -> Self:
        """`set_fit_request` for `score`."""
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        """The requests, as scikit-learn's `MetadataRequest`."""
        return self._routing(self._requests)

    def _request(self, method: str, requests: Mapping[str, Request]) -> Self:
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError("requests need sklearn.set_config(enable_metadata_routing=True)")
        if unknown := requests.keys() - self._optional_arguments(method):
            raise TypeError(f"{type(self).__name__}.{method} has no optional argument {min(unknown)!r}")
        changed = {name: request for name, request in requests.items() if request != UNCHANGED}
        merged = {**self._requests, method: {**self._requests.get(method, {}), **changed}}
        self._routing(merged)  # scikit-learn checks the values
        self._requests = merged  # replaced and never changed, since clones share it
        return self

    def _routing(self, requests: Requests) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in _METHODS:
            for name in self._optional_arguments(method):
                getattr(routing, method).add_request(param=name, alias=requests.get(method, {}).get(name))
        return routing

    def _optional_arguments(self, method: str) -> list[str]:
        if not hasattr(self, method):
            return []
        parameters = inspect.signature(getattr(self, method)).parameters.values()
        return [p.name for p in parameters if p.default is not p.empty and p.name not in ("X", "y")]
