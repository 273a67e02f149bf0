"""A tagger stays right when it learns more or shrinks."""

import copy
import functools
import pickle
import threading

import numpy as np
import pytest

import linear_core as lc
from linear_core.taggers import updating
from tests.taggers.language import LABELS, f1, overconfidence, scores, sentences

TRAIN, TEST = sentences(1, 2500), sentences(2, 1000)


@functools.cache
def _fitted(kind):
    return kind().fit(*TRAIN)


def fitted(kind):
    return copy.copy(_fitted(kind))


def as_format_1(tagger):
    """With only what that format holds."""
    saved = tagger.__getstate__()
    del saved["state"]["history"]
    saved["state"]["tokens"] = sum(map(len, TRAIN[0]))
    old = type(tagger)()
    old.__setstate__(saved)
    return old


def dicts(data):
    def features(row, i):
        return {"bias": 1, "w": row[i], "before": row[i - 1], "end": row[i][-2:], "title": row[i].istitle()}

    return [[features(row, i) for i in range(len(row))] for row in data[0]], data[1]


def assert_single_sentences_are_learned_harmlessly(tagger, prepare=lambda data: data):
    test, (rows, tags) = prepare(TEST), prepare(sentences(3, 100))
    wrong = [(row, gold) for row, gold in zip(rows, tags, strict=True) if tagger.predict_one(row) != gold]
    before = f1(tagger, test)
    for row, gold in [*wrong[:3], *zip(*prepare(sentences(4, 3, ["NEW"])), strict=True)]:
        updated = copy.copy(tagger).partial_fit([row], [gold])
        assert updated.predict_one(row) == gold
        assert f1(updated, test) >= before - 0.5
    assert len(wrong) >= 3 and f1(tagger, test) == before and "B-NEW" not in tagger.classes_


@pytest.mark.parametrize(
    "change", [copy.copy, as_format_1, lambda t: t.compress(100_000), lambda t: t.prune()]
)
def test_one_sentence_is_learned_and_the_rest_is_kept(discriminative, change):
    assert_single_sentences_are_learned_harmlessly(change(fitted(discriminative)))


def test_one_sentence_of_given_features(discriminative):
    assert_single_sentences_are_learned_harmlessly(
        discriminative(lc.GivenFeatures()).fit(*dicts(TRAIN)), dicts
    )


def test_one_sentence_for_a_crfsuite_model(tmp_path):
    pycrfsuite = pytest.importorskip("pycrfsuite")

    def items(data):
        return list(map(pycrfsuite.ItemSequence, dicts(data)[0])), data[1]

    trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 30}, verbose=False)
    for row, tags in zip(*items(TRAIN), strict=True):
        trainer.append(row, tags)
    trainer.train(str(tmp_path / "model"))
    tagger = lc.load_crfsuite(tmp_path / "model")
    assert tagger.predict(items(TEST)[0]) == tagger.predict(dicts(TEST)[0])
    assert_single_sentences_are_learned_harmlessly(tagger, items)


@pytest.mark.parametrize("label", ["PER", "NEW"])
def test_a_batch_of_one_label(discriminative, label):
    batch, tagger = sentences(5, 300, [label]), fitted(discriminative)
    refit = discriminative().fit(TRAIN[0] + batch[0], TRAIN[1] + batch[1])
    least = min(f1(tagger, TEST), f1(refit, TEST)) - 1.5
    assert f1(tagger.partial_fit(*batch), TEST) >= least
    own = sentences(6, 200, [label])
    assert scores(tagger, own).recall >= scores(refit, own).recall / 2


def test_many_single_sentences_keep_accuracy_and_calibration(discriminative):
    tagger = discriminative().fit(*sentences(7, 500))
    before = f1(tagger, TEST), overconfidence(tagger, TEST)
    for row, tags in zip(*sentences(8, 150), strict=True):
        tagger.partial_fit([row], [tags])
    assert f1(tagger, TEST) >= before[0]
    assert abs(overconfidence(tagger, TEST)) <= abs(before[1]) + 2


def test_a_tenth_and_then_batches_ends_near_one_fit(discriminative):
    tagger = discriminative().fit(TRAIN[0][:250], TRAIN[1][:250])
    for start in range(250, 2500, 150):
        tagger.partial_fit(*(rows[start : start + 150] for rows in TRAIN))
    assert f1(tagger, TEST) >= f1(fitted(discriminative), TEST) - 2


