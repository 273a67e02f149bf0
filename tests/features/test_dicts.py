import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer

import linear_core as lc

NAMES = st.text("aé\n\0:字", min_size=1, max_size=2)
VALUES = st.integers(-3, 3) | st.booleans() | st.floats(-8, 8, width=32) | NAMES | st.lists(NAMES, min_size=1)
ITEMS = st.lists(st.dictionaries(NAMES, VALUES, max_size=4), min_size=1, max_size=5)


@given(ITEMS, ITEMS)
def test_columns_and_values_equal_scikit_learns(train, test):
    ours, theirs = lc.DictVectorizer(), DictVectorizer(dtype=np.float32)
    X = ours.fit_transform(train)
    assert X.dtype == np.float32 and X.has_canonical_format
    assert np.array_equal(X.toarray(), theirs.fit_transform(train).toarray())
    assert list(ours.get_feature_names_out()) == theirs.feature_names_
    assert np.array_equal(ours.transform(iter(test)).toarray(), theirs.transform(test).toarray())


def test_partial_fit_appends_columns_and_saving_keeps_them(tmp_path):
    vectorizer = lc.DictVectorizer().partial_fit([{"m": 1}]).partial_fit([{"z": 1, "a": "x", "m": 2}])
    vectorizer.save(tmp_path / "v.lcm")
    loaded = lc.load(tmp_path / "v.lcm")
    assert list(loaded.get_feature_names_out()) == ["m", "a=x", "z"]
    assert loaded.transform([{"z": 3, "a": "x", "new": 1}]).toarray().tolist() == [[0, 1, 3]]
    assert loaded.transform([]).shape == (0, 3)


def test_rows_keep_their_order_across_slices():
    X = lc.DictVectorizer().fit_transform({"n": n, "odd": n % 2} for n in range(10_000))
    assert np.array_equal(X.toarray(), [[n, n % 2] for n in range(10_000)])


def test_a_function_brings_named_features_to_a_text_classifier(tmp_path):
    def shape(text):
        return {"shouts": text.isupper()}

    model = lc.TextClassifier([lc.TextVectorizer(), lc.DictVectorizer(shape)])
    model.fit(["GO AWAY", "go away", "COME HERE", "come here"] * 5, ["loud", "calm"] * 10).save(
        tmp_path / "m.lcm"
    )
    assert list(lc.load(tmp_path / "m.lcm", function=shape).predict(["NEW", "new"])) == ["loud", "calm"]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ({"b": 1}, "one dict"),
        (pd.DataFrame({"b": [1]}), "one DataFrame"),
        ([{"b": 1}, "text"], "item 1"),
        ([{"b": 1}] * 5000 + [{"c": np.nan}], "item 5,?000.*'c'"),
        ([{"b": 1e39}], "item 0"),
        ([{"b": None}], "item 0.*'b'"),
        ([{7: 1}], "item 0.*string"),
    ],
)
def test_bad_items_are_named_and_change_nothing(items, message):
    vectorizer = lc.DictVectorizer().fit([{"a": 1}])
    for method in (vectorizer.fit, vectorizer.partial_fit, vectorizer.transform):
        with pytest.raises((TypeError, ValueError), match=message):
            method(items)
    assert list(vectorizer.get_feature_names_out()) == ["a"]
