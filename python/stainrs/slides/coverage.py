"""Where on a slide there is tissue, as seen at low resolution."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..estimators.pooling import Pooling
from .methods import tissue_of
from .resample import overview
from .slide import Slide

_PIXELS_PER_CELL = 8
_SMALLEST_OVERVIEW, _LARGEST_OVERVIEW = 1024, 2048


def tissue_shares(
    slide: Slide, method: Pooling[Any], rows: NDArray[Any], columns: NDArray[Any]
) -> NDArray[np.float64]:
    """Return the share of tissue in each cell of a grid. Past the slide's edges there is none.

    `rows` and `columns` are the grid's lines, in pixels at full resolution.
    """
    cells_across = max(slide.shape) // int(rows[1] - rows[0])
    side = int(np.clip(_PIXELS_PER_CELL * cells_across, _SMALLEST_OVERVIEW, _LARGEST_OVERVIEW))
    covered: NDArray[Any] = tissue_of(overview(slide, side, alpha=True), method)
    for lines, length in zip((rows, columns), slide.shape, strict=True):
        covered = _means_between(covered, lines * (len(covered) / length)).T
    return covered.round(6)


def _means_between(values: NDArray[Any], lines: NDArray[Any]) -> NDArray[np.float64]:
    """Average rows between fractional lines."""
    reached = np.arange(len(values) + 1)
    sums = [np.interp(lines, reached, np.append(0, column.cumsum())) for column in values.T]
    return (np.diff(sums) / np.diff(lines)).T
