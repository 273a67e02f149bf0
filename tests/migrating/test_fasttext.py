"""The rows of docs/migrating.md for fastText: what is the same, and what the page says differs."""

import numpy as np
import pytest

import linear_core as lc

fasttext = pytest.importorskip("fasttext")

SINGLE = "__label__a Red red apple\n__label__b sky blue\n__label__c green, leaf\n" * 30


@pytest.fixture
def train(tmp_path):
    def both(lines, **options):
        path = tmp_path / "train.txt"
        path.write_text(lines)
        peer = fasttext.train_supervised(str(path), thread=1, verbose=0, epoch=50, lr=1, **options)
        return lc.TextClassifier().fit(*lc.read_texts(path)), peer, str(path)

    return both


def plain(labels):
    return [label.removeprefix("__label__") for label in labels]


def test_labels_and_predictions(train):
    model, peer, path = train(SINGLE)
    assert model.classes_.tolist() == sorted(plain(peer.labels))
    assert [model.predict_one("sky blue")] == plain(peer.predict("sky blue")[0])
    assert lc.TextClassifier().fit_stream(path).predict_one("sky blue") == "b"
    (labels,), (chances,) = peer.predict(["red apple"], k=3)
    (pairs,) = model.predict_top_k(["red apple"], 3)
    assert (pairs[0][0], len(pairs)) == (plain(labels)[0], len(chances))
    assert peer.predict("sky blue red apple", threshold=0.999)[0] == ()
    assert model.set_params(abstain_below=0.999).predict_one("sky blue red apple") is None


def test_score_is_precision_at_one_only_with_one_label_a_text(train, tmp_path):
    test = tmp_path / "test.txt"
    model, peer, _ = train(SINGLE)
    test.write_text("__label__a red apple\n__label__a sky blue\n")
    assert model.score(*lc.read_texts(test)) == peer.test(str(test))[1] == 0.5

    model, peer, _ = train(SINGLE + "__label__a __label__b purple plum\n" * 30, loss="ova")
    assert model.predict_one("purple plum") == sorted(plain(peer.predict("purple plum", -1, 0.5)[0]))
    test.write_text("__label__a __label__b red apple\n__label__b sky blue\n")
    texts, labels = lc.read_texts(test)
    assert (model.score(texts, labels), peer.test(str(test))[1]) == (0.5, 1)
    best = [pairs[0][0] for pairs in model.predict_top_k(texts, 1)]
    assert np.mean([label in gold for label, gold in zip(best, labels, strict=True)]) == 1


def test_how_words_differ(train):
    _, peer, path = train(SINGLE + "__label__a twice twice\n__label__a once\n", minCount=2)
    texts, _ = lc.read_texts(path)

    def words(**options):
        return set(lc.TextVectorizer(words=(1, 1), min_df=2, **options).fit(texts).get_feature_names_out())

    assert words(tokenizer=str.split, lowercase=False) == set(peer.words) - {"</s>", "twice"}
    assert {"twice", "Red", "green,"} <= set(peer.words) - words()


def test_the_same_character_ngrams(train):
    _, peer, _ = train(SINGLE, minn=3, maxn=5, bucket=100)
    names = lc.TextVectorizer(words=(1, 1), chars=(3, 5)).fit(["apple"]).get_feature_names_out()
    expected = [name.replace("<", "␣").replace(">", "␣") for name in peer.get_subwords("apple")[0]]
    assert sorted(name.removeprefix("chars:") for name in names) == sorted(expected)


def test_buckets_hold_only_ngrams_there_and_words_too_here(train):
    _, peer, path = train(SINGLE, wordNgrams=2, bucket=2**6)
    assert len(peer.get_input_matrix()) == len(peer.words) + 2**6
    assert lc.TextVectorizer(words=(1, 2), hash_bits=6).fit_transform(lc.read_texts(path)[0]).shape[1] == 2**6


def test_quantize_works_in_place_and_compress_makes_a_copy(train):
    model, peer, _ = train(SINGLE, wordNgrams=2, bucket=300, dim=4)
    peer.quantize()
    assert peer.is_quantized()
    assert model.compress(2_000_000).recipe_["compressed"] and "compressed" not in model.recipe_
