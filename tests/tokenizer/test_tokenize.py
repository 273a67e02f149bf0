import sys
import unicodedata

import pytest
from hypothesis import given, settings, strategies

import linear_core as lc
from linear_core.features.tokens import token_spans
from tests.text import twins


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("यह किताब अच्छी है", ["यह", "किताब", "अच्छी", "है"]),
        ("می\u200cخواهم क्\u200dष", ["می\u200cخواهم", "क्\u200dष"]),
        ("win $$$ 👍 !", ["win", "$", "$", "$", "👍", "!"]),
        ("a 1", ["a", "1"]),
        ("'Tis the dogs' rock'n'roll", ["'", "tis", "the", "dogs", "'", "rock'n'roll"]),
        ("我爱iPhone手机", ["我", "爱", "iphone", "手", "机"]),
        ("コーヒーを2杯", ["コ", "ー", "ヒ", "ー", "を", "2", "杯"]),
        ("กินข้าว", ["กิ", "น", "ข้", "า", "ว"]),
        ("한국어 문장", ["한국어", "문장"]),
        ("a\nb\tc\0d", ["a", "b", "c", "d"]),
        ("👩\u200d💻👍🏽🇫🇷🇩🇪", ["👩\u200d💻", "👍🏽", "🇫🇷", "🇩🇪"]),
        ("a\ud800b", ["a", "\ud800", "b"]),
        ("", []),
    ],
    ids=ascii,
)
def test_tokens(text, tokens):
    assert lc.tokenize(text) == tokens


@pytest.mark.parametrize(
    "forms",
    [
        ("café", "cafe\u0301", "CAFÉ", "CAFE\u0301"),
        ("don't", "don’t", "DONʼT"),
        ("ΟΔΟΣ", "οδος", "Οδοσ"),
        ("Straße", "STRASSE", "STRAẞE"),
        ("İzmir", "izmir", "İzmir".lower()),
        ("ПРИВЕТ", "привет"),
        ("a b", "a\u00a0b", "a\u3000b", "a\u2028b", "\ufeffa b", "a \ufeffb\ufeff"),
        ("❤\ufe0f", "❤"),
        ("hyphen", "hy\u00adphen"),
    ],
    ids=ascii,
)
def test_forms_of_one_text_give_the_same_tokens(forms):
    assert len({tuple(lc.tokenize(form)) for form in forms}) == 1


def test_options():
    assert lc.tokenize("Crème Brûlée", lowercase=False) == ["Crème", "Brûlée"]
    assert lc.tokenize("Crème Bru\u0302lée अच्छी が", strip_accents=True) == ["creme", "brulee", "अच्छी", "が"]


@settings(max_examples=600)
@given(twins.TEXTS, strategies.booleans())
def test_agrees_with_the_twin(text, lowercase):
    assert lc.tokenize(text, lowercase=lowercase) == twins.tokenize(text, lowercase)


@given(twins.TEXTS)
def test_spans_cut_out_the_tokens(text):
    assert [lc.tokenize(text[start:end]) for start, end in token_spans(text)] == [
        [t] for t in lc.tokenize(text)
    ]


@pytest.mark.parametrize("piece", ["don't", "x" * 70, "é\u0323", "👩\u200d💻", "🇫🇷", "a\u0301"], ids=ascii)
def test_no_token_breaks_at_the_edge_of_a_block_or_chunk(piece):
    for length in [*range(50, 130), *range(4020, 4100)]:
        assert lc.tokenize(" " * length + piece + " z") == [*lc.tokenize(piece), "z"]


@pytest.mark.skipif(unicodedata.unidata_version >= "16", reason="Python knows letters that Unicode 15 lacks")
def test_every_cased_or_composed_character_is_folded_as_python_does():
    characters = [
        chr(code) for code in range(sys.maxunicode + 1) if unicodedata.category(chr(code))[0] == "L"
    ]
    for character in characters:
        decomposed = unicodedata.normalize("NFD", character)
        if character.casefold() != character or decomposed != character:
            assert lc.tokenize(character) == lc.tokenize(decomposed) == [twins.fold(character)]


def test_tables_are_those_of_unicode_15_under_any_python():
    added_in_15_0, added_in_16_0 = "\U0001e4d0", "\U00010d50"
    assert lc.tokenize(f"a{added_in_15_0}") == [f"a{added_in_15_0}"]
    assert lc.tokenize(f"a{added_in_16_0}") == ["a", added_in_16_0]


def test_a_long_run_of_marks_is_put_in_order():
    text = "a" + "\u0301\u0323" * 100_000
    assert lc.tokenize(text) == ["ạ" + "\u0323" * 99_999 + "\u0301" * 100_000]


@pytest.mark.parametrize("text", [None, b"bytes", ["list"]])
def test_refuses_what_is_no_string(text):
    with pytest.raises(TypeError, match="must be a string"):
        lc.tokenize(text)
