"""Tiled TIFF, SVS and OME-TIFF, decoded tile by tile: several times faster than OpenSlide."""

import os
import threading
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import tifffile
from numpy.typing import NDArray

from ..files import MAX_PIXELS, tiff
from ..files.errors import reading
from ..files.picture import Region
from ..files.tiff_pixels import TiffPixels, is_decodable, is_lossy, is_unmarked_ycbcr
from ..files.tiff_scan import scan_of
from .slide import DEFAULT_TILE_SIZE, Slide

_APERIO_YCBCR_JPEG_2000 = 33003  # its colour is often subsampled, which imagecodecs refuses
_MAX_TILE_PIXELS = 4096 * 4096
_CACHE_BYTES = 24 << 20


def needs_openslide(file: tifffile.TiffFile) -> bool:
    """Tell whether a vendor's TIFF has tiles that overlap, or that are not where its tags say."""
    page = file.pages.first
    is_trestle = page.software.startswith("MedScan")
    is_ventana = file.is_bif or "<iScan" in str(page.tags.valueof("XMP"))
    is_aperio = file.is_svs and page.compression == _APERIO_YCBCR_JPEG_2000
    is_vendors = file.is_scn or file.is_philips or is_ventana or is_trestle or is_aperio
    return bool(file.is_ndpi or (page.is_tiled and is_vendors))


class TiffSlide(Slide):
    """A slide whose tiles lie on a plain grid.

    Each read opens the file anew. So no position in it is shared between threads or forked
    workers, and a data set may hold more slides than a process may have open files.
    """

    def __init__(self, path: Path) -> None:
        with reading(path), tiff.open_tiff(path) as file:
            series = tiff.main_series(file)
            _check_layout(series)
            page = series.keyframe
            self._version = _version(path.stat())
            levels = tiff.tiled_levels(file, series)
            if is_unmarked_ycbcr(page, page.software):
                del levels[1:]  # libvips converts each level once more, and misreads them itself
            self._levels = [TiffPixels(file, level, series) for level in levels]
            side = page.tilewidth
            usable = side == page.tilelength and side % 16 == 0 and 128 <= side <= 1024
            super().__init__(
                path,
                [level.shape for level in self._levels],
                dtype=self._levels[0].dtype,
                scan=scan_of(file, series),
                lossy=is_lossy(file, page),
                icc_profile=page.iccprofile,
                tile_size=side if usable else 1024 if side > 512 else DEFAULT_TILE_SIZE,
            )

    def read_stored(self, region: Region, level: int) -> NDArray[Any]:
        """Decode the tiles under a region."""
        stored = self._levels[level]
        with self.path.open("rb", buffering=0) as file:
            if _version(os.fstat(file.fileno())) != self._version:
                raise ValueError("it has changed since it was opened")
            if stored.is_whole_tiles(region):
                return stored.read(file, region)
            tiles = (_RECENT.tile(stored, file, *place) for place in stored.tiles_under(region))
            return stored.join(region, tiles)


class _RecentTiles(threading.local):
    """The tiles that a thread last read in part, of any slide: the next region needs the rest."""

    def __init__(self) -> None:
        self._tiles: OrderedDict[tuple[TiffPixels, int, int], NDArray[Any]] = OrderedDict()
        self._bytes = 0

    def tile(self, level: TiffPixels, file: BinaryIO, row: int, column: int) -> NDArray[Any]:
        key = level, row, column
        if key in self._tiles:
            self._tiles.move_to_end(key)
            return self._tiles[key]
        tile = level.tile(file, row, column)
        tile.flags.writeable = False
        self._bytes += tile.nbytes
        while self._tiles and self._bytes > _CACHE_BYTES:
            self._bytes -= self._tiles.popitem(last=False)[1].nbytes
        self._tiles[key] = tile
        return tile


_RECENT = _RecentTiles()


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _check_layout(series: Any) -> None:
    page = series.keyframe
    if not page.is_tiled:
        raise ValueError(
            f"it has more than {MAX_PIXELS:,} pixels and is not tiled; "
            "save it as a tiled TIFF, for example with `vips tiffsave --tile`"
        )
    if page.tilelength * page.tilewidth > _MAX_TILE_PIXELS:
        raise ValueError("its tiles are larger than 4096x4096; save it with smaller tiles")
    if not is_decodable(series):
        raise ValueError("it is not RGB; stains are measured on brightfield colour slides")
