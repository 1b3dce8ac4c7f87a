"""Vendors' formats, through OpenSlide."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..files.errors import check_regular, reading
from ..files.picture import Region, Scan
from ..files.tiff_scan import POWER_KEY, bounds_in, plausible_size, positive
from .slide import Slide

_CACHE_BYTES = 32 << 20


class VendorSlide(Slide):
    """A slide in any format that OpenSlide reads.

    Attributes
    ----------
    series
        What the files of one DICOM slide have in common.
    """

    def __init__(self, path: Path) -> None:
        with reading(path):
            slide = open_with_openslide(path)
            # One for each process: OpenSlide's locks and open files do not survive a fork.
            self._handles = {os.getpid(): slide}
            properties = slide.properties
            levels = [(height, width) for width, height in slide.level_dimensions]
            size = (positive(properties.get(f"openslide.mpp-{axis}")) for axis in "xy")
            power = positive(properties.get(POWER_KEY))
            self.series: str | None = properties.get("dicom.SeriesInstanceUID")
            super().__init__(
                path,
                levels,
                dtype=np.dtype(np.uint8),
                scan=Scan(plausible_size(*size), power, bounds_in(properties, levels[0])),
                lossy=True,
                icc_profile=slide.read_region((0, 0), 0, (0, 0)).info.get("icc_profile"),
            )
            self.downsamples = slide.level_downsamples

    def read_stored(self, region: Region, level: int) -> NDArray[Any]:
        """Let OpenSlide draw a region."""
        top, left, height, width = region
        scale, process = self.downsamples[level], os.getpid()
        slide = self._handles.get(process) or self._handles.setdefault(
            process, open_with_openslide(self.path)
        )
        try:
            image = slide.read_region(
                (round(left * scale), round(top * scale)), level, (width, height)
            )
        except Exception:
            self._handles.pop(process, None)  # it would fail from now on, also on sound tiles
            raise
        is_opaque = image.getchannel("A").getextrema()[0] == 255
        return np.array(image.convert("RGB") if is_opaque else image)

    def close(self) -> None:
        """Release the file."""
        if slide := self._handles.pop(os.getpid(), None):
            slide.close()


def open_with_openslide(path: Path) -> Any:
    """Return an ``openslide.OpenSlide``."""
    try:
        import openslide  # an extra
    except ImportError:
        raise ValueError(
            "this format needs OpenSlide; install stainrs with its [slides] extra"
        ) from None
    check_regular(path)
    try:
        slide = openslide.OpenSlide(path.absolute())  # it opens the file again for each read
    except openslide.OpenSlideError as error:
        raise ValueError(
            f"OpenSlide refuses it ({error}); export it again, or convert it to OME-TIFF"
        ) from None
    slide.set_cache(_cache_of_process(os.getpid()))
    return slide


@cache
def _cache_of_process(_: int) -> Any:
    """Return one cache for all slides; by itself each would keep as much."""
    import openslide

    return openslide.OpenSlideCache(_CACHE_BYTES)
