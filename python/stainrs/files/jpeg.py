"""JPEG decoding that notices damage, which libjpeg by itself paints over."""

import re
from typing import Any

import imagecodecs
import numpy as np
import simplejpeg
from numpy.typing import NDArray

_START, _END = b"\xff\xd8", b"\xff\xd9"
_ADOBE_RGB_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
_DAMAGE = re.compile(r"Corrupt JPEG data|Premature end|Inconsistent progression")
_SPARE_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")


def decode_jpeg(data: bytes, *, grey: bool = False) -> NDArray[Any]:
    """Return ``(height, width, 3)``, or one channel if `grey`."""
    try:
        pixels = simplejpeg.decode_jpeg(data, "GRAY" if grey else "RGB", strict=True)
    except ValueError as error:
        if _is_damage(str(error), data):
            raise ValueError(f"its pixels are damaged ({error})") from None
        pixels = np.atleast_3d(imagecodecs.jpeg8_decode(data))  # a harmless quirk, or a rare kind
    return np.asarray(pixels)


def completed(segment: bytes, tables: bytes | None, *, is_rgb: bool) -> bytes:
    """Make a whole JPEG stream of a TIFF's tile, whose tables and colour space are in its tags."""
    marker = _ADOBE_RGB_MARKER if is_rgb else b""  # a JFIF marker in the tile overrules it
    shared = (tables or b"").rpartition(_END)[0].removeprefix(_START)
    return b"".join((segment[:2], marker, shared, memoryview(segment)[2:]))


def _is_damage(message: str, data: bytes) -> bool:
    if not (spare := _SPARE_BYTES.search(message)):
        return bool(_DAMAGE.search(message))
    if spare[2] != "d9":
        return "d0" <= spare[2] <= "d7"  # before a restart marker, and not in the header
    # Some cameras pad the stream with one value; anything else is left over from a lost place.
    return len(set(data.rpartition(_END)[0][-int(spare[1]) :])) > 1
