"""From levels to density, for white glass."""

from numpy.typing import ArrayLike

from ...._shared import Floats
from .rgb_to_sda import rgb_to_sda


def rgb_to_od(im_rgb: ArrayLike) -> Floats:
    """Return `rgb_to_sda` without an `I_0`."""
    return rgb_to_sda(im_rgb, None)
