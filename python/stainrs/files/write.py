"""Encode an image's pixels and their `Scan`: no text, EXIF or colour profile."""

import io
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._storage import PathLike, atomic_path
from ..errors import FileFormatError
from .picture import ENCODING_OF_SUFFIX, Picture

DEFAULT_QUALITY = 90


def write_image(path: PathLike, image: NDArray[Any], *, quality: int = DEFAULT_QUALITY) -> None:
    """Write an image atomically, in the format that the suffix names.

    Parameters
    ----------
    path
        Ends in ``.png``, ``.jpg``, ``.jpeg``, ``.tif``, ``.tiff``, ``.bmp`` or ``.webp``.
        All but JPEG are lossless.
    image
        ``(height, width, 3)`` or ``(height, width, 4)``; uint8, or uint16 for PNG and TIFF.
    quality
        JPEG quality, 1 to 100.
    """
    path, image = Path(path), np.asarray(image)
    encoding = ENCODING_OF_SUFFIX.get(path.suffix.lower())
    if encoding is None:
        raise FileFormatError(f"cannot write {path}: use one of {', '.join(ENCODING_OF_SUFFIX)}")
    dtypes = ("uint8", "uint16") if encoding in {"png", "tiff"} else ("uint8",)
    channels = (3,) if encoding in {"jpeg", "bmp"} else (3, 4)
    shape_fits = image.ndim == 3 and image.size and image.shape[2] in channels
    if not shape_fits or image.dtype.name not in dtypes:
        raise FileFormatError(
            f"cannot write {path}: it takes {' or '.join(dtypes)} with "
            f"{' or '.join(map(str, channels))} channels last, not {image.dtype} {image.shape}"
        )
    data = encode(Picture(np.ascontiguousarray(image, image.dtype.name), encoding), quality)
    with atomic_path(path) as partial:
        partial.write_bytes(data)


def encode(picture: Picture, quality: int = DEFAULT_QUALITY) -> bytes:
    """Return the bytes of the picture's file."""
    pixels = picture.pixels
    match picture.encoding:
        case "jpeg":
            return encode_jpeg(pixels, quality)
        case "png":
            # On tissue this is as small as the default search for matches, and five times faster.
            png = imagecodecs.PNG
            options: dict[str, Any] = {"strategy": png.STRATEGY.RLE, "filter": png.FILTER.PAETH}
            return bytes(imagecodecs.png_encode(pixels, 1, **options))
        case "webp":
            return _encode_with_pillow(pixels, "WEBP", quality=quality)
        case "lossless-webp":
            return _encode_with_pillow(pixels, "WEBP", lossless=True, exact=True)
        case "bmp":
            return _encode_with_pillow(pixels, "BMP")
        case "tiff" | "ome-tiff":
            return _encode_tiff(picture)


def encode_jpeg(pixels: NDArray[np.uint8], quality: int) -> bytes:
    """Encode with colour at full resolution: subsampling would blur stains into each other."""
    return bytes(imagecodecs.jpeg8_encode(pixels, quality, subsampling="444"))


def _encode_with_pillow(pixels: NDArray[np.uint8], name: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, name, **options)
    return buffer.getvalue()


def _encode_tiff(picture: Picture) -> bytes:
    import tifffile  # slow to import

    from .tiff_tags import ome_description, scan_tags

    height, width, channels = picture.pixels.shape
    description = None
    if picture.encoding == "ome-tiff":
        description = ome_description(picture.scan, (height, width), picture.pixels.dtype, channels)
    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        picture.pixels,
        photometric="rgb",
        planarconfig="contig",
        compression="zlib",
        compressionargs={"level": 1},
        predictor=True,
        maxworkers=1,
        software="stainrs",
        description=description,
        **scan_tags(picture.scan),
    )
    return buffer.getvalue()
