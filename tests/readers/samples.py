"""One small data set, written as each tool exports it."""

import csv
import io
import json

PEOPLE, CITIES = ["Ana", "Benedict", "Chen", "Dara", "Eli"], ["Oslo", "Lima", "New Delhi", "Accra"]
TRIPS = [f"{person} visited {city} today" for person in PEOPLE for city in CITIES]
SPANS = [
    [(0, len(person), "PER"), (len(person) + 9, len(person) + 9 + len(city), "LOC")]
    for person in PEOPLE
    for city in CITIES
]
TOKENS = [trip.split() for trip in TRIPS]
TAGS = [["B-PER", "O", "B-LOC", *["I-LOC"] * (len(tokens) - 4), "O"] for tokens in TOKENS]
TAG_NAMES = ["O", "B-PER", "B-LOC", "I-LOC"]
TAG_NUMBERS = [list(map(TAG_NAMES.index, tags)) for tags in TAGS]

_TOPICS = {"billing": "refund my invoice", "delivery": "the parcel is late", "login": "password reset fails"}
CLASSES = list(_TOPICS)
TEXTS = [f"{_TOPICS[label]}, says {person}" for person in [*PEOPLE, *CITIES] for label in CLASSES]
LABELS = CLASSES * 9
ROWS = list(zip(TEXTS, LABELS, strict=True))
# Every third text has a second topic.
MIXED_TEXTS = [text + " and the parcel is late" * (label == "billing") for text, label in ROWS]
MIXED_LABELS = [[label, "delivery"] if label == "billing" else [label] for label in LABELS]
MIXED = list(zip(MIXED_TEXTS, MIXED_LABELS, strict=True))


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def table_of(records, **dialect):
    cells = ([x if isinstance(x, str) else json.dumps(x) for x in record.values()] for record in records)
    return table([list(records[0]), *cells], **dialect)


def span_records(key, spell):
    return [
        {"text": text, key: [spell(start, end, label, text[start:end]) for start, end, label in spans]}
        for text, spans in zip(TRIPS, SPANS, strict=True)
    ]


def triple(start, end, label, _):
    return [start, end, label]


def keyed(start, end, label, _):
    return {"start": start, "end": end, "label": label}


def region(start, end, label, text):
    return {"start": start, "end": end, "text": text, "labels": [label]}


def result(name, kind, value):
    return {"id": "r", "from_name": name, "to_name": "text", "type": kind, "value": value}


def task(text, *results, **annotation):
    annotations = [{"id": 1, "result": list(results), "was_cancelled": False} | annotation]
    return {"id": 1, "data": {"text": text}, "annotations": annotations, "predictions": []}


def choice_task(text, *labels, **annotation):
    return task(text, result("topic_choice", "choices", {"choices": list(labels)}), **annotation)


def span_tasks():
    records = span_records("label", region)
    return [task(r["text"], *(result("ner", "labels", value) for value in r["label"])) for r in records]


def flat(records):
    """Label Studio's JSON-MIN."""
    return [record | {"id": n, "annotator": 1, "annotation_id": n} for n, record in enumerate(records, 1)]


def token_records(key, tags=TAGS):
    return [{"id": str(n), "tokens": TOKENS[n], key: row} for n, row in enumerate(tags)]


def token_rows(name):
    """`name(sentence, token)` gives the first cell."""
    return [
        [name(n, i), token, "X", tag]
        for n, (tokens, tags) in enumerate(zip(TOKENS, TAGS, strict=True))
        for i, (token, tag) in enumerate(zip(tokens, tags, strict=True))
    ]


def conll(line, comment=""):
    return "".join(
        comment.format(n=n)
        + "".join(
            line.format(
                n=n, i=i + 1, word=word, tag=tag, start=text.index(word), end=text.index(word) + len(word)
            )
            + "\n"
            for i, (word, tag) in enumerate(zip(tokens, tags, strict=True))
        )
        + "\n"
        for n, (text, tokens, tags) in enumerate(zip(TRIPS, TOKENS, TAGS, strict=True))
    )


def _cats(labels):
    return {name: float(name in labels) for name in CLASSES}


def _version_2(tokens, tags):
    return {"sentences": [{"tokens": [{"orth": a, "ner": b} for a, b in zip(tokens, tags, strict=True)]}]}


_PLAIN = [{"text": text, "label": label} for text, label in ROWS]
_KAGGLE = ["Sentence #", "Word", "POS", "Tag"]

