"""What a TIFF's tags and descriptions say of the scan: scale, objective, bounds and channels."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from .picture import PixelSize, Region, Scan

#: OpenSlide's names for the fields of a `Region`.
BOUNDS_KEYS = tuple(f"openslide.bounds-{name}" for name in ("y", "x", "height", "width"))
POWER_KEY = "openslide.objective-power"

_MICRONS_PER_TIFF_UNIT = {2: 25_400.0, 3: 10_000.0, 4: 1_000.0, 5: 1.0}
_MICRONS_PER_NAMED_UNIT = {
    "nm": 1e-3,
    "\N{MICRO SIGN}m": 1.0,
    "\N{GREEK SMALL LETTER MU}m": 1.0,
    "um": 1.0,
    "micron": 1.0,
    "microns": 1.0,
    "\\u00B5m": 1.0,  # as ImageJ escapes it
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
# In microns. Larger pixels are those of a screen or a print, such as 72 or 300 dpi.
_SMALLEST_PIXEL, _LARGEST_PIXEL = 1e-4, 70
_APERIO_MPP = re.compile(r"\|\s*MPP\s*=\s*([^|;]+)")
_POWER = re.compile(r"(?:\|\s*AppMag\s*=\s*|<Objective>|<Magnification>)([\d.,]+)")
_CHANNEL_OF_COLOR = {0xFF0000: 0, 0x00FF00: 1, 0x0000FF: 2}
_CHANNEL_OF_NAME = {"red": 0, "r": 0, "green": 1, "g": 1, "blue": 2, "b": 2}


def scan_of(tiff: tifffile.TiffFile, series: Any) -> Scan:
    """Return what the file records. A garbled number is no reason to refuse the pixels."""
    page, image = series.keyframe, _ome_image(tiff, series)
    notes = {note.get("K", ""): note.text or "" for note in _ome(tiff).iterfind(".//{*}M")}
    described = _POWER.search(tiff.pages.first.description)
    orientation = page.tags.valueof("Orientation")
    return Scan(
        pixel_size(tiff, series),
        _ome_power(tiff, image) or positive(described and described[1]),
        bounds_in(notes, (page.imagelength, page.imagewidth)),
        int(orientation) if orientation in range(1, 9) else 1,
    )


def pixel_size(tiff: tifffile.TiffFile, series: Any) -> PixelSize | None:
    """Return microns per pixel in x and y."""
    if tiff.is_svs and (found := _APERIO_MPP.search(series.keyframe.description)):
        described = plausible_size(positive(found[1]), positive(found[1]))
    else:
        described = _ome_pixel_size(_ome_image(tiff, series).find("{*}Pixels"))
    return described or _tagged_pixel_size(tiff, series.keyframe)


def channel_order(tiff: tifffile.TiffFile, series: Any) -> list[int]:
    """Return where red, green and blue are stored, by the channels' names or else their colours."""
    channels = _ome_image(tiff, series).findall("{*}Pixels/{*}Channel")
    named = [_CHANNEL_OF_NAME.get(each.get("Name", "").strip().lower()) for each in channels]
    coloured = [
        _CHANNEL_OF_COLOR.get(int(each.get("Color", -1)) >> 8 & 0xFFFFFF) for each in channels
    ]
    tables = (tiff.imagej_metadata or {}).get("LUTs", [])
    shown = [int(np.argmax(table[:, -1])) for table in tables if np.ndim(table) == 2]
    for stored in (named, coloured, shown):
        if len(stored) == 3 and set(stored) == {0, 1, 2}:
            return [stored.index(colour) for colour in range(3)]
    return [0, 1, 2]


def positive(text: str | None) -> float | None:
    """Read a number above zero. Scanners in many countries write a decimal comma."""
    try:
        number = float((text or "").replace(",", "."))
    except ValueError:
        return None
    return number if 0 < number < float("inf") else None


def plausible_size(x: float | None, y: float | None) -> PixelSize | None:
    """Return a pixel size if it could be a microscope's."""
    if x and y and min(x, y) > _SMALLEST_PIXEL and max(x, y) < _LARGEST_PIXEL:
        return x, y
    return None


def bounds_in(properties: Mapping[str, str], shape: tuple[int, int]) -> Region | None:
    """Return the bounds that OpenSlide's keys give, if they leave out part of `shape`."""
    try:
        bounds = Region(*(int(properties[key]) for key in BOUNDS_KEYS)).within(*shape)
    except KeyError, ValueError:
        return None
    return bounds if bounds.height and bounds.width and bounds[2:] != shape else None


def _ome(tiff: tifffile.TiffFile) -> ElementTree.Element:
    return _parsed(tiff.ome_metadata or "<OME/>")


@lru_cache(maxsize=1)  # it is asked for each of a file's images
def _parsed(xml: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return ElementTree.Element("OME")


def _ome_image(tiff: tifffile.TiffFile, series: Any) -> ElementTree.Element:
    page = series.keyframe
    size = f"{{*}}Pixels[@SizeX='{page.imagewidth}'][@SizeY='{page.imagelength}']/.."
    image = _ome(tiff).find(f"{{*}}Image/{size}")
    return ElementTree.Element("Image") if image is None else image


def _ome_power(tiff: tifffile.TiffFile, image: ElementTree.Element) -> float | None:
    used = [settings.get("ID") for settings in image.iterfind("{*}ObjectiveSettings")]
    objectives = _ome(tiff).findall("{*}Instrument/{*}Objective")
    objectives = [each for each in objectives if each.get("ID") in used or not used]
    return positive(objectives[0].get("NominalMagnification")) if len(objectives) == 1 else None


def _ome_pixel_size(pixels: ElementTree.Element | None) -> PixelSize | None:
    if pixels is None:
        return None
    x, y = (
        (positive(pixels.get(name)) or 0)
        * _MICRONS_PER_NAMED_UNIT.get(pixels.get(f"{name}Unit", "um"), 0)
        for name in ("PhysicalSizeX", "PhysicalSizeY")
    )
    return plausible_size(x, y or x)


def _tagged_pixel_size(tiff: tifffile.TiffFile, page: Any) -> PixelSize | None:
    named_unit = (tiff.imagej_metadata or {}).get("unit", "")
    unit = _MICRONS_PER_NAMED_UNIT.get(named_unit, _MICRONS_PER_TIFF_UNIT.get(page.resolutionunit))
    if unit is None or "XResolution" not in page.tags:
        return None
    try:
        return plausible_size(unit / page.resolution[0], unit / page.resolution[1])
    except ZeroDivisionError:
        return None
