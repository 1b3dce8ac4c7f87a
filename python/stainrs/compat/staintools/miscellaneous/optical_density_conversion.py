"""Between levels and optical density, for arrays of any shape."""

import numpy as np
from numpy.typing import ArrayLike

from ....errors import ImageError
from ... import _staintools_family as _family
from ..._shared import Bytes, Floats


class _NegativeDensityError(ImageError, AssertionError):
    """StainTools checks its input with `assert`."""


def convert_RGB_to_OD(I: ArrayLike) -> Floats:
    """Return ``-ln(I / 255)``, where black counts as level 1."""
    return _family.to_density(I)


def convert_OD_to_RGB(OD: ArrayLike) -> Bytes:
    """Return the levels of densities, none of which may be negative."""
    levels = _family.from_density(OD)
    # Only full white can come from one, and bytes are quicker to search.
    if levels.max(initial=0) == 255 and (least := np.asarray(OD).min()) < 0:
        raise _NegativeDensityError(f"Negative optical density: {least:g}")
    return levels
