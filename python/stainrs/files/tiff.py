"""TIFF structure and metadata, shared by ordinary images and slides."""

import operator
import uuid
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import tifffile

from .._storage import PathLike
from .picture import PixelSize

_MICRONS_PER_TIFF_UNIT = {2: 25_400.0, 3: 10_000.0, 4: 1_000.0, 5: 1.0}
_MICRONS_PER_NAMED_UNIT = {
    "nm": 1e-3,
    "µm": 1.0,
    "um": 1.0,
    "micron": 1.0,
    "\\u00B5m": 1.0,  # as ImageJ escapes it
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
# In microns. Larger pixels are those of a screen or a print, such as 72 or 300 dpi.
_SMALLEST_PIXEL, _LARGEST_PIXEL = 1e-4, 70


def open_tiff(path: PathLike) -> tifffile.TiffFile:
    """Open one file alone: OME metadata may name other files, which are not followed."""
    return tifffile.TiffFile(path, _multifile=False)


def main_series(tiff: tifffile.TiffFile) -> Any:
    """Return the largest image, passing over thumbnails and labels; refuse a stack."""
    if not tiff.series:
        raise ValueError("it holds no image; it may be cut short")
    series = max(tiff.series, key=area)
    planes = sum(
        other.size // (area(other) * other.keyframe.samplesperpixel)
        for other in tiff.series
        if area(other) == area(series)
    )
    if planes > 1 and not (planes == 3 and has_channel_pages(series)):
        raise ValueError(f"it is a stack of {planes} images; save each as an RGB file of its own")
    return series


def area(series: Any) -> int:
    """Return the number of pixels in one plane."""
    return int(series.keyframe.imagelength) * int(series.keyframe.imagewidth)


def has_channel_pages(series: Any) -> bool:
    """Tell whether red, green and blue each have a page, as Bio-Formats and ImageJ write them."""
    return bool(series.axes == "CYX" and series.shape[0] == 3)


def is_rgb(series: Any) -> bool:
    """Tell whether tifffile decodes the series to red, green and blue."""
    page = series.keyframe
    converted = page.photometric == tifffile.PHOTOMETRIC.YCBCR and is_jpeg(page)
    return page.photometric == tifffile.PHOTOMETRIC.RGB or converted or has_channel_pages(series)


def is_jpeg(page: Any) -> bool:
    """Tell whether the page is compressed as classic JPEG."""
    return page.compression in {6, 7, 33007, 34892}


def channel_count(page: Any) -> int:
    """Return 4 if the fourth sample is alpha, else 3."""
    return 4 if page.extrasamples and page.extrasamples[0] else 3


def check_sample_type(series: Any) -> None:
    """Refuse samples whose full scale is not known."""
    if series.dtype.name not in {"uint8", "uint16"}:
        raise ValueError(f"its samples are {series.dtype.name}; save it as 8-bit or 16-bit RGB")


def pixel_size(tiff: tifffile.TiffFile, series: Any) -> PixelSize | None:
    """Return microns per pixel in x and y, if the file records them."""
    try:
        size = _described_pixel_size(tiff, series) or _tagged_pixel_size(tiff, series.keyframe)
    except ValueError, KeyError, ZeroDivisionError, ElementTree.ParseError:
        return None  # a garbled scale is no reason to refuse the pixels
    if size and all(_SMALLEST_PIXEL < side < _LARGEST_PIXEL for side in size):
        return size
    return None


def _described_pixel_size(tiff: tifffile.TiffFile, series: Any) -> PixelSize | None:
    page = series.keyframe
    if tiff.is_svs:
        for field in page.description.split("|"):
            name, _, value = field.partition("=")
            if name.strip() == "MPP":
                return float(value), float(value)
    if tiff.ome_metadata:
        for pixels in ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels"):
            if int(pixels.attrib["SizeX"]) == page.imagewidth and pixels.get("PhysicalSizeX"):
                x, y = (
                    float(pixels.attrib[name])
                    * _MICRONS_PER_NAMED_UNIT[pixels.get(f"{name}Unit", "µm")]
                    for name in ("PhysicalSizeX", "PhysicalSizeY")
                )
                return x, y
    return None


def _tagged_pixel_size(tiff: tifffile.TiffFile, page: Any) -> PixelSize | None:
    named_unit = (tiff.imagej_metadata or {}).get("unit", "")
    unit = _MICRONS_PER_NAMED_UNIT.get(named_unit, _MICRONS_PER_TIFF_UNIT.get(page.resolutionunit))
    if unit is None or "XResolution" not in page.tags:
        return None
    return unit / page.resolution[0], unit / page.resolution[1]


def resolution_tags(size: PixelSize | None) -> dict[str, Any]:
    """Return tifffile's arguments that record a pixel size."""
    if size is None:
        return {}
    return {"resolution": (1e4 / size[0], 1e4 / size[1]), "resolutionunit": "CENTIMETER"}


def ome_metadata(size: PixelSize | None, *, is_rgb: bool = True) -> dict[str, Any]:
    """Return OME metadata for RGB pixels, or for one page per channel."""
    # A fixed UUID keeps the bytes repeatable; the usual one holds the machine's network address.
    metadata: dict[str, Any] = {"axes": "YXS" if is_rgb else "CYX", "UUID": str(uuid.UUID(int=0))}
    if size is not None:
        metadata |= {"PhysicalSizeX": size[0], "PhysicalSizeY": size[1]}
    return metadata


def name_channels(description: str, names: tuple[str, ...]) -> bytes:
    """Add channel names to OME-XML. tifffile's own way lets quotes through on Python 3.10."""
    head, *channels = description.split("<Channel ")
    named = (
        f"<Channel Name={quoteattr(name)} {rest}"
        for name, rest in zip(names, channels, strict=True)
    )
    return "".join([head, *named]).encode("ascii", "xmlcharrefreplace")


def check_complete(tiff: tifffile.TiffFile, series: Any) -> None:
    """Refuse a file whose pixels are partly missing, which decoders would fill in silently."""
    for page in series.pages:
        if page is None:
            raise ValueError("its pixels are in other files; convert the set to a single file")
        ends = map(operator.add, page.dataoffsets, page.databytecounts, strict=False)
        if max(ends) > tiff.filehandle.size:
            raise ValueError("it is cut short; copy it again")
