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
    ".tasks.json": b'[{"data":{"text":"a b"},"annotations":[{"skipped":false,"result":[{"from_name":"n",'
    b'"value":{"start":0,"end":1,"text":"a","labels":["X"]}},{"from_name":"c","value":{"choices":["x"]}}]}]}]',
    ".answers.jsonl": b'{"text":"a","label":"x","accept":["y"],"answer":"reject"}\n'
    b'{"text":"b","answer":"accept"}\n',
    ".pairs.json": b'{\n"rows":[["a b",{"entities":[[0,1,"X"]],"cats":{"x":1.0}}]]}',
    ".paragraphs.json": b'[{"paragraphs":[{"sentences":[{"tokens":[{"orth":"a","ner":"U-X"}]}]}]}]',
    ".frame.json": b'{"text":{"0":"a","1":"b"},"label":{"0":[0,1],"1":[1,1]}}',
    ".emoji.jsonl": '{"text":"😀 a\\r\\nb","label":[[3,4,"X"],'.encode()
    + b'{"start":5,"end":6,"text":"b","label":"Y"}]}\n',
    ".tokens.jsonl": b'{"tokens":["a","b"],"ner_tags":[1,0],"doc":{"text":"a b"}}\n',
    ".words.csv": b"Sentence #,Word,POS,Tag\n1,a,N,B-X\n,b,N,O\n2,c,N,O\n,d,N,O\n",
    ".cells.csv": b'text,label\n"a \\"b\\"",[0 1]\nc,"(\'x\', 2)"\n',
    ".conllup": b"# global.columns = ID FORM NE\n1\ta\tB-X\n2\tb\tO\n\n",
    ".ann": b"T1\tX 0 1;2 3\ta b\nT2\tY 4 5\tc\nR1\tZ Arg1:T1 Arg2:T2\n",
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
    {"text_column": "doc.text", "label_column": "ner_tags.0"},
    {"label_column": [2, 3], "multilabel": False},
    {"label_names": ["O", "B-X"], "offsets": "utf-16", "sentence_column": 1},
    {"records": "rows"},
    {"label_prefix": "_", "multilabel": True},
]


def seeds(path):
    return [bytes([number, 0]) + content for number, content in enumerate(SAMPLES.values())]


def read_matrix(path, **options):
    matrix, labels = lc.read_svmlight(path)
    matrix.check_format()
    return range(matrix.shape[0]), labels


def check(data, path):
    path = path.with_name(path.name + list(SAMPLES)[sum(data[:1]) % len(SAMPLES)])
    options = OPTIONS[sum(data[1:2]) % len(OPTIONS)]
    if path.suffix == ".ann":
        path = path.with_suffix(".brat")
        path.mkdir(exist_ok=True)
        (path / "a.txt").write_bytes("a b c\r\n😀 d".encode())
        (path / "a.ann").write_bytes(data[2:])
    else:
        path.write_bytes(data[2:])
    for read in (lc.read_texts, lc.read_spans, lc.read_conll, *[read_matrix] * path.is_file()):
        try:
            items, labels = read(path, **options)
        except ValueError as error:
            assert path.name in str(error)
        else:
            assert len(labels) == len(items) or not options.get("labelled", True)
            for item, label in zip(items, labels, strict=False):
                assert read is not lc.read_conll or len(item) == len(label)
                assert read is not lc.read_spans or all(
                    0 <= start < end <= len(item) for start, end, _ in label
                )
