"""To hue, saturation and intensity."""

import numpy as np
from numpy.typing import ArrayLike

from ..... import _core
from .....errors import ImageError
from .... import _shared
from ...._shared import Floats
from ... import _steps


def rgb_to_hsi(im: ArrayLike) -> Floats:
    """Return hue in turns from red, saturation in 0..1, and the mean of the three channels."""
    colors = _shared.samples(im)
    if colors.shape[-1:] not in ((3,), (4,)):
        raise ImageError(f"the array needs RGB or RGBA on its last axis, but is {colors.shape}")
    pixels = colors if colors.ndim == 3 else colors.reshape(-1, 1, colors.shape[-1])
    result = np.empty((*pixels.shape[:2], 3))
    _core.compat.to_hsi(_steps.as_values(pixels), pixels[..., :3], result)
    return result.reshape(*colors.shape[:-1], 3)
