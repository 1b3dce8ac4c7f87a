"""From CIELAB to colours."""

import numpy as np
from numpy.typing import ArrayLike

from .... import _shared
from ... import _lab


def lab2rgb(lab: ArrayLike) -> _shared.Floats:
    """Undo `rgb2lab`, and clip the colours to 0..1."""
    levels = _shared.samples(lab)
    return _shared.run_on_colors(_lab.to_rgb(levels), levels, np.float64)
