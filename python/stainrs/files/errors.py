"""One error for everything that decoders raise."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._storage import PathLike
from ..errors import FileFormatError


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Name the file in whatever goes wrong; damaged files make decoders raise all kinds."""
    try:
        yield
    except FileFormatError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise FileFormatError(f"cannot read {os.fspath(path)}: {cause}") from error


def check_regular(path: PathLike) -> None:
    """Refuse a folder, a device or a pipe, which would wait forever for a writer."""
    if not stat.S_ISREG(Path(path).stat().st_mode):
        raise ValueError("it is not a regular file")
