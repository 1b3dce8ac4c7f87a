"""Choose the full-resolution tiles from which a slide's stains are estimated."""

from contextlib import closing
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from .._parallel import map_in_threads
from .methods import Method, tissue_of
from .resample import overview
from .slide import Slide, tile_grid

TISSUE_PIXELS = 128 * 256 * 256
_FEWEST_TILES = 32
_WELL_COVERED = 0.25
_CANDIDATES_PER_TILE = 4
_GLASS_PER_TISSUE = 1 / 8
_OVERVIEW_PIXELS_PER_TILE = 4
_LARGEST_OVERVIEW = 2048


def sample_tiles(slide: Slide, method: Method, threads: int) -> list[NDArray[Any]]:
    """Return tissue tiles from all over the slide, and a few of glass to measure white on.

    The choice depends on the file alone. A slide too small to choose from is returned whole.
    """
    wanted = max(TISSUE_PIXELS // slide.tile_size**2, _FEWEST_TILES)
    glass_wanted = int(wanted * _GLASS_PER_TISSUE)
    rows, columns = tile_grid(slide.shape, slide.tile_size)
    if rows * columns <= wanted:
        return [slide.read(0, 0, *slide.shape)]
    order = np.random.RandomState(0).permutation(rows * columns)  # its stream never changes
    if len(slide.levels) > 1:
        cover = _cover_in_overview(slide, method, rows, columns)
        if cover.any():
            order = _shortlist(order, cover, wanted, glass_wanted)

    def probe(index: int) -> tuple[NDArray[Any], float]:
        tile = slide.read_tile(*divmod(int(index), columns))
        return tile, float(tissue_of(tile[::4, ::4], method).mean())

    covered, sparse = [], []
    glass: list[NDArray[Any]] = []
    with closing(map_in_threads(probe, order, threads)) as probes:
        for tile, share in probes:
            if share >= _WELL_COVERED:
                covered.append(tile)
                if len(covered) == wanted:
                    break
            elif share > 0:
                sparse.append((share, tile))
                sparse = sorted(sparse, key=lambda pair: -pair[0])[: wanted - len(covered)]
            elif len(glass) < glass_wanted and tile.min() < np.iinfo(tile.dtype).max:
                glass.append(tile)  # pure white may be where nothing was scanned
    return covered + [tile for _, tile in sparse[: wanted - len(covered)]] + glass


def _shortlist(
    order: NDArray[Any], cover: NDArray[np.float32], wanted: int, glass_wanted: int
) -> NDArray[Any]:
    """Keep glass that borders on tissue, and so was scanned; then the tiles that show tissue."""
    surroundings = sliding_window_view(np.pad(cover, 1), (3, 3)).any(axis=(2, 3)).ravel()[order]
    shares = cover.ravel()[order]
    glass = order[surroundings & (shares == 0)][: _CANDIDATES_PER_TILE * glass_wanted]
    # Well-covered tiles stay in random order, so that dense tissue is not favoured.
    ranks = np.argsort(-np.minimum(shares, _WELL_COVERED), kind="stable")
    tissue = order[ranks[: min(np.count_nonzero(shares), _CANDIDATES_PER_TILE * wanted)]]
    return np.concatenate([glass, tissue])


def _cover_in_overview(
    slide: Slide, method: Method, rows: int, columns: int
) -> NDArray[np.float32]:
    """Return the share of each tile that is tissue, as seen at low resolution."""
    side = min(_OVERVIEW_PIXELS_PER_TILE * max(rows, columns), _LARGEST_OVERVIEW)
    mask = tissue_of(overview(slide, side), method)
    scale = slide.tile_size * max(mask.shape) / max(slide.shape)
    reach = np.maximum(np.rint([rows * scale, columns * scale]).astype(int), mask.shape)
    padded = np.zeros(reach, np.float32)  # the last tiles reach past the slide's edges
    padded[: mask.shape[0], : mask.shape[1]] = mask
    return np.asarray(Image.fromarray(padded).resize((columns, rows), Image.Resampling.BOX))
