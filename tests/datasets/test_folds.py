import numpy as np

from linear_core.datasets.copies import Copies, Fingerprints
from linear_core.datasets.folds import grouped_folds, stratified_folds
from linear_core.validation.labels import encode_labels


def folds_of(y, n_folds, seed=0, texts=None):
    labels, prints = encode_labels(y), Fingerprints.of(texts or [f"w{row}" for row in range(len(y))])
    return stratified_folds(labels, Copies.among(prints, labels), n_folds, seed)


def test_folds_spread_every_class_evenly():
    y = np.repeat([0, 1, 2], [50, 13, 2])
    table = np.zeros((3, 5))
    np.add.at(table, (y, folds_of(y, 5)), 1)
    assert np.ptp(table, axis=1).max() <= 1 and np.ptp(table.sum(axis=0)) == 0
    assert (folds_of(y, 5, 1) != folds_of(y, 5, 2)).any()
    sets = [["common", "rare"]] * 3 + [["common"]] * 20 + [[]] * 4
    assert sorted(folds_of(sets, 3)[:3]) == [0, 1, 2]


def test_folds_do_not_depend_on_order():
    texts, y = [f"w{row % 70}" for row in range(100)], np.arange(100) % 3
    np.testing.assert_array_equal(folds_of(y, 5, 0, texts), folds_of(y[::-1], 5, 0, texts[::-1])[::-1])


def test_folds_keep_groups_whole():
    random = np.random.default_rng(0)
    y, groups = random.integers(2, size=600), random.integers(60, size=600)
    folds = grouped_folds(encode_labels(y), groups.astype(str), 4, 0)
    assert all(len(set(folds[groups == group])) == 1 for group in range(60))
    assert np.ptp(np.bincount(folds[y == 1])) <= 12
