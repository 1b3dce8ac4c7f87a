"""From the colour space of Reinhard's paper."""

import numpy as np
from numpy.typing import ArrayLike

from .... import _shared
from ...._shared import Floats
from ... import _steps


def lab_to_rgb(im_lab: ArrayLike) -> Floats:
    """Undo `rgb_to_lab`; the levels are neither rounded nor clipped."""
    lab = _shared.samples(im_lab)
    return _shared.run_on_colors(_steps.as_values(lab).then(_steps.FROM_LAB), lab, np.float64)
