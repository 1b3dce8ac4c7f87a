"""Vendors' formats, through OpenSlide."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .slide import Slide, without_alpha


class VendorSlide(Slide):
    """A slide in any format that OpenSlide reads."""

    def __init__(self, path: Path) -> None:
        try:
            import openslide  # an extra
        except ImportError:
            raise ValueError(
                "this format needs OpenSlide; install stainrs with its [slides] extra"
            ) from None
        path.stat()  # OpenSlide calls a missing file unsupported
        try:
            self._slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise ValueError(
                f"OpenSlide refuses it ({error}); export it again, or convert it to OME-TIFF"
            ) from None
        properties = self._slide.properties
        x, y = (float(properties.get(f"openslide.mpp-{axis}", 0)) for axis in "xy")
        self.series: str | None = properties.get("dicom.SeriesInstanceUID")
        super().__init__(
            path,
            [(height, width) for width, height in self._slide.level_dimensions],
            dtype=np.dtype(np.uint8),
            pixel_size=(x, y) if x > 0 and y > 0 else None,
            lossy=True,
        )

    def _read(self, top: int, left: int, height: int, width: int, level: int) -> NDArray[Any]:
        scale = self._slide.level_downsamples[level]
        corner = round(left * scale), round(top * scale)
        return without_alpha(np.asarray(self._slide.read_region(corner, level, (width, height))))

    def close(self) -> None:
        """Release the file."""
        self._slide.close()
