"""Keep runs that share an output folder off each other's files."""

import json
import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from .results import RunError

_ATTEMPTS = 100


class Claim:
    """A run's presence in a folder, and the names that it reserves there.

    It stands while its lock is held; the system frees the lock of a run that dies. The folder is
    made for it, and removed again if nothing else is in it.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = folder / f"{uuid.uuid4().hex}.run"
        self._held = ExitStack()

    def __enter__(self) -> Self:
        absent = list(takewhile(lambda folder: not os.path.lexists(folder), self._folder.parents))
        with ExitStack() as held:
            held.callback(_remove_if_empty, [self._folder, *absent])
            # Until this run has a file there, another that is leaving may remove the folder.
            for _ in range(_ATTEMPTS):
                with suppress(FileNotFoundError, FileExistsError):
                    held.enter_context(_passing_lock(self._lock))
                    break
            else:
                raise RunError(f"cannot make the folder {self._folder}")
            held.callback(self._lock.with_suffix(".claim").unlink, missing_ok=True)
            self._held = held.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def reserve(self, names: Collection[str]) -> None:
        """Take these names, or refuse if another run has any of them."""
        with _passing_lock(self._folder / "claiming.lock"):
            for other in set(self._folder.glob("*.run")) - {self._lock}:
                if shared := _reserved_by(other).intersection(names):
                    raise RunError(
                        f"another run is writing {min(shared)} into {self._folder.parent}; "
                        "wait for it, or choose another --out"
                    )
            self._lock.with_suffix(".claim").write_text(json.dumps(list(names)), encoding="ascii")


def _reserved_by(lock: Path) -> set[str]:
    """Return another run's names, or clear its claim away if it died."""
    names = lock.with_suffix(".claim")
    try:
        with _passing_lock(lock, blocking=False):
            names.unlink(missing_ok=True)
    except Timeout:
        with suppress(FileNotFoundError, ValueError):  # it has none yet, or is leaving
            return set(json.loads(names.read_bytes()))
    return set()


@contextmanager
def _passing_lock(path: Path, *, blocking: bool = True) -> Iterator[None]:
    """Hold a lock that leaves no file behind."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path, blocking=blocking):
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, the lock removes it
                path.unlink()


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
