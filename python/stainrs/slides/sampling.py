"""Choose the full-resolution tiles from which a slide's stains are estimated."""

from contextlib import closing
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .._parallel import map_in_threads
from ..estimators.pooling import Pooling
from .coverage import tissue_shares
from .methods import tissue_of
from .slide import Slide, shuffled, tile_grid

TISSUE_PIXELS = 128 * 256 * 256
_FEWEST_TILES = 32
_WELL_COVERED = 0.25
_CANDIDATES_PER_TILE = 4
_GLASS_PER_TISSUE = 1 / 8


def estimate_sampled(slide: Slide, method: Pooling[Any], threads: int) -> Any:
    """Estimate an open slide's staining."""
    return method.estimate(sample_tiles(slide, method, threads), channel_axis=-1)


def sample_tiles(slide: Slide, method: Pooling[Any], threads: int) -> list[NDArray[Any]]:
    """Return tissue tiles from all over the slide, and a few of glass to measure white on.

    The choice depends on the file alone. A slide too small to choose from is returned whole.
    Tiles with parts that were never scanned have an alpha channel.
    """
    wanted = max(TISSUE_PIXELS // slide.tile_size**2, _FEWEST_TILES)
    glass_wanted = int(wanted * _GLASS_PER_TISSUE)
    rows, columns = tile_grid(slide.shape, slide.tile_size)
    if rows * columns <= wanted:
        return [slide.read(0, 0, *slide.shape, alpha=True)]
    order = shuffled(rows * columns)
    if len(slide.levels) > 1:
        lines = (np.arange(count + 1) * slide.tile_size for count in (rows, columns))
        cover = tissue_shares(slide, method, *lines)
        if cover.any():
            order = _shortlist(order, cover, wanted, glass_wanted)

    def probe(index: int) -> tuple[NDArray[Any], float]:
        tile = slide.read_tile(*divmod(int(index), columns), alpha=True)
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
            elif len(glass) < glass_wanted and slide.on_white(tile).min() < 2**slide.bits - 1:
                glass.append(tile)  # pure white may be where nothing was scanned
    chosen = covered + [tile for _, tile in sparse[: wanted - len(covered)]] + glass
    return chosen or [slide.read_tile(0, 0, alpha=True)]


def _shortlist(
    order: NDArray[Any], cover: NDArray[np.float64], wanted: int, glass_wanted: int
) -> NDArray[Any]:
    """Keep glass that borders on tissue, and so was scanned; then the tiles that show tissue."""
    surroundings = sliding_window_view(np.pad(cover, 1), (3, 3)).any(axis=(2, 3)).ravel()[order]
    shares = cover.ravel()[order]
    glass = order[surroundings & (shares == 0)][: _CANDIDATES_PER_TILE * glass_wanted]
    # Well-covered tiles stay in random order, so that dense tissue is not favoured.
    ranks = np.argsort(-np.minimum(shares, _WELL_COVERED), kind="stable")
    tissue = order[ranks[: min(np.count_nonzero(shares), _CANDIDATES_PER_TILE * wanted)]]
    return np.concatenate([glass, tissue])
