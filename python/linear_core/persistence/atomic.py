"""Replace a file in one step, so that a failure or a kill leaves the old one whole."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator

FilePath = str | os.PathLike[str]


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[str]:
    """Yield a temporary path to write. When the block ends well it becomes `path`; else it is removed."""
    target = os.path.realpath(path)
    if os.path.isdir(target):
        raise IsADirectoryError(errno.EISDIR, "this is a folder; give a file name", os.fspath(path))
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(errno.EINVAL, "not a regular file, so it cannot be replaced", os.fspath(path))
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist; create it first", os.fspath(path))
    temporary = os.path.join(folder, f".linear-core-{os.urandom(8).hex()}.tmp")
    old_mode = stat.S_IMODE(os.stat(target).st_mode) if os.path.exists(target) else None
    try:
        # A private file stays private, also while its successor is being written.
        os.close(os.open(temporary, os.O_CREAT | os.O_EXCL, 0o666 if old_mode is None else 0o600))
        mode = stat.S_IMODE(os.stat(temporary).st_mode) if old_mode is None else old_mode
        yield temporary
        with open(temporary, "r+b") as file:
            os.fsync(file.fileno())
        os.chmod(temporary, mode)
        os.replace(temporary, target)
    except OSError as error:
        if error.filename == temporary:
            error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
