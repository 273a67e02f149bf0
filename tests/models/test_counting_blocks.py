"""Blocks are counted in larger groups, which must not change the counts."""

import numpy as np
import pytest
from scipy import sparse

from linear_core.datasets.blocks import Block
from linear_core.models.counts import _count, _enlarged
from linear_core.validation.labels import encode_labels
from linear_core.validation.matrices import checked_rows


@pytest.mark.parametrize("multilabel", [False, True])
def test_joined_blocks_count_as_their_rows_do(multilabel):
    random = np.random.default_rng(0)
    X = random.poisson(0.02, (90, 400)).astype(np.float32)
    X[30:35] += 1
    truth = random.random((90, 6)) < 0.3 if multilabel else np.eye(6, dtype=bool)[random.integers(0, 6, 90)]
    held, blocks = random.random(90) < 0.2, []
    for part in np.split(np.arange(90), 18):
        y = (
            [np.flatnonzero(row).tolist() for row in truth[part]]
            if multilabel
            else truth[part].argmax(axis=1)
        )
        rows = checked_rows(X[part] if part[0] == 30 else sparse.csr_matrix(X[part]))
        blocks.append(Block(rows, encode_labels(y).among(np.arange(6)), 1.0 - held[part]))
    assert 2 < len(list(_enlarged(blocks))) < 10
    (counts,) = _count(None, blocks)
    np.testing.assert_array_equal(counts.to_scipy().toarray()[:6], truth[~held].T @ X[~held])
    np.testing.assert_array_equal(counts.rows[:6], truth[~held].sum(axis=0))
