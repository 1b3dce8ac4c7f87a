"""A tiled BigTIFF pyramid that takes its tiles in any order."""

import io
import itertools
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from ..files.picture import Region, Scan
from ..files.tiff_tags import aperio_description, leica_description, ome_description, scan_tags
from .slide import tile_grid


class EncodedTile(NamedTuple):
    """One compressed tile and its place."""

    level: int
    page: int
    row: int
    column: int
    data: bytes | bytearray


@dataclass(frozen=True)
class Layout:
    """How a pyramid is stored: as RGB, or as one page for each of `channel_names`."""

    shape: tuple[int, int]
    tile_size: int
    dtype: np.dtype[Any]
    scan: Scan
    jpeg_quality: int | None = None
    ome: bool = False
    channel_names: tuple[str, ...] | None = None

    @classmethod
    def of_concentrations(
        cls, shape: tuple[int, int], tile_size: int, scan: Scan, stains: tuple[str, ...]
    ) -> Layout:
        """Return the layout of concentration maps: OME-TIFF, with a channel for each stain."""
        return cls(shape, tile_size, np.dtype(np.float32), scan, ome=True, channel_names=stains)

    @property
    def stored(self) -> Region:
        """The part of the slide that the file holds. OME-TIFF has no way to place a part."""
        return Region(0, 0, *self.shape) if self.ome or not self.scan.bounds else self.scan.bounds

    def region(self, row: int, column: int) -> Region:
        """Return the part of the slide that a tile holds at full resolution."""
        (top, left, height, width), side = self.stored, self.tile_size
        y, x = row * side, column * side
        return Region(top + y, left + x, min(side, height - y), min(side, width - x))

    def description(self) -> bytes | str | None:
        """Return the text of the first page."""
        if self.ome:
            return ome_description(self.scan, self.shape, self.dtype, self.channel_names or 3)
        if self.scan.bounds:
            return leica_description(self.scan, self.shape, self.level_shapes())
        return aperio_description(self.scan)

    def level_shapes(self) -> list[tuple[int, int]]:
        """Halve the shape until it fits one tile."""
        shapes = [(self.stored.height, self.stored.width)]
        while max(shapes[-1]) > self.tile_size:
            shapes.append(tile_grid(shapes[-1], 2))
        return shapes

    def encode(self, level: int, row: int, column: int, pixels: NDArray[Any]) -> list[EncodedTile]:
        """Compress one tile, for each page of its level."""
        pages = enumerate(self._compress(pixels))
        return [EncodedTile(level, page, row, column, data) for page, data in pages]

    def _compress(self, pixels: NDArray[Any]) -> list[bytes | bytearray]:
        missing = [(0, self.tile_size - length) for length in pixels.shape[:2]]
        if missing != [(0, 0), (0, 0)]:
            pixels = np.pad(pixels, [*missing, (0, 0)], mode="edge")  # a step would ring in JPEG
        if self.jpeg_quality is not None:
            # As YCbCr it would be smaller, but Bio-Formats misreads that at full colour resolution.
            rgb = {"colorspace": "rgb", "outcolorspace": "rgb"}
            return [
                imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), self.jpeg_quality, **rgb)
            ]
        if self.channel_names is None:
            differences = imagecodecs.delta_encode(np.ascontiguousarray(pixels), axis=1)
            return [imagecodecs.deflate_encode(differences.tobytes(), 1)]
        planes = np.moveaxis(pixels, -1, 0)
        return [imagecodecs.deflate_encode(plane.tobytes(), 1) for plane in planes]


@contextmanager
def open_pyramid(path: Path, layout: Layout) -> Iterator[Callable[[list[EncodedTile]], None]]:
    """Write the directories, yield a function that appends tiles, then record where they are.

    tifffile wants one level after another. This way all levels are made in one pass over the
    slide, with no temporary copy.
    """
    grids = [tile_grid(shape, layout.tile_size) for shape in layout.level_shapes()]
    pages = len(layout.channel_names or ["rgb"])
    offsets = [np.zeros((pages, *grid), np.uint64) for grid in grids]
    lengths = [np.zeros((pages, *grid), np.uint64) for grid in grids]
    _write_directories(path, layout, pages)
    with path.open("ab", buffering=1 << 20) as file:
        position = file.seek(0, io.SEEK_END)

        def store(tiles: list[EncodedTile]) -> None:
            nonlocal position
            for level, page, row, column, data in tiles:
                offsets[level][page, row, column] = position
                lengths[level][page, row, column] = len(data)
                position += file.write(data)

        yield store
    with tifffile.TiffFile(path, mode="r+", is_ome=False, is_scn=False) as pyramid:
        # All are read first: tifffile would take values past the file's former end for damage.
        places = itertools.product(range(len(grids)), range(pages))
        directories = {place: _directory(pyramid, layout, *place).tags for place in places}
        for (level, page), tags in directories.items():
            for name, values in (("TileOffsets", offsets), ("TileByteCounts", lengths)):
                tags[name].overwrite(values[level][page].ravel().tolist(), dtype="Q")
    with path.open("ab") as file:
        os.fsync(file.fileno())  # or a power cut could leave a named file with holes


def _directory(pyramid: Any, layout: Layout, level: int, page: int) -> Any:
    if not layout.ome:
        return pyramid.pages[level]
    return pyramid.pages[page].pages[level - 1] if level else pyramid.pages[page]


def _write_directories(path: Path, layout: Layout, pages: int) -> None:
    shapes, is_rgb = layout.level_shapes(), layout.channel_names is None
    options: dict[str, Any] = {"compression": "zlib", "predictor": is_rgb}
    if layout.jpeg_quality is not None:
        options = {"compression": "jpeg", "compressionargs": {"outcolorspace": "rgb"}}
        options["subsampling"] = (1, 1)
    with tifffile.TiffWriter(path, bigtiff=True, ome=False) as writer:
        for level, shape in enumerate(shapes):
            tile_count = math.prod(tile_grid(shape, layout.tile_size))
            writer.write(
                itertools.repeat(b"\0", pages * tile_count),
                shape=(*shape, 3) if is_rgb else (pages, *shape),
                dtype=layout.dtype,
                tile=(layout.tile_size, layout.tile_size),
                photometric="rgb" if is_rgb else "minisblack",
                subfiletype=tifffile.FILETYPE.REDUCEDIMAGE if level else 0,
                subifds=len(shapes) - 1 if layout.ome and level == 0 else None,
                description=None if level else layout.description(),
                software="stainrs",
                **scan_tags(layout.scan, 2**level),
                **options,
            )
