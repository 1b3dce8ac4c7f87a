"""Decode an image file to upright RGB or RGBA."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from .._storage import PathLike
from .errors import reading
from .picture import Encoding, Picture

MAX_PIXELS = 170_000_000
"""The most pixels of an image that is read whole. Tiled slides have no such limit."""

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG_END = b"\xff\xd9"
_PNG_BIT_DEPTH_OFFSET = 24
_ENCODING_OF_FORMAT: dict[str | None, Encoding] = {
    "JPEG": "jpeg",
    "MPO": "jpeg",  # a camera's JPEG with a preview attached
    "PNG": "png",
    "BMP": "bmp",
    "WEBP": "webp",
}
_TOO_LARGE = (
    f"it has more than {MAX_PIXELS:,} pixels, the limit for an image that is read whole; "
    "save it as a tiled TIFF and treat it as a slide"
)


def read_image(path: PathLike) -> NDArray[Any]:
    """Read a PNG, JPEG, TIFF, BMP or WebP file.

    Palette and CMYK images become RGB, EXIF rotation is applied, and 16 bits stay 16 bits.

    Parameters
    ----------
    path
        The file. Its content decides the format, not its suffix.

    Returns
    -------
    numpy.ndarray
        ``(height, width, 3)``, or ``(height, width, 4)`` with alpha; uint8 or uint16.

    Raises
    ------
    FileFormatError
        If the file is missing, damaged, greyscale, a stack, or has over `MAX_PIXELS` pixels.

    Examples
    --------
    >>> import tempfile
    >>> from stainrs.files import read_image, write_image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_image(f"{folder}/tile.png", np.full((4, 6, 3), 50_000, np.uint16))
    ...     image = read_image(f"{folder}/tile.png")
    >>> image.shape, image.dtype
    ((4, 6, 3), dtype('uint16'))
    """
    return read_picture(path).pixels


def read_picture(path: PathLike) -> Picture:
    """Read an image along with its encoding and pixel size."""
    with reading(path), Path(path).open("rb") as file:
        if file.peek(4)[:4] in _TIFF_SIGNATURES:
            return _read_tiff(path)
        return _read_common_format(file)


def _read_common_format(file: BinaryIO) -> Picture:
    try:
        image = Image.open(file, formats=("JPEG", "PNG", "BMP", "WEBP"))
    except UnidentifiedImageError:
        raise ValueError("it is not a PNG, JPEG, TIFF, BMP or WebP image") from None
    except Image.DecompressionBombError:
        raise ValueError(_TOO_LARGE) from None
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(_TOO_LARGE)
    encoding = _ENCODING_OF_FORMAT[image.format]
    if encoding != "jpeg" and getattr(image, "is_animated", False):
        raise ValueError("it is an animation; save each frame as a file of its own")
    file.seek(0)
    data = file.read()
    if encoding == "jpeg" and image.mode == "RGB" and data.endswith(_JPEG_END):
        # A third faster than Pillow, but it would fill the rest of a cut-off file with grey.
        pixels = imagecodecs.jpeg8_decode(data)
    elif encoding == "png" and data[_PNG_BIT_DEPTH_OFFSET] == 16:
        _check_colour(image)
        pixels = imagecodecs.png_decode(data)  # Pillow would drop the low byte
    else:
        pixels = _to_rgb(image)
    if encoding == "webp" and b"VP8L" in data:
        encoding = "lossless-webp"
    return Picture(_upright(pixels, image.getexif().get(ExifTags.Base.Orientation)), encoding)


def _read_tiff(path: PathLike) -> Picture:
    from . import tiff  # tifffile is slow to import

    with tiff.open_tiff(path) as file:
        series = tiff.main_series(file)
        if tiff.area(series) > MAX_PIXELS:
            raise ValueError(_TOO_LARGE)
        tiff.check_sample_type(series)
        page = series.keyframe
        if tiff.is_rgb(series):
            tiff.check_complete(file, series)
            pixels = series.asarray(maxworkers=1)
            if series.axes[0] in "SC":
                pixels = np.moveaxis(pixels, 0, -1)
            pixels = pixels.reshape(page.imagelength, page.imagewidth, -1)
            pixels = pixels[..., : tiff.channel_count(page)]
            pixels = _upright(pixels, page.tags.valueof("Orientation"))
        else:
            with Image.open(path, formats=("TIFF",)) as image:
                image.seek(page.index)
                pixels = _to_rgb(image)  # Pillow turns TIFFs upright itself
        encoding: Encoding = "ome-tiff" if file.is_ome else "tiff"
        return Picture(pixels, encoding, tiff.pixel_size(file, series))


def _check_colour(image: Image.Image) -> None:
    if Image.getmodebase(image.mode) == "L" and image.mode != "PA":
        raise ValueError("it is greyscale, so it has no stain colours; use the colour original")


def _to_rgb(image: Image.Image) -> NDArray[np.uint8]:
    _check_colour(image)
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        from PIL import ImageCms  # rarely needed

        inks = io.BytesIO(image.info["icc_profile"])
        screen = ImageCms.createProfile("sRGB")
        return np.array(ImageCms.profileToProfile(image, inks, screen, outputMode="RGB"))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.array(image if image.mode == mode else image.convert(mode))


def _upright(pixels: NDArray[Any], orientation: object) -> NDArray[Any]:
    """Undo an EXIF or TIFF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return np.ascontiguousarray(pixels)