@pytest.mark.parametrize("max_bytes", [20_000, 100_000])
def test_a_compressed_tagger_knows_how_often_it_is_right(discriminative, max_bytes):
    whole = fitted(discriminative)
    assert abs(overconfidence(whole.compress(max_bytes), TEST)) <= abs(overconfidence(whole, TEST)) + 4


def test_a_dropped_common_feature_is_not_taken_for_a_new_one():
    rows = [[{"even": 1, word: 1}] for word in "ab"] * 500
    tagger = lc.CRFTagger(lc.GivenFeatures()).fit(rows, [["A"], ["B"]] * 500).prune(0.5)
    assert tagger.n_features_ == 2
    tagger = pickle.loads(pickle.dumps(tagger)).partial_fit([[{"even": 1, "new": 1}]], [["B"]])
    weights = dict(tagger.top_features()["B"])
    assert weights["even"] < weights["new"] / 2


@pytest.mark.parametrize("compress", [False, True])
def test_a_features_scale_is_that_of_training(discriminative, compress, tmp_path):
    sizes = np.random.default_rng(0).normal(size=500) * 1e6
    data = [[{"bias": 1, "size": size}] for size in sizes], [[bool(size > 5e5)] for size in sizes]
    tagger = discriminative(lc.GivenFeatures()).fit(*data)
    (tagger.compress() if compress else tagger).save(tmp_path / "t.lcm")
    tagger = lc.load(tmp_path / "t.lcm")
    assert tagger.score(*data) > 0.95
    assert tagger.partial_fit([[{"bias": 1, "size": -1}]], [[True]]).score(*data) > 0.95


@pytest.mark.parametrize("tag", ["SUM", "S-SUM"])
def test_a_tag_outside_the_scheme_is_refused(kind, tag):
    with pytest.raises(ValueError, match=r"sentence 0, token 1: the tag .* does not fit"):
        fitted(kind).partial_fit([["just", "40"]], [["O", tag]])


def test_a_call_that_is_interrupted_at_its_end_changes_nothing(discriminative, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    tagger = fitted(discriminative)
    before = pickle.dumps(tagger)
    monkeypatch.setattr(updating, "_correct", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tagger.partial_fit(*sentences(9, 20, ["NEW"]))
    assert pickle.dumps(tagger) == before


def test_predicting_threads_see_a_whole_model(kind):
    questions, (rows, tags) = TEST[0][:30], sentences(10, 8, ["NEW"])
    batches = [([rows[i]], [[tag.replace("NEW", f"A{i}") for tag in tags[i]]]) for i in range(8)]
    tagger, twin = fitted(kind), fitted(kind)
    expected = [twin.predict_spans(questions)]
    expected += [twin.partial_fit(*batch).predict_spans(questions) for batch in batches]
    updater = threading.Thread(target=lambda: [tagger.partial_fit(*batch) for batch in batches])
    updater.start()
    while updater.is_alive():
        assert tagger.predict_spans(questions) in expected
    assert tagger.predict_spans(questions) == expected[-1]


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_calls_keeps_accuracy_and_calibration(kind, seed, tmp_path):
    generator, tagger = np.random.default_rng(seed), fitted(kind)

    def update(tagger):
        labels = [LABELS, ["LOC"], ["NEW", *LABELS]][generator.integers(3)]
        return tagger.partial_fit(*sentences(generator, generator.choice([1, 5, 60]), labels))

    def reload(tagger):
        tagger.save(tmp_path / "t.lcm")
        loaded = lc.load(tmp_path / "t.lcm", mmap=bool(seed))
        assert loaded.predict_spans(TEST[0][:50]) == tagger.predict_spans(TEST[0][:50])
        return loaded

    calls = [update] * 5 + [reload, reload, copy.copy, copy.deepcopy, lambda t: t.fit(*TRAIN)]
    if kind is not lc.HMMTagger:
        calls += [lambda t: t.compress(150_000), lambda t: t.prune(0.02)]
    least, most = f1(tagger, TEST) - 1.5, abs(overconfidence(tagger, TEST)) + 3
    for call in generator.permutation(calls):
        earlier = copy.copy(tagger)
        answers = earlier.predict_spans(TEST[0][:50])
        tagger = call(tagger)
        assert f1(tagger, TEST) >= least and abs(overconfidence(tagger, TEST)) <= most
        assert earlier.predict_spans(TEST[0][:50]) == answers
