"""Reading an image file."""

import os

import numpy as np
from PIL import Image, ImageOps

from ....errors import StainError
from ....files.errors import reading
from ..._shared import Bytes


class _NoFileError(StainError, FileNotFoundError, AssertionError):
    """StainTools checks its paths with `assert`."""


def read_image(path: str | os.PathLike[str]) -> Bytes:
    """Read an image file as uint8 RGB, upright and without alpha."""
    if not os.path.isfile(path):  # noqa: PTH113
        raise _NoFileError(f"File not found: {path}")
    with reading(path), Image.open(path) as image:
        return np.array(ImageOps.exif_transpose(image).convert("RGB"))
