"""From levels to density."""

from numpy.typing import ArrayLike

from .... import _shared
from ...._shared import Floats
from ... import _steps


def rgb_to_sda(im_rgb: ArrayLike, I_0: ArrayLike | None, allow_negatives: bool = False) -> Floats:
    """Return density on a scale where glass is 0 and level 1 is 255.

    An array with two axes has one *row* for each channel. What is brighter than glass gets 0,
    unless negative densities are allowed.
    """
    levels = _shared.samples(im_rgb)
    return _steps.convert(_steps.to_sda(levels, I_0, signed=allow_negatives), levels, I_0)
