import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

import linear_core as lc


def measurements(texts):
    return np.array([[1e6 + 100 * len(text), text.count(" "), text.count("?"), 7] for text in texts], float)


def test_columns_are_standardized_and_rows_have_the_length_of_a_tfidf_row(messages):
    texts = messages[0] * 4
    X = lc.EncoderVectorizer(measurements, weight=2, batch_size=300).fit_transform(texts)
    assert X.dtype == np.float32 and X.format == "csr"
    assert X.toarray() == pytest.approx(
        2 * StandardScaler().fit_transform(measurements(texts)) / 3**0.5, abs=1e-5
    )
    assert X.power(2).sum() / len(texts) == pytest.approx(4, rel=1e-4)


def test_raw_vectors_pass_through_and_the_callers_array_is_untouched():
    vectors = np.array([[1, -2], [3, 4]], np.float32)
    vectorizer = lc.EncoderVectorizer(lambda texts: vectors, standardize=False, weight=2, name="v")
    assert vectorizer.fit_transform(["a", "b"]).toarray().tolist() == [[2, -4], [6, 8]]
    assert vectors.tolist() == [[1, -2], [3, 4]]
    assert list(vectorizer.get_feature_names_out()) == ["v[0]", "v[1]"]
    assert vectorizer.transform([]).shape == (0, 2)


def test_partial_fits_equal_one_fit_also_after_loading(messages, tmp_path):
    texts = messages[0]
    lc.EncoderVectorizer(measurements).partial_fit(texts[:1]).save(tmp_path / "v.lcm")
    resumed = (
        lc.load(tmp_path / "v.lcm", encoder=measurements).partial_fit(texts[1:90]).partial_fit(texts[90:])
    )
    whole = lc.EncoderVectorizer(measurements).fit_transform(texts)
    assert resumed.transform(texts).toarray() == pytest.approx(whole.toarray(), abs=1e-6)


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_default_model_uses_both_kinds_of_feature_at_any_scale(scale):
    # The words give half of each label, and only the encoder sees the other half: the case.
    texts = [f"{word} item{n}" for n in range(60) for word in ("cat", "dog", "CAT", "DOG")]
    labels = [text[:3] for text in texts]
    encoded = []

    def encode(batch):
        encoded.extend(batch)
        return scale * np.array([[5 + text[0].isupper(), len(text)] for text in batch])

    model = lc.TextClassifier([lc.TextVectorizer(), lc.EncoderVectorizer(encode)]).fit(
        texts[:200], labels[:200]
    )
    assert len(encoded) == 200
    assert model.score(texts[200:], labels[200:]) == 1


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ("all-mpnet-base-v2", "must be a function"),
        (lambda texts: np.ones(len(texts)), r"shape \(2,\)"),
        (lambda texts: np.ones((1, 4)), r"must return \(2, 4\)"),
        (lambda texts: np.ones((len(texts), 0)), "shape"),
        (lambda texts: np.ones((len(texts), len(texts[0]))), "shape"),
        (lambda texts: [[1.0] * len(text) for text in texts], "same number"),
        (lambda texts: [["1"] * 4 for _ in texts], "must give numbers"),
        (lambda texts: [[np.nan if text == "ccc" else 1] * 4 for text in texts], "nan for row 2"),
        (lambda texts: np.full((len(texts), 4), 1e39), "float32"),
    ],
)
def test_bad_answers_are_named_and_change_nothing(encoder, message):
    texts = ["a", "b b?", "ccc"]
    vectorizer = lc.EncoderVectorizer(measurements, batch_size=2)
    before = vectorizer.fit_transform(texts)
    for method in (vectorizer.fit, vectorizer.partial_fit, vectorizer.transform):
        vectorizer.set_params(encoder=encoder)
        with pytest.raises((TypeError, ValueError), match=message):
            method(texts)
    assert (vectorizer.set_params(encoder=measurements).transform(texts) != before).nnz == 0
