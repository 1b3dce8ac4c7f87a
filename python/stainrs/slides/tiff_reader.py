"""Tiled TIFF, SVS and OME-TIFF, decoded tile by tile: ten times faster than through OpenSlide."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from ..files import MAX_PIXELS, tiff
from .slide import DEFAULT_TILE_SIZE, Slide, tiles_across, without_alpha

_LOSSY_JPEG_2000 = 33004
_APERIO_JPEG_2000 = {33003, 33005}  # Bio-Formats uses these codes for lossless RGB
_APERIO_YCBCR_JPEG_2000 = 33003  # tagged as RGB, which it is not
_MAX_TILE_PIXELS = 4096 * 4096


def needs_openslide(file: tifffile.TiffFile) -> bool:
    """Tell whether a vendor's TIFF has overlapping tiles, or colours that its tags misstate."""
    page = file.pages.first
    is_trestle = page.software.startswith("MedScan")
    is_ventana = file.is_bif or "<iScan" in str(page.tags.valueof("XMP"))
    return bool(
        file.is_ndpi
        or file.is_scn
        or file.is_philips
        or is_ventana
        or is_trestle
        or (file.is_svs and page.compression == _APERIO_YCBCR_JPEG_2000)
    )


def _is_lossy(file: tifffile.TiffFile, page: Any) -> bool:
    from_scanner = file.is_svs and page.compression in _APERIO_JPEG_2000
    return bool(tiff.is_jpeg(page) or from_scanner or page.compression == _LOSSY_JPEG_2000)


class TiffSlide(Slide):
    """A slide whose tiles lie on a plain grid."""

    def __init__(self, path: Path, file: tifffile.TiffFile) -> None:
        series = tiff.main_series(file)
        page = series.keyframe
        if not page.is_tiled:
            raise ValueError(
                f"it has more than {MAX_PIXELS:,} pixels and is not tiled; "
                "save it as a tiled TIFF, for example with `vips tiffsave --tile`"
            )
        if page.tilelength * page.tilewidth > _MAX_TILE_PIXELS:
            raise ValueError("its tiles are larger than 4096x4096; save it with smaller tiles")
        if not tiff.is_rgb(series):
            raise ValueError("it is not RGB; stains are measured on brightfield colour slides")
        tiff.check_sample_type(series)
        tiff.check_complete(file, series)
        self._file = file
        self._lock = threading.Lock()
        self._recent = threading.local()
        self._levels = [_Level(level) for level in series.levels if level.keyframe.is_tiled]
        side = page.tilewidth
        usable = side == page.tilelength and side % 16 == 0 and 128 <= side <= 1024
        super().__init__(
            path,
            [level.shape for level in self._levels],
            dtype=np.dtype(series.dtype.name),
            pixel_size=tiff.pixel_size(file, series),
            lossy=_is_lossy(file, page),
            tile_size=side if usable else 1024 if side > 512 else DEFAULT_TILE_SIZE,
        )

    def _read(self, top: int, left: int, height: int, width: int, level: int) -> NDArray[Any]:
        stored = self._levels[level]
        tall, wide = stored.tile_shape
        rows = range(top // tall, tiles_across(top + height, tall))
        columns = range(left // wide, tiles_across(left + width, wide))
        if len(rows) == len(columns) == 1 and (height, width) == (tall, wide):
            return self._tile(stored, rows[0], columns[0])
        region = np.empty((height, width, 3), self.dtype)
        for row in rows:
            for column in columns:
                y, x = row * tall - top, column * wide - left
                part = self._recent_tile(stored, row, column)
                part = part[max(-y, 0) : height - y, max(-x, 0) : width - x]
                region[max(y, 0) : y + tall, max(x, 0) : x + wide] = part
        return region

    def _recent_tile(self, *place: Any) -> NDArray[Any]:
        """Decode a large tile once for a thread that reads it piece by piece."""
        if getattr(self._recent, "place", None) != place:
            self._recent.tile, self._recent.place = self._tile(*place), place
        return np.asarray(self._recent.tile)

    def _tile(self, level: _Level, row: int, column: int) -> NDArray[Any]:
        planes = []
        for page, first_tile in level.planes:
            index = first_tile + row * level.tiles_per_row + column
            if not page.databytecounts[index]:
                return np.full((*level.tile_shape, 3), np.iinfo(self.dtype).max, self.dtype)
            with self._lock:
                self._file.filehandle.seek(page.dataoffsets[index])
                data = self._file.filehandle.read(page.databytecounts[index])
            planes.append(level.decode(data, index, jpegtables=page.jpegtables)[0][0])
        tile = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=-1)
        return without_alpha(tile[..., : level.channels])

    def close(self) -> None:
        """Release the file."""
        self._file.close()


class _Level:
    """Where one level's tiles are: colours are interleaved, in planes of a page, or in pages."""

    def __init__(self, series: Any) -> None:
        page = series.keyframe
        self.shape = (page.imagelength, page.imagewidth)
        self.tile_shape = (page.tilelength, page.tilewidth)
        self.tiles_per_row = tiles_across(page.imagewidth, page.tilewidth)
        self.channels = tiff.channel_count(page)
        self.decode = page.decode
        tile_count = self.tiles_per_row * tiles_across(page.imagelength, page.tilelength)
        if page.planarconfig == tifffile.PLANARCONFIG.SEPARATE and page.samplesperpixel > 1:
            self.planes = [(page, plane * tile_count) for plane in range(self.channels)]
        else:
            self.planes = [(each, 0) for each in series.pages]
        if any(len(each.dataoffsets) < first + tile_count for each, first in self.planes):
            raise ValueError("it lists fewer tiles than its size needs; it is damaged")
