"""To the colour space of Reinhard's paper."""

import numpy as np
from numpy.typing import ArrayLike

from .... import _shared
from ...._shared import Floats
from ... import _steps


def rgb_to_lab(im_rgb: ArrayLike) -> Floats:
    """Return the l, alpha and beta of Ruderman et al. (1998), which are not CIELAB."""
    levels = _shared.samples(im_rgb)
    return _shared.run_on_colors(_steps.to_lab(levels), levels, np.float64)
