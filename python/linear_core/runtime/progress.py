"""A progress bar on standard error, when asked for."""

import contextlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(shown: bool, task: str, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """Yield a function that advances the bar by so many units."""
    if not shown:
        yield lambda _: None
        return

    from tqdm import tqdm

    with tqdm(desc=task, total=total, unit=f" {unit}", leave=False) as bar:
        yield bar.update
