"""From colours to CIELAB."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .... import _shared
from ... import _lab


def rgb2lab(rgb: ArrayLike) -> NDArray[np.float32]:
    """Return ``2.55 L``, ``a + 128`` and ``b + 128`` of colours in 0..1, channels last."""
    colors = _shared.samples(rgb)
    return _shared.run_on_colors(_lab.from_rgb(colors), colors, np.float32)
