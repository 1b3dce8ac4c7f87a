"""What every slide reader offers: regions of a pyramid, as RGB arrays."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..errors import ImageError
from ..files.colors import on_white
from ..files.errors import reading
from ..files.picture import PixelSize, Region, Scan
from ..files.read import read_picture
from ..images.depth import bit_depth

MAX_SIDE = 1_000_000
"""The longest side of a slide, in pixels: 25 cm at 0.25 microns per pixel."""

DEFAULT_TILE_SIZE = 256
_DEPTH_PROBES = 32  # tiles of a level that decide the bit depth


class Slide(ABC):
    """An open slide, from `open_slide`. It pickles, and threads and processes may read it at once.

    A reader is made from its path alone, and implements `read_stored`.

    Attributes
    ----------
    path
        The file.
    levels
        ``(height, width)`` of each level of the pyramid, full resolution first.
    dtype
        uint8 or uint16.
    tile_size
        The side of the squares that are cheapest to read.
    lossy
        Whether the pixels were stored with lossy compression.
    icc_profile
        The embedded colour profile, or None. Reading does not apply it.
    """

    def __init__(
        self,
        path: Path,
        levels: Sequence[tuple[int, int]],
        *,
        dtype: np.dtype[Any],
        scan: Scan,
        lossy: bool,
        icc_profile: bytes | None,
        tile_size: int = DEFAULT_TILE_SIZE,
    ) -> None:
        if max(levels[0]) > MAX_SIDE:
            raise ValueError(f"a side is longer than the limit of {MAX_SIDE:,} pixels")
        self.path = path.absolute()
        self.levels = tuple(levels)
        self.dtype = dtype
        self.scan = scan
        self.lossy = lossy
        self.icc_profile = icc_profile
        self.tile_size = tile_size

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width at full resolution."""
        return self.levels[0]

    @property
    def pixel_size(self) -> PixelSize | None:
        """Microns per pixel in x and y at full resolution, or None if the file does not say."""
        return self.scan.pixel_size

    @property
    def objective_power(self) -> float | None:
        """The objective's nominal magnification, or None if the file does not say."""
        return self.scan.objective_power

    @property
    def bounds(self) -> Region:
        """``(top, left, height, width)`` of the scanned part, at full resolution."""
        return self.scan.bounds or Region(0, 0, *self.shape)

    @cached_property
    def downsamples(self) -> tuple[float, ...]:
        """How many times smaller each level is, as OpenSlide reckons it."""
        height, width = self.shape
        return tuple((height / rows + width / columns) / 2 for rows, columns in self.levels)

    @cached_property
    def bits(self) -> int:
        """How many bits the pixels use: one number for the slide, from tiles all over it."""
        if self.dtype == np.uint8:
            return 8
        # The smallest level shows any glass, and the largest the pale spots within tissue.
        seen = [
            colours
            for level in {0, len(self.levels) - 1}
            for colours in islice(filter(np.any, self._scattered_colours(level)), _DEPTH_PROBES)
        ]
        return (bit_depth(np.hstack(seen), channel_axis=-1) if seen else None) or 16

    def _scattered_colours(self, level: int) -> Iterator[NDArray[Any]]:
        """Yield each tile as one row, with what was not scanned black, which tells no depth."""
        side = self.tile_size
        rows, columns = tile_grid(self.levels[level], side)
        for row, column in (divmod(index, columns) for index in shuffled(rows * columns).tolist()):
            tile = self.read(row * side, column * side, side, side, level=level, alpha=True)
            yield on_white(tile, 0).reshape(1, -1, 3)

    def read(
        self, top: int, left: int, height: int, width: int, *, level: int = 0, alpha: bool = False
    ) -> NDArray[Any]:
        """Return a region as ``(height, width, 3)``, cut off at the slide's edges.

        Positions count pixels of `level`. Parts that were never scanned are white; with `alpha`,
        a region that has such parts gets a fourth channel instead, which is 0 there.
        """
        if not 0 <= level < len(self.levels):
            raise ImageError(f"{self.path} has levels 0 to {len(self.levels) - 1}, not {level}")
        rows, columns = self.levels[level]
        if not (0 <= top < rows and 0 <= left < columns and height > 0 and width > 0):
            raise ImageError(
                f"the {height}x{width} region at row {top}, column {left} is outside "
                f"{self.path}, whose level {level} has {rows} rows and {columns} columns"
            )
        region = Region(top, left, min(height, rows - top), min(width, columns - left))
        with reading(self.path):
            pixels = self.read_stored(region, level)
        return pixels if alpha else self.on_white(pixels)

    def read_tile(self, row: int, column: int, *, alpha: bool = False) -> NDArray[Any]:
        """Return one square of side `tile_size` at full resolution."""
        size = self.tile_size
        return self.read(row * size, column * size, size, size, alpha=alpha)

    def on_white(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Return RGB, with transparent pixels white at the slide's bit depth."""
        return pixels if pixels.shape[-1] == 3 else on_white(pixels, 2**self.bits - 1)

    @abstractmethod
    def read_stored(self, region: Region, level: int) -> NDArray[Any]:
        """Return a region that lies within the level: RGB, or RGBA with unscanned parts at 0."""

    def close(self) -> None:  # noqa: B027
        """Release the file, if the reader keeps it open."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path,)

    def __repr__(self) -> str:
        return f"<Slide {str(self.path)!r}, shape={self.shape}, levels={len(self.levels)}>"


class ImageSlide(Slide):
    """An ordinary image, held in memory."""

    def __init__(self, path: Path) -> None:
        picture = read_picture(path)
        self._pixels = picture.pixels
        super().__init__(
            path,
            [self._pixels.shape[:2]],
            dtype=self._pixels.dtype,
            scan=picture.scan,
            lossy=picture.encoding in {"jpeg", "webp"},
            icc_profile=picture.icc_profile,
        )

    def read_stored(self, region: Region, level: int) -> NDArray[Any]:
        """Return a copy of a region."""
        return self._pixels[region.slices].copy()


def shuffled(count: int) -> NDArray[np.int64]:
    """Return the numbers below `count` in an order that looks random, and never changes."""
    return np.random.RandomState(0).permutation(count)


def tiles_across(length: int, tile_size: int) -> int:
    """Return how many tiles cover a length."""
    return -(-length // tile_size)


def tile_grid(shape: tuple[int, int], tile_size: int) -> tuple[int, int]:
    """Return the rows and columns of tiles that cover a shape."""
    return tiles_across(shape[0], tile_size), tiles_across(shape[1], tile_size)
