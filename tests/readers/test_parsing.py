"""The compiled parsers and the table reader against plain-Python twins."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linear_core import read_conll, read_svmlight, read_texts
from linear_core._core import conll_lines, fasttext_lines, text_lines
from linear_core.readers import source


def texts_of(*pieces):
    return st.lists(st.sampled_from([*pieces, "é", "語", "👍"]), max_size=20).map("".join)


@given(texts_of(*"a\n\r\f\u2028\x00\u0a0d"))
def test_lines(text):
    lines = io.StringIO(text, newline="").readlines()
    assert text_lines.split(text, keep_ends=True) == lines
    assert text_lines.split(text, limit=2) == [line.rstrip("\r\n") for line in lines[:2]]


@given(st.lists(texts_of("__label__", "__label__a", *"_ab, \t\u3000\u00a0")))
def test_fasttext(lines):
    def label(space):
        comma = rf",(?={space}|$|__label__)"
        return rf"(?<!\S)__label__((?:(?!{space}|{comma}).)++)(?P<rest>(?:{comma})?\s*)"

    parts = []
    for line in lines:
        parts.append([])
        while found := re.search(label(r"[^\S\u00a0]"), line):
            if found.end(1) == len(line) and not any([*parts[-1][::2], found.start()]):
                found = re.search(label(r"\s"), line)
                if not found:
                    break
            parts[-1] += [line[: found.start()], found[1]]
            line = line[found.end() :]
        parts[-1].append(line)
    texts = ["".join(part[::2]).strip() for part in parts]
    labels = [part[1] if len(part) == 3 else part[1::2] or None for part in parts]
    assert fasttext_lines.parse("".join(line + "\n" for line in lines), "__label__") == (texts, labels)


@given(texts_of(*"a \t\u00a0"))
def test_conll_cells(line):
    assert conll_lines.split(line, False) == re.findall(r"[^ \t]+", line)
    cells = line.rstrip(" \t").split("\t") if line.strip(" \t") else []
    assert conll_lines.split(line, True) == [cell.strip(" ") or cell for cell in cells]


@given(
    st.from_regex(r"[-+]?[0-9]{0,30}\.?[0-9]{0,30}([eE][-+]?[0-9]{0,3})?", fullmatch=True)
    | st.floats().map(repr)
)
def test_svmlight_values_are_pythons(tmp_path_factory, number):
    path = tmp_path_factory.getbasetemp() / "value.svm"
    path.write_text(f"1 0:{number}")
    try:
        expected = float(number)
    except ValueError:
        expected = np.nan
    if abs(expected) <= float(np.finfo(np.float32).max):
        assert read_svmlight(path)[0].data.tolist() == pytest.approx(
            [np.float32(expected)], rel=2**-23, abs=0
        )
    else:
        with pytest.raises(ValueError, match="line 1"):
            read_svmlight(path)


@pytest.mark.parametrize("delimiter", ",\t")
@given(st.lists(texts_of(*'a,\t"\n\r ').map("a{}".format), min_size=1), st.integers(1, 40))
def test_what_csv_writes_is_read_back_in_blocks_of_any_size(tmp_path_factory, delimiter, texts, size):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["label", "text"], *(["x", text] for text in texts)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "_BLOCK_BYTES", size)
        assert read_texts(path, quoted=True) == (texts, ["x"] * len(texts))


@pytest.mark.filterwarnings("ignore:.*as varied as words")
@pytest.mark.parametrize("size", [5, 11, 64])
def test_sentences_and_line_numbers_cross_blocks(write, monkeypatch, size):
    monkeypatch.setattr(source, "_BLOCK_BYTES", size)
    sentences = [[f"w{n}"] * n for n in range(1, 30)]
    content = "".join("".join(f"{word} T{word}\r\n" for word in row) + " \r\n" for row in sentences)
    assert read_conll(write("a.conll", content)) == (sentences, [[f"T{w}" for w in row] for row in sentences])
    with pytest.raises(ValueError, match="line 465: 3 columns"):
        read_conll(write("a.conll", content + "a b c"))
