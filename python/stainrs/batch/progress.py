"""Show or report how far a stage of a run has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

type Progress = bool | Callable[[str, float, int], object] | None
"""Whether to show a bar (None: on a terminal), or a function of stage, files done and total."""

_LAYOUT = "{l_bar}{bar}| {n:.0f}/{total} [{elapsed}<{remaining}]"


@contextmanager
def tracking(progress: Progress, stage: str, total: int) -> Iterator[Callable[[float], object]]:
    """Yield a function to call with the number of files done; a slide counts in fractions."""
    if callable(progress):
        yield lambda done: progress(stage, done, total)
        return
    hidden = None if progress is None and total else not (progress and total)
    with tqdm(desc=stage, total=total, disable=hidden, bar_format=_LAYOUT) as bar:
        yield lambda done: bar.update(done - bar.n)
