"""Checks of the paths that a run is given."""

import os
from collections.abc import Hashable
from pathlib import Path

from .._storage import PathLike
from ..errors import FileFormatError, OptionError


def absolute(path: PathLike) -> Path:
    """Return the path from the root, with its links kept."""
    if not os.fspath(path):  # as from an unset variable; it would mean the current folder
        raise OptionError("a path is empty")
    return Path(os.path.abspath(path))  # noqa: PTH100


def regular_file(path: PathLike) -> Path:
    """Return the path, unless it is a pipe or the like, which reading would wait on for ever."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise FileFormatError(f"{path} is not a regular file")
    return path


def identify(path: PathLike) -> Hashable | None:
    """Return what is equal for two paths to one file, or None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    if status.st_ino == 0:  # some network shares do not number their files
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino
