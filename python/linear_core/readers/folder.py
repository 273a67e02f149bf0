"""A folder for each class, and in it a file for each text."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from linear_core.readers.batch import Batch, Reader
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


def _files(path: "Path", above: frozenset["Path"] = frozenset()) -> Iterator["Path"]:
    if not path.is_dir():
        yield path
    elif path.resolve() not in above:  # a link may lead back up
        for entry in _entries(path):
            yield from _files(entry, above | {path.resolve()})


class FolderReader(Reader):
    """A row is the file's path inside the folder."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        if not source.is_folder:
            raise source.error(None, "not a folder; give one that holds a folder for each class")
        self.columns = ["file"]

    def batches(self) -> Iterator[Batch]:
        from pathlib import Path  # slow to import, and no other format needs it

        root = Path(self.source.path)
        entries = _entries(root)
        if self.options.labelled:
            loose = [entry.name for entry in entries if not entry.is_dir()]
            entries = [entry for entry in entries if entry.is_dir()]
            if not entries:
                raise self.source.error(None, "no folders inside; give one folder for each class, or a file")
            if loose:
                self.source.warn(
                    None, f"files in no class's folder are skipped: {len(loose):,}, as {loose[0]!r}"
                )
        files = (file for entry in entries for file in _files(entry))
        while paths := list(islice(files, _FILES_AT_ONCE)):
            names = [path.relative_to(root).as_posix() for path in paths]
            texts = ["".join(Source(path, self.options.encoding).blocks()) for path in paths]
            labels = [name.partition("/")[0] for name in names if self.options.labelled]
            yield Batch(names, texts, labels, [[name] for name in names])
