"""The `linear-core` command. Each subcommand is a module with a `run`, imported only when it is called."""

import atexit
import errno
import gc
import importlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence

from linear_core.command.arguments import parse_arguments
from linear_core.command.terminal import tell

_MODULES = {"eval": "evaluate", "cv": "cross_validate"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    args = parse_arguments(sys.argv[1:] if argv is None else argv)
    if argv is None and threading.current_thread() is threading.main_thread():
        # Leaving by an exception lets a half-written file be removed.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        # Imports and rows make many objects and few cycles, and none is worth looking for at exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            _show_warnings_as_lines()
            importlib.import_module(f"{__name__}.{_MODULES.get(args.command, args.command)}").run(args)
    except BrokenPipeError:
        # Python flushes standard output once more at exit, and would report the closed pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        tell(f"linear-core: error: {_describe(error)}")
        return 1
    return 0


def _show_warnings_as_lines() -> None:
    shown = set()

    def show(message: object, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            tell(f"linear-core: warning: {message}")

    warnings.simplefilter("always", UserWarning)
    warnings.showwarning = show


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        remedy = "; check the path" if error.strerror == os.strerror(errno.ENOENT) else ""
        return f"{error.filename}: {error.strerror}{remedy}"
    return str(error) or "out of memory; use less data or fewer features"
