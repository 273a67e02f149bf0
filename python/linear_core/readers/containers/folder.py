"""A folder with a file for each text."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from linear_core.readers.columns import fixed_layout
from linear_core.readers.containers.base import Container, Records
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Source

if TYPE_CHECKING:
    from pathlib import Path

_FILES_AT_ONCE = 256
_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx"}


def _entries(folder: "Path") -> list["Path"]:
    """What a file manager would show, in a fixed order."""
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith(".") and path.name.lower() not in _SYSTEM_NAMES
    )


def files_in(path: "Path", above: frozenset["Path"] = frozenset()) -> Iterator["Path"]:
    if not path.is_dir():
        yield path
    elif path.resolve() not in above:  # a link may lead back up
        for entry in _entries(path):
            yield from files_in(entry, above | {path.resolve()})


class Folder(Container):
    """A text's label is the first folder of its path. A row is that path."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        from pathlib import Path  # slow to import, and no other format needs it

        super().__init__(source, options)
        if not source.is_folder:
            raise source.error(None, "not a folder; give the folder that holds the texts")
        self.root = Path(source.path)
        self.cell_names = ["file"]
        self.layout = fixed_layout(options)

    def read(self) -> Iterator[Records]:
        files = self.text_files()
        while paths := list(islice(files, _FILES_AT_ONCE)):
            names = [path.relative_to(self.root).as_posix() for path in paths]
            texts = ["".join(Source(path, self.options.encoding).blocks()) for path in paths]
            labels = list(map(self.label, paths)) if self.options.labelled else []
            yield Records(names, [texts, labels].__getitem__, [[name] for name in names])

    def text_files(self) -> Iterator["Path"]:
        entries = _entries(self.root)
        if self.options.labelled:
            if not any(entry.is_dir() for entry in entries):
                raise self.source.error(None, "no folders inside; give one folder for each class, or a file")
            for entry in entries:
                if not entry.is_dir():
                    self.source.skip(entry.name, "files in no class's folder")
            entries = [entry for entry in entries if entry.is_dir()]
        return (file for entry in entries for file in files_in(entry))

    def label(self, path: "Path") -> Any:
        return path.relative_to(self.root).parts[0]
