"""A slide's tissue as a sequence of tiles, for a data loader."""

import operator
from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _options
from .._storage import PathLike
from ..errors import OptionError
from ..normalize import BaseNormalizer
from .coverage import tissue_shares
from .formats import open_slide
from .methods import as_method
from .resample import resize
from .slide import MAX_SIDE, Slide
from .view import View

# A level this much coarser than asked for still serves: the next has four times the pixels or more.
_LEVEL_TOLERANCE = 1.05
_LARGEST_SIDE = 16_384  # of a tile, and of the region that it is made from


class Tile(NamedTuple):
    """A tile's pixels, and its top left corner in pixels of the slide at full resolution."""

    image: NDArray[Any]
    x: int
    y: int


class Tiles(Sequence[Tile]):
    """The tissue tiles of a slide, each read and normalized when it is asked for.

    It pickles, so a ``DataLoader`` takes it under any start method. Neighbours come one after
    another, block by block, which is the fastest order to read them in.

    Parameters
    ----------
    path
        A slide, or an ordinary image.
    size
        The side of a tile, in its own pixels.
    mpp
        The tiles' microns per pixel, or None for the slide's full resolution.
    normalizer
        Any fitted normalizer, or None to keep the colours.
    source
        The slide's staining, if it is known; otherwise it is estimated, once.
    min_tissue
        The least share of a tile that is tissue; 0 keeps all of the scanned region.
    coordinates
        ``(n, 2)``: x and y of top left corners at full resolution, as OpenSlide's ``read_region``
        takes them. These tiles are given, in this order, whatever they show.
    slide_mpp
        The slide's microns per pixel, if its file does not say or is wrong.

    Attributes
    ----------
    coordinates
        ``(n, 2)``: x and y of each tile.
    extent
        The width and height that a tile covers, in pixels of the slide at full resolution.
    level
        The level that is read.

    Examples
    --------
    >>> import tempfile
    >>> import stainrs as sr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sr.files.write_image(f"{folder}/scan.tif", sr.datasets.synthetic_tissue().image)
    ...     tiles = Tiles(f"{folder}/scan.tif", size=64, mpp=0.5, slide_mpp=0.25)
    ...     image, x, y = tiles[1]
    >>> len(tiles), image.shape, x, y
    (4, (64, 64, 3), 128, 0)
    """

    def __init__(
        self,
        path: PathLike,
        size: int = 224,
        mpp: float | None = 0.5,
        normalizer: BaseNormalizer[Any] | None = None,
        *,
        source: Any = None,
        min_tissue: float = 0.25,
        coordinates: ArrayLike | None = None,
        slide_mpp: float | None = None,
    ) -> None:
        self.size = _options.integer("size", size, 1, _LARGEST_SIDE)
        min_tissue = _options.number("min_tissue", min_tissue, 0, 1)
        if normalizer is None and source is not None:
            raise OptionError("source= is of use only with a normalizer")
        slide = open_slide(path)
        scales = _scales(slide, mpp, slide_mpp)
        limit = min(scales) * _LEVEL_TOLERANCE
        self.level = max(sum(factor <= limit for factor in slide.downsamples) - 1, 0)
        self.extent = _lengths(self.size, scales, 1)
        self._read_size = _lengths(self.size, scales, slide.downsamples[self.level])
        if max(self._read_size) > _LARGEST_SIDE:
            raise OptionError(
                f"a tile of {size} pixels at mpp={mpp} would be read from {max(self._read_size):,} "
                f"pixels a side of {slide.path}; the limit is {_LARGEST_SIDE:,}"
            )
        self._view = View(slide, normalizer, source)
        if coordinates is None:
            self.coordinates = _tissue_corners(slide, self.extent, min_tissue, normalizer)
        else:
            self.coordinates = _checked_corners(coordinates, slide, self.extent)

    @property
    def source(self) -> Any:
        """The slide's staining; None without a normalizer."""
        return self._view.source

    def __len__(self) -> int:
        return len(self.coordinates)

    @overload
    def __getitem__(self, index: int) -> Tile: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Tile | Self:
        if isinstance(index, slice):
            part = copy(self)
            part.coordinates = self.coordinates[index]
            return part
        x, y = self.coordinates[operator.index(index)].tolist()
        view, (width, height) = self._view, self._read_size
        pixels = view.read(x, y, self.level, height, width)
        if pixels.shape[2] == 4:  # unscanned parts become white, and must stay so
            image = resize(view.slide.on_white(view.recolor(pixels)), self.size)
        else:
            image = view.recolor(resize(pixels, self.size))
        return Tile(np.require(image, requirements=["C", "W"]), x, y)

    def __repr__(self) -> str:
        return (
            f"<Tiles: {len(self)} of {self.size}x{self.size} from {str(self._view.slide.path)!r}>"
        )


def _scales(slide: Slide, mpp: float | None, slide_mpp: float | None) -> tuple[float, float]:
    """Return how many of the slide's pixels one of a tile's spans, in x and y."""
    if mpp is None:
        return 1, 1
    mpp, own = _options.number("mpp", mpp, 1e-4, MAX_SIDE), slide.pixel_size
    if slide_mpp is not None:
        own = (_options.number("slide_mpp", slide_mpp, 1e-4, MAX_SIDE),) * 2
    if own is None:
        raise OptionError(
            f"{slide.path} does not say how large its pixels are; pass slide_mpp= (about 0.5 for a "
            "scan at 20x, 0.25 at 40x), or mpp=None for tiles at full resolution"
        )
    return mpp / own[0], mpp / own[1]


def _lengths(size: int, scales: tuple[float, float], downsample: float) -> tuple[int, int]:
    width, height = (max(round(size * scale / downsample), 1) for scale in scales)
    return width, height


def _tissue_corners(
    slide: Slide, extent: tuple[int, int], min_tissue: float, normalizer: BaseNormalizer[Any] | None
) -> NDArray[np.int64]:
    top, left, height, width = slide.bounds
    rows = np.arange(top, top + height + extent[1], extent[1])
    columns = np.arange(left, left + width + extent[0], extent[0])
    kept = np.ones((len(rows) - 1, len(columns) - 1), bool)
    if min_tissue:
        kept = tissue_shares(slide, normalizer or as_method("default"), rows, columns) >= min_tissue
    row, column = np.nonzero(kept)
    order = np.argsort(2 * _spread_bits(row) + _spread_bits(column))  # along a Z-order curve
    return np.column_stack([columns[column[order]], rows[row[order]]]).astype(np.int64)


def _spread_bits(numbers: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(sum((numbers >> bit & 1) << 2 * bit for bit in range(MAX_SIDE.bit_length())))


def _checked_corners(
    coordinates: ArrayLike, slide: Slide, extent: tuple[int, int]
) -> NDArray[np.int64]:
    try:
        corners = np.array(coordinates, float)
    except TypeError, ValueError:
        raise OptionError("coordinates must be pairs of numbers, x and y") from None
    if not corners.size:
        return np.empty((0, 2), np.int64)
    if corners.ndim != 2 or corners.shape[1] != 2:
        raise OptionError(f"coordinates must have the shape (n, 2), x and y, not {corners.shape}")
    height, width = slide.shape
    touches = ((corners > np.negative(extent)) & (corners < (width, height))).all(axis=1)
    if not touches.all():
        x, y = corners[touches.argmin()]
        raise OptionError(
            f"the tile at x={x:g}, y={y:g} is outside {slide.path}, which is {width} wide and "
            f"{height} high; coordinates are x and y at full resolution"
        )
    return np.array(np.rint(corners), np.int64)
