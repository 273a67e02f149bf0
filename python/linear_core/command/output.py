"""Where a command's rows and files go, and never over what it reads."""

import errno
import gzip
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from linear_core.escaping import printable_block
from linear_core.persistence.atomic import replacing
from linear_core.readers.formats import format_by_name


def _identity(path: str, stream: IO[str]) -> tuple[int, int] | None:
    """What all names of a regular file share. The path "-" stands for `stream`."""
    with suppress(OSError, ValueError):
        status = os.fstat(stream.fileno()) if path == "-" else os.stat(path)
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def check_output(path: str, *inputs: str | None) -> None:
    """Refuse, before any work is done, an output that is an input or has nowhere to go."""
    target = _identity(path, sys.stdout)
    folder = os.path.dirname(os.path.realpath(path))
    for given in filter(None, inputs):
        is_inside = path != "-" and os.path.join(folder, "").startswith(
            os.path.join(os.path.realpath(given), "")
        )
        if is_inside or (target and target == _identity(given, sys.stdin)):
            raise ValueError(f"the output would change the input {given}; write it somewhere else")
    if path != "-" and (os.path.isdir(path) or not os.path.isdir(folder)):
        raise OSError(errno.EINVAL, "give the name of a file in a folder that exists", path)


def check_model_output(path: str, *inputs: str | None) -> None:
    if path == "-":
        raise ValueError("a model cannot go to standard output; give -o a file name")
    check_output(path, *inputs)
    if format_by_name(path) and os.path.exists(path):
        raise ValueError(f"the model would replace the data in {path}; give -o a name such as model.lcm")


@contextmanager
def open_output(path: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that writes UTF-8 at once. A file appears only when all went well."""
    with ExitStack() as stack:
        file: IO[bytes] | gzip.GzipFile = sys.stdout.buffer
        if path != "-":
            file = stack.enter_context(open(stack.enter_context(replacing(path)), "wb"))
            if path.lower().endswith(".gz"):
                file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        is_terminal = path == "-" and sys.stdout.isatty()

        def write(text: str) -> None:
            file.write((printable_block(text) if is_terminal else text).encode("utf-8", "backslashreplace"))
            if path == "-":
                file.flush()

        yield write
