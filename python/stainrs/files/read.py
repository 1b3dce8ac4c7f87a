"""Decode an image file to RGB or RGBA."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from .._storage import PathLike
from ..images.depth import bit_depth
from .colors import on_white
from .errors import check_regular, reading
from .jpeg import decode_jpeg
from .picture import Encoding, Picture, Region

MAX_PIXELS = 170_000_000
"""The most pixels of an image that is read whole. Tiled slides have no such limit."""

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_UNDOING_ORIENTATION = {6: 8, 8: 6}  # the others undo themselves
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

    Palette, CMYK and YCbCr images become RGB, and 16 bits stay 16 bits. A photograph is turned
    upright by its EXIF data; a TIFF stays as stored, as in QuPath and OpenSlide. The colour profile
    of an RGB image is not applied: `stainrs.slides.read_target` does that.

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
    with reading(path):
        check_regular(path)
        with Path(path).open("rb") as file:
            if file.peek(4)[:4] in _TIFF_SIGNATURES:
                return _read_tiff(path, file)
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
    _check_colour(image)
    if encoding == "jpeg":
        pixels = decode_jpeg(data)
        if image.mode == "CMYK":
            pixels = _to_rgb(image)
    elif encoding == "png" and data[_PNG_BIT_DEPTH_OFFSET] == 16:
        pixels = imagecodecs.png_decode(data)  # Pillow would drop the low byte
    else:
        Image.open(io.BytesIO(data)).verify()  # loading does not look at a PNG's checksums
        pixels = _to_rgb(image)
    if encoding == "webp" and b"VP8L" in data:
        encoding = "lossless-webp"
    pixels = _upright(pixels, image.getexif().get(ExifTags.Base.Orientation))
    profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
    return Picture(pixels, encoding, icc_profile=profile)


def _read_tiff(path: PathLike, stream: BinaryIO) -> Picture:
    from . import tiff, tiff_pixels, tiff_scan  # tifffile is slow to import

    with tiff.open_tiff(path) as file:
        series = tiff.main_series(file)
        if tiff.area(series) > MAX_PIXELS:
            raise ValueError(_TOO_LARGE)
        page, scan = series.keyframe, tiff_scan.scan_of(file, series)
        if tiff_pixels.is_decodable(series):
            stored = tiff_pixels.TiffPixels(file, series, series)
            pixels = np.ascontiguousarray(stored.read(stream, Region(0, 0, *stored.shape)))
            if pixels.shape[-1] == 4 and not stored.has_alpha:  # tiles were left out
                pixels = on_white(pixels, 2 ** (bit_depth(pixels, channel_axis=-1) or 8) - 1)
        else:
            tiff_pixels.check_samples(file, series)
            if not all(page.databytecounts):
                raise ValueError("it lacks some of its tiles, and is not RGB; save it as RGB")
            with Image.open(stream, formats=("TIFF",)) as image:
                image.seek(page.index)
                undo = _UNDOING_ORIENTATION.get(scan.orientation, scan.orientation)
                pixels = _upright(_to_rgb(image), undo)  # Pillow has turned it
        profile = None if page.photometric.name == "SEPARATED" else page.iccprofile
        return Picture(pixels, "ome-tiff" if file.is_ome else "tiff", scan, profile)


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
    """Turn pixels as an EXIF orientation from 1 to 8 asks."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return np.ascontiguousarray(pixels)