# By file name: the content, which gives TEXTS and LABELS, or what the dict's name says.
CLASSIFIED = {
    "label-studio.json": json.dumps([choice_task(*row) for row in ROWS], indent=2),
    "label-studio-min.json": json.dumps(flat([{"text": a, "sentiment": b} for a, b in ROWS])),
    "label-studio.csv": table_of(flat([{"text": a, "sentiment": b} for a, b in ROWS])),
    "prodigy-choice.jsonl": lines({"text": a, "accept": [b], "answer": "accept"} for a, b in ROWS),
    "prodigy-binary.jsonl": lines(record | {"answer": "accept"} for record in _PLAIN),
    "spacy-cats.jsonl": lines({"text": a, "cats": _cats([b])} for a, b in ROWS),
    "spacy-pairs.json": json.dumps([[a, {"cats": _cats([b])}] for a, b in ROWS]),
    "label-studio-import.json": json.dumps(
        [choice_task(a, b) | {"data": {"$undefined$": a}} for a, b in ROWS]
    ),
    "label-studio-taxonomy.csv": table_of(
        flat([{"text": a, "label": [{"taxonomy": [[b]]}]} for a, b in ROWS])
    ),
    "pairs.jsonl": lines(ROWS),
    "wrapped.json": json.dumps({"description": "tickets", "export": {"rows": _PLAIN}}, indent=2),
    "wrapped-on-one-line.json": json.dumps({"version": 1, "data": _PLAIN}),
    "indented-objects.json": "\n".join(json.dumps(record, indent=2) for record in _PLAIN),
    "lists.json": json.dumps({"text": TEXTS, "label": LABELS}),
    "fasttext.csv": "".join(f"__label__{b} {a}\n" for a, b in ROWS),
}
MULTILABEL = {
    "doccano.jsonl": lines({"id": 1, "text": a, "label": b, "Comments": []} for a, b in MIXED),
    "label-studio-several.json": json.dumps([choice_task(a, *b) for a, b in MIXED]),
    "label-studio-several.csv": table_of(
        flat([{"text": a, "topic": {"choices": b} if b[1:] else b[0]} for a, b in MIXED])
    ),
    "prodigy-several.jsonl": lines({"text": a, "accept": b, "answer": "accept"} for a, b in MIXED),
    "spacy-several.jsonl": lines({"text": a, "cats": _cats(b)} for a, b in MIXED),
    "tuples.csv": table([("text", "labels"), *((a, tuple(b)) for a, b in MIXED)]),
    "commas.txt": "".join(f"{', '.join('__label__' + x for x in b)} {a}\n" for a, b in MIXED),
}
SPANNED = {
    "doccano-spans.jsonl": lines(span_records("label", triple)),
    "doccano-relations.jsonl": lines(
        span_records("entities", lambda a, b, c, _: {"id": 1, "label": c, "start_offset": a, "end_offset": b})
    ),
    "label-studio-spans.json": json.dumps(span_tasks()),
    "label-studio-spans-min.json": json.dumps(flat(span_records("ner", region))),
    "label-studio-spans.csv": table_of(flat(span_records("label", region))),
    "label-studio-spans.tsv": table_of(flat(span_records("label", region)), delimiter="\t"),
    "prodigy-spans.jsonl": lines(
        r | {"tokens": [{"text": "x", "start": 0, "end": 1, "id": 0}], "answer": "accept"}
        for r in span_records("spans", keyed)
    ),
    "spacy-entities.json": json.dumps([[r.pop("text"), r] for r in span_records("entities", triple)]),
    "spacy-entities.jsonl": lines([r.pop("text"), r] for r in span_records("entities", triple)),
    "spacy-annotator.json": json.dumps(
        {"classes": ["PER"], "annotations": [[r.pop("text"), r] for r in span_records("entities", triple)]}
    ),
    "spacy-docs.jsonl": lines(span_records("ents", keyed)),
    "spacy-groups.jsonl": lines(r | {"spans": {"sc": r["spans"]}} for r in span_records("spans", keyed)),
    "pandas-spans.csv": table([("text", "entities"), *zip(TRIPS, SPANS, strict=True)]),
}
TAGGED = {
    "hugging-face.jsonl": lines(r | {"pos_tags": [1] * len(r["tokens"])} for r in token_records("ner_tags")),
    "with-text.jsonl": lines(r | {"text": " ".join(r["tokens"])} for r in token_records("labels")),
    "unusual-name.json": json.dumps(token_records("marks")),
    "token-pairs.json": json.dumps([list(zip(a, b, strict=True)) for a, b in zip(TOKENS, TAGS, strict=True)]),
    "token-lists.csv": table([("tokens", "tags"), *zip(TOKENS, TAGS, strict=True)]),
    "spaced-tags.csv": table([("text", "labels"), *zip(TRIPS, map(" ".join, TAGS), strict=True)]),
    "first-row.csv": table([_KAGGLE, *token_rows(lambda n, i: "" if i else f"Sentence: {n}")]),
    "every-row.tsv": table([_KAGGLE, *token_rows(lambda n, _: f"Sentence: {n}")], delimiter="\t"),
    "semicolons.txt": table(
        [["sentence_id", "words", "pos", "labels"], *token_rows(lambda n, _: n)], delimiter=";"
    ),
    "token-objects.jsonl": lines(
        dict(zip(["sentence", "token", "pos", "label"], row, strict=True))
        for row in token_rows(lambda n, _: n)
    ),
    "empty-rows.csv": "word,tag\n" + conll("{word},{tag}"),
    "spacy-2.json": json.dumps([{"id": 0, "paragraphs": list(map(_version_2, TOKENS, TAGS))}]),
    "tag-first.bio": conll("{tag}\t{word}"),
    "offsets.tsv": conll("{word}\t{start}\t{end}\t{tag}"),
    "label-studio.conll": "-DOCSTART- -X- O\n" + conll("{word} -X- _ {tag}"),
    "numbered.conll": conll("{i} {word} same {tag}"),
    "hashes.conll": conll("{word}\t{tag}", "## {n}\tthe text\n"),
    "domain.conll": conll("{word}\t{tag}", "# id {n}\tdomain=en\n"),
    "documents.conll": "#begin document (a); part 000\n" + conll("{word} {tag}") + "#end document\n",
    "plus.conllu": "# global.columns = ID FORM UPOS MY:NE\n"
    + conll("{i}\t{word}\tX\t{tag}", "# sent_id = {n}\n"),
}
