"""spaCy's training examples, `Doc.to_json` and the JSON of version 2: https://spacy.io/api/data-formats"""

from linear_core.readers.adapters.base import Adapter
from linear_core.readers.containers.base import Container, Object
from linear_core.readers.options import Annotation
from linear_core.readers.source import Location


class Spacy(Adapter):
    """Each group under `spans` becomes a column. In version 2 each sentence is a row."""

    tool = "spaCy"
    keeps_records = False

    @staticmethod
    def recognises(container: Container) -> bool:
        names = set(container.names)
        if container.cell_names or not container.options.labelled:
            return not container.cell_names and "paragraphs" in names and "text" not in names
        return bool(names & {"ents", "cats", "paragraphs", "spans.sc"}) and not names & {"label", "labels"}

    def prepare(self) -> None:
        offered: dict[str, Annotation] = {}
        for location, record in zip(self.inner.first.locations, self.inner.first.objects, strict=True):
            with self.expecting_tool(location):
                for example in self.convert(location, record):
                    groups = example["spans"] if isinstance(example.get("spans"), dict) else {}
                    keys = [key for key in ("ents", "entities") if example.get(key)]
                    keys += [f"spans.{name}" for name, spans in groups.items() if spans]
                    offered |= dict.fromkeys(keys, "spans")
                    if example.get("cats"):
                        offered["cats"] = "labels"
        self.choose(offered)

    def convert(self, location: Location, record: Object) -> list[Object]:
        if "paragraphs" not in record:
            return [record]
        return [example for paragraph in record["paragraphs"] for example in _examples(paragraph)]


def _examples(paragraph: Object) -> list[Object]:
    sentences = [sentence["tokens"] for sentence in paragraph.get("sentences", ())]
    if cats := paragraph.get("cats"):
        text = paragraph.get("raw") or " ".join(token["orth"] for tokens in sentences for token in tokens)
        return [{"text": text, "cats": {cat["label"]: cat["value"] for cat in cats}}]
    return [
        {"tokens": [token["orth"] for token in tokens]}
        | {key: [token[key] for token in tokens] for key in ("ner", "tag", "pos") if key in tokens[0]}
        for tokens in sentences
        if tokens
    ]
