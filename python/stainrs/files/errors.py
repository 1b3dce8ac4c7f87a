"""One error for everything that decoders raise."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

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
