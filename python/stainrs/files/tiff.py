"""Which of a TIFF's pages make its image, and which its smaller levels."""

import math
import re
from typing import Any

import tifffile

from .._storage import PathLike
from .errors import check_regular
from .tiff_scan import pixel_size

_COMPANION = re.compile(r"\b(label|macro|overview|preview|thumbnail)( image)?$", re.IGNORECASE)
_ROUNDING = 2  # pixels by which a side of a smaller level may be off


def open_tiff(path: PathLike) -> tifffile.TiffFile:
    """Open one file alone: OME metadata may name other files, which are not followed."""
    check_regular(path)
    # Converters copy tifffile's note of the shape to levels that it does not fit.
    return tifffile.TiffFile(path, _multifile=False, is_shaped=False)


def main_series(tiff: tifffile.TiffFile) -> Any:
    """Return the image, passing over thumbnails and labels; refuse stacks and several scenes."""
    if not tiff.series:
        raise ValueError("it holds no image; it may be cut short")
    main = max(tiff.series, key=lambda series: (not _COMPANION.search(series.name), area(series)))
    others = [series for series in tiff.series if series is not main]
    if scenes := sum(not _is_companion(tiff, series, main) for series in others):
        raise ValueError(
            f"it holds {scenes + 1} scenes; save each as a file of its own, for example with "
            "Bio-Formats' `bfconvert -series N`"
        )
    planes = main.size // (area(main) * main.keyframe.samplesperpixel)
    if planes > 1 and not has_channel_pages(main):
        raise ValueError(f"it is a stack of {planes} images; save each as an RGB file of its own")
    return main


def tiled_levels(tiff: tifffile.TiffFile, main: Any) -> list[Any]:
    """Return the pyramid, largest first. tifffile finds only levels that shrink by one factor."""
    candidates = (level for series in tiff.series for level in series.levels)
    by_area = {
        area(level): level
        for level in candidates
        if level.keyframe.is_tiled and level.axes == main.axes and level.dtype == main.dtype
        if _is_smaller_copy(level, main) and not _COMPANION.search(level.name)
    }
    return [main, *(by_area[size] for size in sorted(by_area, reverse=True))]


def area(series: Any) -> int:
    """Return the number of pixels in one plane."""
    return int(series.keyframe.imagelength) * int(series.keyframe.imagewidth)


def has_channel_pages(series: Any) -> bool:
    """Tell whether red, green and blue each have a page, as Bio-Formats and ImageJ write them."""
    return bool(series.axes == "CYX" and series.shape[0] == 3)


def _is_companion(tiff: tifffile.TiffFile, series: Any, main: Any) -> bool:
    """Tell a label, an overview or a smaller copy from a second scene."""
    if _COMPANION.search(series.name) or series.keyframe.is_reduced:
        return True
    if tiff.is_ome:  # each image is a scene, unless its scale says otherwise
        own, scanned = pixel_size(tiff, series), pixel_size(tiff, main)
        if scanned is None or (own is not None and math.isclose(own[0], scanned[0], rel_tol=0.1)):
            return False
    return _is_smaller_copy(series, main) or (
        main.keyframe.is_tiled and not series.keyframe.is_tiled
    )


def _is_smaller_copy(series: Any, main: Any) -> bool:
    small, large = (
        (each.keyframe.imagelength, each.keyframe.imagewidth) for each in (series, main)
    )
    scale = max(small) / max(large)
    fits = all(
        abs(side - scale * full) <= _ROUNDING for side, full in zip(small, large, strict=True)
    )
    return fits and scale < 1
