import csv
import gzip
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linear_core import DataWarning, open_texts, read_texts
from linear_core.readers import source

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = ["Hello, world; again", 'She said "no"', "two\nlines", "café 好 👍", "plain", "more of it"]
LABELS = ["ham", "spam", "ham", "spam", "ham", "spam"]
ROWS = list(zip(TEXTS, LABELS, strict=True))


def table(rows=ROWS, header=("text", "label"), **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows([header, *rows] if header else rows)
    return file.getvalue()


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.txt", "export"])
@pytest.mark.parametrize(
    "content",
    [
        table(),
        table(delimiter=";"),
        table(delimiter="\t"),
        table(delimiter="\t", quoting=csv.QUOTE_ALL),
        table(lineterminator="\r\n"),
        table(lineterminator="\r", quoting=csv.QUOTE_ALL),
        table(lineterminator="\r\r\n"),
        table().rstrip(),
        "\ufeff" + table(),
        "sep=;\n" + table(delimiter=";"),
        table([(), *ROWS[:2], ("", ""), (" ",), *ROWS[2:], ()]),
        table(header=(" TEXT", "Label ")),
        table(header=("Message", "Category")),
        table([row[::-1] for row in ROWS], ("label", "text")),
        table([(n, *row, "x") for n, row in enumerate(ROWS)], ("", "text", "label", "note")),
        table([(*row, "") for row in ROWS], ("text", "label", "")),
        table(header=None),
        table([row[::-1] for row in ROWS], header=None, delimiter="\t"),
        gzip.compress(table().encode(), mtime=0),
    ],
    ids=range(19),
)
def test_forms_of_a_table_read_like_the_clean_file(write, name, content):
    assert read_texts(write(name, content)) == (TEXTS, LABELS)


def test_a_field_over_128_kb(write):
    long = "word, word\n" * 60_000
    assert read_texts(write("a.csv", table([(long, "ham"), *ROWS]))) == ([long, *TEXTS], ["ham", *LABELS])


def test_a_title_is_skipped_with_a_warning(write):
    with pytest.warns(DataWarning, match="line 3: this is the header"):
        assert read_texts(write("a.csv", "Tickets of May\n\n" + table())) == (TEXTS, LABELS)


def test_other_names_are_listed_with_the_option(write):
    path = write("a.csv", table(header=("Nachricht", "Art")))
    with pytest.raises(ValueError, match=r"'Nachricht', 'Art'.*--text-column and --label-column"):
        read_texts(path)
    assert read_texts(path, text_column="nachricht", label_column="Art") == (TEXTS, LABELS)
    assert read_texts(path, text_column=1, label_column=2, header=True) == (TEXTS, LABELS)
    with pytest.raises(ValueError, match="--header or --no-header"):
        read_texts(path, text_column=1, label_column=2)


def test_another_encoding_is_an_error_until_named(write):
    path = write("a.csv", "text,label\ncafé,a\n".encode("cp1252"))
    with pytest.raises(ValueError, match=r"a\.csv.*--encoding"):
        read_texts(path)
    assert read_texts(path, encoding="cp1252") == (["café"], ["a"])
    assert read_texts(write("b.txt", table(delimiter="\t").encode("utf-16")), encoding="utf-16")[0] == TEXTS


@pytest.mark.parametrize(
    "texts",
    [['"Hi', "between", 'bye"'], ['"a" b', '"c"', "d"], ['5" disk', "e", '"f"'], ['"g"', "h", '"open']],
)
def test_quotes_in_tsv_that_are_just_text(write, texts):
    content = "label\ttext\n" + "".join(f"ham\t{text}\n" for text in texts)
    assert read_texts(write("a.tsv", content))[0] == texts


def test_tsv_from_pandas(tmp_path):
    pd.DataFrame({"text": [*TEXTS, "a\tb"], "label": [*LABELS, "ham"]}).to_csv(tmp_path / "a.tsv", sep="\t")
    assert read_texts(tmp_path / "a.tsv")[0] == [*TEXTS, "a\tb"]


@pytest.mark.parametrize(("quoted", "text"), [(None, '"a ""b"""'), (True, 'a "b"')])
def test_quotes_in_tsv_on_standard_input(monkeypatch, quoted, text):
    content = b'text\tlabel\n"a ""b"""\tham\n'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
    assert read_texts("-", quoted=quoted) == ([text], ["ham"])


@pytest.mark.parametrize("rest", ["", "b,spam\n", 'b,spam\n"c",ham\n'])
def test_an_open_quote_in_csv_swallows_no_rows(write, rest):
    with pytest.raises(ValueError, match="line 3: a quote"):
        read_texts(write("a.csv", 'text,label\nx,ham\n"a,ham\n' + rest))


def test_an_unquoted_comma_is_never_taken_for_a_label(write):
    with pytest.raises(ValueError, match="line 3: 3 cells"):
        read_texts(write("a.csv", "text,label\na,ham\nwell, no,spam\n"))


def test_spaces_and_composition_make_no_new_label(write):
    path = write("a.csv", table([("a", " café"), ("b", "cafe\u0301 "), ("c", "tea")]))
    assert read_texts(path)[1] == ["café", "café", "tea"]


@pytest.mark.parametrize("other", ["Spam", "spam.", "ｓｐａｍ"])
def test_lookalike_labels_are_named(write, other):
    with pytest.warns(DataWarning, match=f"'spam' and '{other}'"):
        assert read_texts(write("a.csv", table([*ROWS, ("x", other)])))[1][-1] == other


def test_a_missing_label_is_an_error_unless_skipped(write):
    path = write("a.csv", table([*ROWS, ("x", "")]))
    with pytest.raises(ValueError, match=r"line 9: no label.*--skip-unlabelled"):
        read_texts(path)
    with pytest.warns(DataWarning, match="skipped: 1"):
        assert read_texts(path, skip_unlabelled=True) == (TEXTS, LABELS)


def test_joined_texts_and_split_labels(write):
    path = write("a.csv", "subject,body,tags\nHi,there,a| b\n,alone,\n")
    result = read_texts(path, text_column=["subject", "body"], label_separator="|")
    assert result == (["Hi\nthere", "alone"], [["a", "b"], []])


@given(texts=st.lists(st.text('ab ,;"\n\r', max_size=30), min_size=1, max_size=20), block=st.integers(16, 64))
def test_rows_survive_any_cut_into_blocks(tmp_path_factory, texts, block):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    texts = ["x", *texts]
    path.write_bytes(table([(text, "ham") for text in texts], lineterminator="\r\n").encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "_BLOCK_BYTES", block)
        file = open_texts(path)
        for _ in range(2):
            assert [text for batch, _ in file for text in batch] == texts


def test_sms_as_downloaded(data_dir):
    folder = data_dir / "formats" / "raw"
    texts, labels = read_texts(folder / "SMSSpamCollection.tsv")
    assert (len(texts), set(labels)) == (5574, {"ham", "spam"})
    with pytest.raises(ValueError, match=r"spam\.csv.*--encoding"):
        read_texts(folder / "spam.csv")
    with pytest.warns(DataWarning, match="50 rows have text in unnamed columns"):
        texts, _ = read_texts(folder / "spam.csv", encoding="latin-1", text_column="v2", label_column="v1")
    assert len(texts) == 5572


def test_csv_spectrum(data_dir):
    folder = data_dir / "formats" / "csv-spectrum"
    for path in (folder / "csvs").iterdir():
        records = json.loads((folder / "json" / f"{path.stem}.json").read_bytes())
        for column in records[0]:
            assert read_texts(path, text_column=column, labelled=False)[0] == [r[column] for r in records]


def test_lists_of_labels_as_pandas_writes_them(tmp_path):
    labels = [["a", "it's"], np.array(["a", "b"]), []]
    pd.DataFrame({"text": list("xyz"), "labels": labels}).to_csv(tmp_path / "a.csv")
    assert read_texts(tmp_path / "a.csv")[1] == list(map(list, labels))


def test_joined_labels_get_a_warning(write):
    with pytest.warns(DataWarning, match="'ham;spam' counts as one label.*--label-separator"):
        read_texts(write("a.csv", table([*ROWS, ("x", "ham;spam")])))


def test_one_column_keeps_its_unquoted_commas(write):
    with pytest.warns(DataWarning, match="past the last column"):
        assert read_texts(write("a.csv", "text\nhello, you\nbye\n"), labelled=False)[0] == [
            "hello, you",
            "bye",
        ]
