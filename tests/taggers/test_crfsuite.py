import importlib.util
from pathlib import Path

import numpy as np
import pytest

import linear_core as lc

pycrfsuite = pytest.importorskip("pycrfsuite")


def features(sentence):
    return [
        {"w": word, "size": len(word) / 4, "title": word.istitle(), "before": {"é": previous[-2:]}}
        for previous, word in zip(["", *sentence], sentence, strict=False)
    ]


def trained(path, entities, algorithm="lbfgs"):
    trainer = pycrfsuite.Trainer(algorithm, {"max_iterations": 20}, verbose=False)
    for sentence, tags in zip(*entities, strict=True):
        trainer.append(features(sentence), tags)
    trainer.train(str(path))
    return path


def assert_same_answers(ours, path, sentences):
    theirs = pycrfsuite.Tagger()
    theirs.open(str(path))
    for sentence, tags, marginals in zip(
        sentences, ours.predict(sentences), ours.predict_marginals(sentences), strict=True
    ):
        assert tags == theirs.tag(sentence)
        for position, row in enumerate(marginals):
            assert row == pytest.approx(
                {tag: theirs.marginal(tag, position) for tag in theirs.labels()}, abs=1e-4
            )


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_the_same_tags_and_marginals_also_after_saving(algorithm, entities, tmp_path):
    path = trained(tmp_path / "model", entities, algorithm)
    lc.load_crfsuite(path).save(tmp_path / "t.lcm")
    sentences = [features(sentence[::-1]) for sentence in entities[0]] + [[{"unknown": 1}]]
    assert_same_answers(lc.load(tmp_path / "t.lcm"), path, sentences)


def test_an_imported_model_finds_spans_and_learns_on(entities, tmp_path):
    tagger, sentences = (
        lc.load_crfsuite(trained(tmp_path / "model", entities)),
        list(map(features, entities[0])),
    )
    before = tagger.score(sentences, entities[1])
    assert tagger.predict_spans(sentences[:1])[0][0][:3] == (0, 2, "PER")
    tagger.set_params(max_epochs=10).partial_fit([*sentences, features(["5"])], [*entities[1], ["B-NUM"]])
    assert tagger.score(sentences, entities[1]) > before
    assert "B-NUM" in tagger.classes_


def test_the_model_of_usaddress():
    if importlib.util.find_spec("usaddress") is None:
        pytest.skip("needs usaddress")
    import usaddress

    addresses = ["123 Main St. Suite 100 Chicago, IL 60601", "PO Box 7, Nome AK", "5th Ave & W 42nd Street"]
    sentences = [usaddress.tokens2features(usaddress.tokenize(address)) for address in addresses]
    assert_same_answers(lc.load_crfsuite(Path(usaddress.MODEL_PATH)), usaddress.MODEL_PATH, sentences)


def test_damaged_files_are_refused_or_still_safe(entities, tmp_path):
    whole = trained(tmp_path / "model", [rows[:2] for rows in entities]).read_bytes()
    path, generator = tmp_path / "damaged", np.random.default_rng(0)
    for damaged in (b"", b"lCRF", whole[:100], whole[:-1], whole + b"x", b"text" * 50):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged is not a valid CRFsuite model"):
            lc.load_crfsuite(path)
    refused = 0
    for position in [*range(100), *generator.integers(0, len(whole), 400)]:
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0xC1]) + whole[position + 1 :])
        try:
            assert np.isfinite(lc.load_crfsuite(path).predict_proba([features(entities[0][0])])[0]).all()
        except ValueError:
            refused += 1
    assert refused > 100
