import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linear_core import read_conll, read_svmlight, read_texts

PIECES = [
    *(
        "text",
        "label",
        "a",
        "1",
        "1:2",
        "__label__",
        "-DOCSTART-",
        '{"text":"a","label":',
        '"spans":',
        "null",
    ),
    *'\n\n\r\t,; "#[]{}\x00\ufeff',
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.conll", "a.conllu", "a.txt"])
@given(content=st.lists(st.sampled_from(PIECES), max_size=25).map("".join), labelled=st.booleans())
def test_any_file_is_read_or_refused_with_a_value_error(tmp_path_factory, name, content, labelled):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content.encode())
    for read in (read_texts, read_conll):
        try:
            items, labels = read(path, labelled=labelled)
        except ValueError as error:
            assert name in str(error)
        else:
            assert len(labels) == len(items) * labelled
    with contextlib.suppress(ValueError):
        matrix, labels = read_svmlight(path)
        assert matrix.shape[0] == len(labels)
