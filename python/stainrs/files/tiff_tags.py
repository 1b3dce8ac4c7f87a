"""The tags and descriptions that tell other programs about a scan."""

import math
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from .picture import Scan
from .tiff_scan import BOUNDS_KEYS

_ORIENTATION = 274
_OME = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
_LEICA = "http://www.leica-microsystems.com/scn/2010/10/01"


def scan_tags(scan: Scan, downsample: int = 1) -> dict[str, Any]:
    """Return tifffile's arguments for the pixel size and the orientation of one level."""
    tags: dict[str, Any] = {"metadata": None}
    if scan.pixel_size is not None:
        per_centimetre = tuple(1e4 / (side * downsample) for side in scan.pixel_size)
        tags |= {"resolution": per_centimetre, "resolutionunit": "CENTIMETER"}
    if scan.orientation != 1:
        tags["extratags"] = [(_ORIENTATION, "H", 1, scan.orientation, False)]
    return tags


def ome_description(
    scan: Scan, shape: tuple[int, int], dtype: np.dtype[Any], channels: int | Sequence[str]
) -> bytes:
    """Describe one page of so many interleaved `channels`, or one page for each name."""
    ome = Element("OME", xmlns=_OME, Creator="stainrs")
    image = Element("Image", ID="Image:0")
    if scan.objective_power is not None:
        instrument = _add(ome, "Instrument", ID="Instrument:0")
        _add(instrument, "Objective", ID="Objective:0", NominalMagnification=scan.objective_power)
        _add(image, "InstrumentRef", ID="Instrument:0")
        _add(image, "ObjectiveSettings", ID="Objective:0")
    ome.append(image)
    count = channels if isinstance(channels, int) else len(channels)
    sizes = {"SizeY": shape[0], "SizeX": shape[1], "SizeC": count, "SizeZ": 1, "SizeT": 1}
    scale = dict(zip(("PhysicalSizeX", "PhysicalSizeY"), scan.pixel_size or (), strict=False))
    kind = "float" if dtype.kind == "f" else dtype.name
    pixels = _add(
        image, "Pixels", ID="Pixels:0", DimensionOrder="XYCZT", Type=kind, **sizes, **scale
    )
    if isinstance(channels, int):
        pixels.set("Interleaved", "true")
        _add(pixels, "Channel", ID="Channel:0:0", SamplesPerPixel=count)
    else:
        for index, name in enumerate(channels):
            _add(pixels, "Channel", ID=f"Channel:0:{index}", SamplesPerPixel=1, Name=name)
    _add(pixels, "TiffData", IFD=0, PlaneCount=len(pixels))
    if scan.bounds is not None:
        _add(image, "AnnotationRef", ID="Annotation:0")
        note = _add(_add(ome, "StructuredAnnotations"), "MapAnnotation", ID="Annotation:0")
        entries = _add(note, "Value")
        for key, value in zip(BOUNDS_KEYS, scan.bounds, strict=True):
            _add(entries, "M", K=key).text = str(value)
    return _document(ome)


def aperio_description(scan: Scan) -> str | None:
    """Give the objective's power as Aperio does: OpenSlide reads none from a plain TIFF."""
    if scan.objective_power is None:
        return None
    # With a space after the first word, tifffile would take the second page for a thumbnail.
    description = f"Aperio-style fields|AppMag = {scan.objective_power:g}"
    if scan.pixel_size is None:
        return description
    if not math.isclose(*scan.pixel_size, rel_tol=0.01):
        return None  # it has one size for x and y, and the true scale matters more
    return f"{description}|MPP = {scan.pixel_size[0]:.10g}"


def leica_description(
    scan: Scan, shape: tuple[int, int], levels: Sequence[tuple[int, int]]
) -> bytes:
    """Place the stored `levels` at the bounds of a slide of `shape`, as Leica does.

    It is the one kind of TIFF from which OpenSlide reads exact bounds.
    """
    top, left, height, width = scan.bounds or (0, 0, *shape)
    # Lengths are whole nanometres. OpenSlide rounds offsets down and the slide's size up.
    across = round(width * 1000 * (scan.pixel_size or (1, 1))[0])
    down, offset_y, offset_x, size_y, size_x = (
        length * across // width for length in (height, top, left, *shape)
    )
    scn = Element("scn", xmlns=_LEICA)
    collection = _add(scn, "collection", name="slide", sizeX=size_x - 1, sizeY=size_y - 1)
    image = _add(collection, "image", name="scan")
    pixels = _add(image, "pixels", sizeX=width, sizeY=height)
    for level, (rows, columns) in enumerate(levels):
        _add(pixels, "dimension", sizeX=columns, sizeY=rows, r=level, ifd=level)
    _add(image, "view", sizeX=across, sizeY=down, offsetX=offset_x + 1, offsetY=offset_y + 1)
    settings = _add(image, "scanSettings")
    # OpenSlide crashes without an objective, and Bio-Formats on one that it cannot parse.
    objective = _add(_add(settings, "objectiveSettings"), "objective")
    objective.text = "NaN" if scan.objective_power is None else f"{scan.objective_power:g}"
    _add(_add(settings, "illuminationSettings"), "illuminationSource").text = "brightfield"
    return _document(scn)


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})


def _document(root: Element) -> bytes:
    return b'<?xml version="1.0" encoding="UTF-8"?>' + bytes(tostring(root, "us-ascii"))
