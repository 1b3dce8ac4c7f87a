"""From density to levels, for white glass."""

from numpy.typing import ArrayLike

from ...._shared import Floats
from .sda_to_rgb import sda_to_rgb


def od_to_rgb(im_od: ArrayLike) -> Floats:
    """Undo `rgb_to_od`."""
    return sda_to_rgb(im_od, None)
