"""Between a channels-last array and its planes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _lab


def csplit(I: NDArray[Any]) -> list[NDArray[Any]]:
    """Return a view of each channel."""
    return list(np.moveaxis(I, -1, 0))


def cmerge(I1: NDArray[Any], I2: NDArray[Any], I3: NDArray[Any]) -> NDArray[Any]:
    """Undo `csplit`."""
    return np.stack((I1, I2, I3), -1)


def lab_split(I: NDArray[Any]) -> tuple[NDArray[np.float32], ...]:
    """Return L, a and b of what `rgb2lab` gives."""
    return _lab.to_units(*csplit(np.asarray(I, np.float32)))


def lab_merge(I1: NDArray[Any], I2: NDArray[Any], I3: NDArray[Any]) -> NDArray[Any]:
    """Undo `lab_split`."""
    return cmerge(*_lab.to_levels(I1, I2, I3))
