import pytest

from linear_core import read_conll
from linear_core.readers.conll import ConllReader
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Source

CLEAN = "#tag\tB-X\nsays\tO\n\n#\tO\n1\tO\n"
CONLLU = """\
# text = del 100 000
1-2	del	_	_	_	_	_	_	_	_
1	de	de	ADP	a	_	3	case	_	_
2	el	el	DET	d	_	3	det	_	_
2.1	gap	_	VERB	_	_	_	_	_	_
3	100 000	_	NUM	n	_	0	root	_	_

"""


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN + "\n\n\n",
        CLEAN.replace("\n\n", "\n\t\n"),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\n", " \r\n"),
        "\ufeff-DOCSTART- -X- -X- O\n\n" + CLEAN,
        "# id = 1\n" + CLEAN,
        "Word\tTag\n" + CLEAN,
    ],
)
def test_forms_of_conll(write, name, content):
    assert read_conll(write(name, content)) == ([["#tag", "says"], ["#", "1"]], [["B-X", "O"], ["O", "O"]])


def test_columns_after_the_tag_are_not_input(write):
    path = write("a.conll", "He PRP B-NP\n\u00a0 SP O\n")
    assert read_conll(path) == ([[("He", "PRP"), ("\u00a0", "SP")]], [["B-NP", "O"]])
    assert read_conll(path, tag_column=2) == ([["He", "\u00a0"]], [["PRP", "SP"]])
    assert read_conll(path, token_columns=[1])[0] == [["He", "\u00a0"]]


def test_header_overrides_the_names(write):
    assert read_conll(write("a.conll", "word tag\na O\n"), header=False) == ([["word", "a"]], [["tag", "O"]])
    assert read_conll(write("a.conll", "Wort Art\na O\n"), header=True) == ([["a"]], [["O"]])


def test_bad_columns_are_named(write):
    with pytest.raises(ValueError, match="line 3: 1 columns where the file has 2"):
        read_conll(write("a.conll", "a O\nb O\nc\n"))
    with pytest.raises(ValueError, match="no column of tags"):
        read_conll(write("a.conll", "a\nb\n"))
    with pytest.raises(ValueError, match="--tag-column"):
        read_conll(write("a.conll", CLEAN), tag_column=5)


@pytest.mark.parametrize("name", ["a.conllu", "a.conll", "a.txt"])
def test_conllu(write, name):
    assert read_conll(write(name, CONLLU)) == ([["de", "el", "100 000"]], [["ADP", "DET", "NUM"]])
    assert read_conll(write(name, CONLLU), tag_column="XPOS")[1] == [["a", "d", "n"]]


def written_back(path, change):
    reader = ConllReader(Source(path, "utf-8"), ReadOptions(format="conllu"))
    return "".join(
        reader.with_tags(batch, [change(tag) for tags in batch.tags for tag in tags])
        for batch in reader.batches()
    )


def test_writing_tags_back_changes_nothing_else(write):
    expected = CONLLU.replace("ADP", "adp").replace("DET", "det").replace("NUM", "num")
    assert written_back(write("a.conllu", CONLLU), str.lower) == expected


def test_valid_conllu_is_written_back_unchanged(data_dir):
    for path in (data_dir / "formats" / "conllu" / "valid").iterdir():
        assert written_back(path, str) == path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("wnut17/train.conll.gz", (3394, 62730)),
        ("conll2000/test.conll.gz", (2012, 47377)),
        ("ud-en-ewt/test.conllu.gz", (2077, 25094)),
    ],
)
def test_corpora(data_dir, name, counts):
    sentences, tags = read_conll(data_dir / name)
    assert (len(sentences), sum(map(len, tags))) == counts
