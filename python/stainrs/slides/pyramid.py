"""Build every level of a pyramid in one pass, in memory that does not grow with the slide.

The pyramid is a quadtree: each tile is its four children, halved. Walking it depth first keeps
at most four tiles of each level alive. Threads take whole subtrees, here called blocks.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._parallel import map_in_threads
from ..files.picture import Region
from .effort import Effort
from .pyramid_file import EncodedTile, Layout, open_pyramid
from .resample import shrink
from .slide import tile_grid

_Place = tuple[int, int, int]  # level, row, column
_BLOCK_SIDE = 2048


def write_pyramid(
    path: Path,
    layout: Layout,
    make_tile: Callable[[Region], NDArray[Any]],
    effort: Effort,
) -> None:
    """Write the pyramid whose full-resolution tiles are `make_tile(region)`.

    The order of tiles in the file does not depend on the number of threads.
    """
    tree = _Quadtree(layout)

    def build_block(block: _Place) -> tuple[list[EncodedTile], NDArray[Any]]:
        tiles: list[EncodedTile] = []

        def leaf(place: _Place) -> NDArray[Any]:
            pixels = make_tile(layout.region(*place[1:]))
            tiles.extend(layout.encode(*place, pixels))
            return pixels

        return tiles, tree.build(block, 0, leaf, tiles.extend)

    blocks = list(tree.blocks(tree.root))
    with (
        open_pyramid(path, layout) as store,
        closing(map_in_threads(build_block, blocks, effort.threads)) as built,
    ):
        numbered = enumerate(built, start=1)

        def next_block(_: _Place) -> NDArray[Any]:
            number, (tiles, pixels) = next(numbered)
            store(tiles)
            if effort.progress is not None:
                effort.progress(number / len(blocks))
            return pixels

        tree.build(tree.root, tree.block_level, next_block, store)


class _Quadtree:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._grids = [tile_grid(shape, layout.tile_size) for shape in layout.level_shapes()]
        self.root = (len(self._grids) - 1, 0, 0)
        self.block_level = min(int(math.log2(_BLOCK_SIDE / layout.tile_size)), self.root[0])

    def build(
        self,
        place: _Place,
        bottom: int,
        at_bottom: Callable[[_Place], NDArray[Any]],
        store: Callable[[list[EncodedTile]], object],
    ) -> NDArray[Any]:
        """Return the pixels of `place`, storing it and its descendants above level `bottom`."""
        if place[0] == bottom:
            return at_bottom(place)
        halves = [
            [shrink(self.build(child, bottom, at_bottom, store), 2) for child in row]
            for row in self._children(place)
        ]
        pixels = np.vstack([np.hstack(row) for row in halves])
        store(self._layout.encode(*place, pixels))
        return pixels

    def blocks(self, place: _Place) -> Iterator[_Place]:
        """Yield the blocks under `place` in the order that `build` reaches them."""
        if place[0] == self.block_level:
            yield place
        else:
            for child in chain.from_iterable(self._children(place)):
                yield from self.blocks(child)

    def _children(self, place: _Place) -> list[list[_Place]]:
        level, row, column = place
        rows, columns = self._grids[level - 1]
        return [
            [(level - 1, y, x) for x in range(2 * column, min(2 * column + 2, columns))]
            for y in range(2 * row, min(2 * row + 2, rows))
        ]
