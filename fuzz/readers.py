"""The file readers. The first byte chooses the file's ending, and the second the options."""

import gzip

import linear_core as lc

SAMPLES = {
    ".csv": b'title\nid;text;label\n1;"a ""b""\nc";x\n2;d;y|z\n',
    ".tsv": b'text\tlabel\n"a\tx\nb "c"\ty\r\n',
    ".jsonl": b'{"text":"a","label":["x",1]}\n{"text":"b","label":[]}\n',
    ".json": b'{"text":"a b","spans":[[0,1,"X"],{"start":2,"end":3,"label":"Y"}]}\n',
    ".conll": b"-DOCSTART- -X- O\n\n# NN B-X\nb NN I-X\n\t\nc NN O",
    ".conllu": b"# text = a\n1-2\tab" + b"\t_" * 8 + b"\n1\ta\t_\tX" + b"\t_" * 6 + b"\n\n",
    ".svm": b"1 qid:1 1:0.5 7:1e3 # note\n-1,2 2:1\n",
    ".txt": b"__label__x __label__y a b\n__label__y c\n",
    ".csv.gz": gzip.compress(b"text,label\na,x\n", mtime=0),
}
OPTIONS = [
    {},
    {"labelled": False},
    {"header": False},
    {"text_column": [1, 2], "label_column": 3},
    {"label_separator": "|", "skip_unlabelled": True},
    {"quoted": True},
    {"encoding": "utf-16"},
    {"encoding": "latin-1", "delimiter": " "},
    {"tag_column": 2, "token_columns": [1, 3]},
]


def seeds(path):
    return [bytes([number, 0]) + content for number, content in enumerate(SAMPLES.values())]


def read_matrix(path, **options):
    matrix, labels = lc.read_svmlight(path)
    matrix.check_format()
    return range(matrix.shape[0]), labels


def check(data, path):
    path = path.with_suffix(list(SAMPLES)[sum(data[:1]) % len(SAMPLES)])
    options = OPTIONS[sum(data[1:2]) % len(OPTIONS)]
    path.write_bytes(data[2:])
    for read in (lc.read_texts, lc.read_conll, read_matrix):
        try:
            items, labels = read(path, **options)
        except ValueError as error:
            assert path.name in str(error)
        else:
            assert len(labels) == len(items) or not options.get("labelled", True)
