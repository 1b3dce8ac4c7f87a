"""JPEG decoding that notices damage, which libjpeg by itself paints over."""

from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from .. import _core

_START, _END = b"\xff\xd8", b"\xff\xd9"
_ADOBE_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


def decode_jpeg(data: bytes, *, grey: bool = False) -> NDArray[Any]:
    """Return ``(height, width, 3)``, or one channel if `grey`."""
    pixels = _core.jpeg.decode(data, grey)
    return np.atleast_3d(imagecodecs.jpeg8_decode(data)) if pixels is None else pixels


def completed(segment: bytes, tables: bytes | None, *, is_rgb: bool) -> bytes:
    """Make a whole JPEG stream of a TIFF's tile, whose tables and colour space are in its tags."""
    marker = _ADOBE_RGB_MARKER if is_rgb else b""  # a JFIF marker in the tile overrules it
    shared = (tables or b"").rpartition(_END)[0].removeprefix(_START)
    return b"".join((segment[:2], marker, shared, memoryview(segment)[2:]))
