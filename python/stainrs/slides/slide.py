"""What every slide reader offers: regions of a pyramid, as RGB arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ImageError
from ..files.errors import reading
from ..files.picture import Picture, PixelSize

MAX_SIDE = 1_000_000
"""The longest side of a slide, in pixels: 25 cm at 0.25 microns per pixel."""

DEFAULT_TILE_SIZE = 256


class Slide(ABC):
    """An open slide, from `open_slide`. Threads may read from it at once.

    Attributes
    ----------
    path
        The file.
    levels
        ``(height, width)`` of each level of the pyramid, full resolution first.
    dtype
        uint8 or uint16.
    pixel_size
        Microns per pixel in x and y at full resolution, or None if the file does not say.
    tile_size
        The side of the squares that are cheapest to read.
    lossy
        Whether the pixels were stored with lossy compression.
    """

    def __init__(
        self,
        path: Path,
        levels: Sequence[tuple[int, int]],
        *,
        dtype: np.dtype[Any],
        pixel_size: PixelSize | None,
        lossy: bool,
        tile_size: int = DEFAULT_TILE_SIZE,
    ) -> None:
        if max(levels[0]) > MAX_SIDE:
            raise ValueError(f"a side is longer than the limit of {MAX_SIDE:,} pixels")
        self.path = path
        self.levels = tuple(levels)
        self.dtype = dtype
        self.pixel_size = pixel_size
        self.lossy = lossy
        self.tile_size = tile_size

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width at full resolution."""
        return self.levels[0]

    def read(self, top: int, left: int, height: int, width: int, *, level: int = 0) -> NDArray[Any]:
        """Return a region as ``(height, width, 3)``, cut off at the slide's edges.

        Positions count pixels of `level`. Parts that were never scanned are white.
        """
        if not 0 <= level < len(self.levels):
            raise ImageError(f"{self.path} has levels 0 to {len(self.levels) - 1}, not {level}")
        rows, columns = self.levels[level]
        if not (0 <= top < rows and 0 <= left < columns and height > 0 and width > 0):
            raise ImageError(
                f"the {height}x{width} region at row {top}, column {left} is outside "
                f"{self.path}, whose level {level} has {rows} rows and {columns} columns"
            )
        with reading(self.path):
            return self._read(top, left, min(height, rows - top), min(width, columns - left), level)

    def read_tile(self, row: int, column: int) -> NDArray[Any]:
        """Return one square of side `tile_size` at full resolution."""
        size = self.tile_size
        return self.read(row * size, column * size, size, size)

    @abstractmethod
    def _read(self, top: int, left: int, height: int, width: int, level: int) -> NDArray[Any]:
        """Return a region that lies within the level."""

    @abstractmethod
    def close(self) -> None:
        """Release the file."""

    def __enter__(self) -> Slide:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        from .formats import open_slide  # it imports this module

        return open_slide, (self.path,)

    def __repr__(self) -> str:
        return f"<Slide {str(self.path)!r}, shape={self.shape}, levels={len(self.levels)}>"


class ImageSlide(Slide):
    """An ordinary image, held in memory."""

    def __init__(self, path: Path, picture: Picture) -> None:
        self._pixels = without_alpha(picture.pixels)
        super().__init__(
            path,
            [self._pixels.shape[:2]],
            dtype=self._pixels.dtype,
            pixel_size=picture.pixel_size,
            lossy=picture.encoding in {"jpeg", "webp"},
        )

    def _read(self, top: int, left: int, height: int, width: int, level: int) -> NDArray[Any]:
        return self._pixels[top : top + height, left : left + width].copy()

    def close(self) -> None:
        """Do nothing: the file was closed once read."""


def without_alpha(pixels: NDArray[Any]) -> NDArray[Any]:
    """Return RGB, with transparent pixels white."""
    if pixels.shape[-1] == 3:
        return pixels
    colour = pixels[..., :3].copy()
    colour[pixels[..., 3] == 0] = np.iinfo(pixels.dtype).max
    return colour


def tiles_across(length: int, tile_size: int) -> int:
    """Return how many tiles cover a length."""
    return -(-length // tile_size)


def tile_grid(shape: tuple[int, int], tile_size: int) -> tuple[int, int]:
    """Return the rows and columns of tiles that cover a shape."""
    return tiles_across(shape[0], tile_size), tiles_across(shape[1], tile_size)
