"""Which pixels of which tiles lie in each region. A pixel does if its centre does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

#: A little past the middle, so that no centre lies on the border that two regions share.
_CENTRE = 0.5 + 2**-12


class Runs(NamedTuple):
    """Runs of pixels along rows: the row of each, its first column, and the one past its last."""

    rows: NDArray[np.intp]
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]

    def in_tile(self, left: int, height: int, width: int) -> Runs | None:
        """Return the runs from the tile's left edge on, or None if they fill it."""
        starts, ends = (np.minimum(np.maximum(x - left, 0), width) for x in self[1:])
        return None if (ends - starts).sum() == height * width else Runs(self.rows, starts, ends)

    def mask(self) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
        """Return the rectangle around the runs, and its pixels that they cover."""
        is_real = self.ends > self.starts
        rows, starts, ends = (values[is_real] for values in self)
        top, left = rows.min(), starts.min()
        height, width = rows.max() + 1 - top, ends.max() - left
        offsets = (rows - top) * width - left
        edges = np.sort(np.concatenate([[0], offsets + starts, offsets + ends, [height * width]]))
        is_inside = np.arange(len(edges) - 1) % 2 == 1
        mask = is_inside.repeat(np.diff(edges)).reshape(height, width)
        return np.s_[top : top + height, left : left + width], mask


def cover(
    areas: Sequence[shapely.Geometry], shape: tuple[int, int], tile_size: int
) -> Iterator[dict[int, list[tuple[int, Runs]]]]:
    """For each row of tiles, yield the number and the runs of the areas in each column."""
    height, width = shape
    tree = shapely.STRtree(areas)
    for top in range(0, height, tile_size):
        band = shapely.box(0, top, width, min(top + tile_size, height))
        columns = defaultdict(list)
        for number in sorted(tree.query(band).tolist()):
            runs = _runs(shapely.intersection(areas[number], band), top)
            firsts, stops = runs.starts // tile_size, -(-runs.ends // tile_size)
            spans = set(zip(firsts.tolist(), stops.tolist(), strict=True))
            for column in {column for span in spans for column in range(*span)}:
                columns[column].append((number, runs))
        yield columns


def _runs(area: shapely.Geometry, top: int) -> Runs:
    if not area.area:
        return Runs(*np.empty((3, 0), np.intp))
    left, upper, right, lower = area.bounds
    heights = np.arange(int(upper), np.ceil(lower)) + _CENTRE
    ends = np.stack(np.broadcast_arrays([[left - 1, right + 1]], heights[:, None]), axis=-1)
    parts = shapely.get_parts(area)
    solid = shapely.multipolygons(parts[shapely.area(parts) > 0])
    pieces = shapely.get_parts(shapely.intersection(shapely.multilinestrings(ends), solid))
    x0, y, x1, _ = shapely.bounds(pieces[shapely.length(pieces) > 0]).T
    starts, stops = (np.ceil(x - _CENTRE).astype(np.intp) for x in (x0, x1))
    is_real = stops > starts
    return Runs(y.astype(np.intp)[is_real] - top, starts[is_real], stops[is_real])
