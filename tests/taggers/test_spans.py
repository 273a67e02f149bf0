"""Tag schemes, spans, their scores, and raw text."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linear_core.span_metrics import span_scores, token_accuracy

seqeval = pytest.importorskip("seqeval.metrics")
schemes = pytest.importorskip("seqeval.scheme")


def tag_list(letters):
    return ["O", *(f"{letter}-{label}" for letter in letters for label in ("X", "Y-Z"))]


def spans_of(tags):
    return {(start, end + 1, label) for label, start, end in seqeval.sequence_labeling.get_entities(tags)}


def is_legal(tags, letters):
    for previous, tag in zip(["O", *tags], [*tags, "O"], strict=True):
        if tag[0] in "ILE" and (previous[0] not in "BI" or previous[2:] != tag[2:]):
            return False
        if len(letters) > 2 and previous[0] in "BI" and tag[0] not in "ILE":
            return False
    return True


def random_tagger(kind, letters, scale):
    generator, tags = np.random.default_rng(0), tag_list(letters)
    weights = {tag: {word: generator.normal() * scale for word in "abcdef"} for tag in tags}
    sentences = [[[word] for word in generator.choice(list("abcdef"), 1 + i % 4)] for i in range(40)]
    return kind.from_weights(weights, generator.normal(size=(len(tags),) * 2) * scale), sentences


@pytest.mark.parametrize("letters", ["BI", "BILU", "BIES"])
def test_random_weights_never_give_an_illegal_sequence(kind, letters):
    tagger, sentences = random_tagger(kind, letters, 1000)
    assert all(is_legal(tags, letters) for tags in tagger.predict(sentences))
    assert all(is_legal(tags, letters) for best in tagger.predict_nbest(sentences, 20) for tags, _ in best)


@pytest.mark.parametrize("letters", ["BI", "BIES", "I"])
def test_a_spans_confidence_is_the_mass_of_the_paths_that_have_it(kind, letters):
    tagger, sentences = random_tagger(kind, letters, 1)
    for spans, paths in zip(
        tagger.predict_spans(sentences), tagger.predict_nbest(sentences, 9**4), strict=True
    ):
        assert {span[:3] for span in spans} == spans_of(paths[0][0])
        for span in spans:
            assert span.confidence == pytest.approx(
                sum(p for t, p in paths if span[:3] in spans_of(t)), abs=1e-4
            )


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("B-X I-X O B-Y", "BIO"),
        ("B I O B", "BIO"),
        ("I-X O I-X B-X", "IOB1"),
        ("B-X L-X O U-Y", "BILOU"),
        ("B M E S", "BILOU"),
        ("NOUN I-X O B-X", None),
        ("S B S B", None),
    ],
)
def test_the_scheme_is_recognised_and_the_tags_are_kept(kind, tags, scheme):
    tagger = kind().fit([list("abcd")] * 3, [tags.split()] * 3)
    assert (tagger.scheme_, tagger.predict_one(list("abcd"))) == (scheme, tags.split())


def test_stray_starts_are_repaired_with_a_warning(kind):
    data = [list("ab"), list("ab"), list("cd")], [["B-X", "I-X"], ["B-X", "I-X"], ["O", "I-Y"]]
    with pytest.warns(UserWarning, match="repaired 1 of 3 spans.*sentence 2, token 1"):
        assert kind().fit(*data).predict_one(list("cd")) == ["O", "B-Y"]
    assert data[1][2] == ["O", "I-Y"]
    for scheme in ("IOB1", None):
        assert kind(scheme=scheme).fit(*data).predict_one(list("cd")) == ["O", "I-Y"]
    with pytest.warns(UserWarning, match="BILOU"):
        assert kind(scheme="BIOES").fit(*data).predict_one(list("ab")) == ["B-X", "L-X"]


def test_pos_tags_have_no_spans(kind):
    with pytest.raises(ValueError, match="NOUN"):
        span_scores([["NOUN"]], [["NOUN"]])
    with pytest.raises(ValueError, match="NOUN"):
        kind(scheme="BIO").fit([["a", "b"]], [["NOUN", "VERB"]])
    with pytest.raises(ValueError, match="no spans"):
        kind().fit([["a", "b"]], [["NOUN", "VERB"]]).predict_spans([["a"]])


def test_the_conll_rule_and_the_strict_one():
    pair = [["B-X", "I-X"]], [["I-X", "I-X"]]
    assert (span_scores(*pair).f1, span_scores(*pair, strict=True).f1, token_accuracy(*pair)) == (1, 0, 0.5)
    with pytest.raises(ValueError, match="sentence 0"):
        span_scores([["O"]], [["O", "O"]])


@pytest.mark.parametrize(
    ("letters", "scheme"),
    [("BI", None), ("BIES", None), ("BI", "IOB2"), ("BIES", "IOBES"), ("BILU", "BILOU")],
)
@given(data=st.data())
def test_scores_agree_with_seqeval(letters, scheme, data):
    tags = tag_list(letters)
    rows = data.draw(st.lists(st.lists(st.tuples(*[st.sampled_from(tags)] * 2), max_size=8), max_size=4))
    gold, predicted = ([[pair[side] for pair in row] for row in rows] + [[tags[-1]]] for side in (0, 1))
    options = {"mode": "strict", "scheme": getattr(schemes, scheme)} if scheme else {}
    ours = span_scores(gold, predicted, strict=bool(scheme))
    for figure in ("precision", "recall", "f1"):
        expected = getattr(seqeval, f"{figure}_score")(gold, predicted, zero_division=0, **options)
        assert getattr(ours, figure) == pytest.approx(expected)


TEXTS = ["Ask  Zoë Müller, please.", "👍 we met Al in 北京!", "nothing here", ""]
SPANS = [[(5, 15, "PER")], [{"start": 15, "end": 17, "label": "LOC"}, (8, 11, "PER")], [], []]


def test_raw_texts_in_and_character_offsets_out(kind):
    tagger = kind().fit_texts(TEXTS, SPANS)
    found = tagger.predict_text_spans(TEXTS)
    assert [
        [(text[a:b], label) for a, b, label, _ in row] for text, row in zip(TEXTS, found, strict=True)
    ] == [
        [("Zoë Müller", "PER")],
        [("Al", "PER"), ("北京", "LOC")],
        [],
        [],
    ]
    scores = tagger.score_texts(TEXTS, SPANS)
    assert (scores.f1, scores.support, scores.by_label["PER"].support) == (1, 3, 2)
    assert [token[:3] for token in tagger.tag_text(TEXTS[0])][:2] == [(0, 3, "O"), (5, 8, "B-PER")]


def test_spans_that_do_not_fit_the_tokens_are_reported(kind):
    with pytest.warns(UserWarning, match="cut a token.*text 0.*'Osl'"):
        tagger = kind().fit_texts(["in Oslo"], [[(3, 6, "LOC")]])
    with pytest.warns(UserWarning, match="count as missed"):
        assert tagger.score_texts(["in Oslo"], [[(3, 6, "LOC")]]).f1 == 0
    for spans in (
        [(0, 7, "A"), (3, 7, "B")],
        [(3, 9, "A")],
        [(3, 3, "A")],
        [(2, 3, "A")],
        [(3, 7)],
        [(3, 7, None)],
    ):
        with pytest.raises(ValueError, match="text 1"):
            kind().fit_texts(["a", "in Oslo"], [[], spans])
