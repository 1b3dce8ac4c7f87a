"""A decoded image with what is needed to write it back in kind."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Encoding = Literal["png", "jpeg", "tiff", "ome-tiff", "bmp", "webp", "lossless-webp"]
PixelSize = tuple[float, float]

ENCODING_OF_SUFFIX: dict[str, Encoding] = {
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".bmp": "bmp",
    ".webp": "lossless-webp",
}


@dataclass(frozen=True)
class Picture:
    """Upright RGB or RGBA pixels, their file's encoding, and microns per pixel in x and y."""

    pixels: NDArray[Any]
    encoding: Encoding
    pixel_size: PixelSize | None = None
