"""brat's standoff format, a .ann file beside each .txt: https://brat.nlplab.org/standoff.html"""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from linear_core.readers.containers.folder import Folder, files_in
from linear_core.readers.source import Source

if TYPE_CHECKING:
    from pathlib import Path

_TEXT_BOUND = re.compile(r"T\S*\s+(\S+) ([0-9]{1,12} [0-9]{1,12}(?:;[0-9]{1,12} [0-9]{1,12})*)(?:\s(.*))?")


def is_brat(folder: str) -> bool:
    return any(name.endswith(".ann") for _, _, names in os.walk(folder) for name in names)


class Brat(Folder):
    """Only text-bound annotations are read. Each fragment of a discontinuous one is a span."""

    def text_files(self) -> Iterator["Path"]:
        for path in files_in(self.root):
            name = path.relative_to(self.root).as_posix()
            if path.suffix == ".ann" and not path.with_suffix(".txt").exists():
                raise self.source.error(name, "its .txt file is missing; put it in the same folder")
            if path.suffix == ".txt" and self.options.labelled and not path.with_suffix(".ann").exists():
                self.source.skip(name, "texts without an .ann file")
            elif path.suffix == ".txt":
                yield path

    def label(self, path: "Path") -> Any:
        source = Source(path.with_suffix(".ann"), self.options.encoding)
        spans = []
        for numbers, lines in source.numbered_lines():
            for number, line in zip(numbers, lines, strict=True):
                if not re.match(r"T\S*\t|T[0-9]", line):
                    continue
                if not (parts := _TEXT_BOUND.fullmatch(line)):
                    raise source.error(number, "not brat's format; write an id, a tab, and TYPE START END")
                label, fragments, text = parts[1], parts[2].split(";"), parts[3]
                for fragment in fragments:
                    start, end = map(int, fragment.split())
                    own = text if len(fragments) == 1 else None
                    spans.append({"start": start, "end": end, "label": label, "text": own})
        return sorted(spans, key=lambda span: span["start"])
