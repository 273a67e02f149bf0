"""A progress bar on standard error, when asked for."""

import contextlib
from collections.abc import Iterator

from linear_core.runtime.threads import Advance, checkpoint, unwatched


@contextlib.contextmanager
def progress_bar(shown: bool, task: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Yield a function that advances the bar by so many units."""
    if not shown:
        yield unwatched
        return

    from tqdm import tqdm

    with tqdm(desc=task, total=total, unit=f" {unit}", leave=False) as bar:

        def advance(done: int) -> None:
            checkpoint()
            bar.update(done)

        yield advance
