"""Keep runs that share an output folder off each other's files."""

import json
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .results import RunError


@contextmanager
def claim(folder: Path, names: Collection[str]) -> Iterator[None]:
    """Reserve names for the block, or refuse if another run has any of them.

    A claim is a list of names in `folder`, and stands while its lock is held. The system frees
    the lock of a run that dies.
    """
    own = folder / f"{uuid.uuid4().hex}.claim"
    with ExitStack() as held:
        with _passing_lock(folder / "claiming.lock"):
            for other in folder.glob("*.claim"):
                if shared := _standing(other).intersection(names):
                    raise RunError(
                        f"another run is writing {min(shared)} into {folder.parent}; "
                        "wait for it, or choose another --out"
                    )
            held.enter_context(_passing_lock(own.with_suffix(".lock")))
            held.callback(own.unlink, missing_ok=True)
            own.write_text(json.dumps(list(names)), encoding="ascii")
        yield


def _standing(other: Path) -> set[str]:
    """Return another run's names, or clear its claim away if it died."""
    try:
        with _passing_lock(other.with_suffix(".lock"), blocking=False):
            other.unlink(missing_ok=True)
    except Timeout:
        with suppress(FileNotFoundError):  # it has just finished
            return set(json.loads(other.read_bytes()))
    return set()


@contextmanager
def _passing_lock(path: Path, *, blocking: bool = True) -> Iterator[None]:
    """Hold a lock that leaves no file behind."""
    with FileLock(path, blocking=blocking):
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, the lock removes it
                path.unlink()
