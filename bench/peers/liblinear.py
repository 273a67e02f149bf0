"""LIBLINEAR's dual solvers, with scikit-learn's attribute names."""

import numpy as np
from liblinear import liblinearutil
from scipy.sparse import csr_matrix

_SOLVERS = {"squared_hinge": 1, "hinge": 3, "log": 7}


class Liblinear:
    def __init__(self, loss, C):
        self.options = f"-s {_SOLVERS[loss]} -c {C} -q"

    def fit(self, X, y):
        self.model = liblinearutil.train(y, csr_matrix(X), self.options)
        return self

    @property
    def coef_(self):
        order = self.model.get_labels()  # classes in the order in which they were first seen
        outputs = 1 if len(order) == 2 else len(order)
        weights = np.ctypeslib.as_array(self.model.w, (self.model.nr_feature, outputs)).T
        if outputs == 1:
            return weights * (1 if order[0] == 1 else -1)
        return weights[np.argsort(order)]
