"""The statistics of Reinhard's method."""

import numpy as np
from numpy.typing import ArrayLike

from ..... import _core
from ...._shared import Floats
from ... import _steps


def lab_mean_std(im_input: ArrayLike, mask_out: ArrayLike | None = None) -> tuple[Floats, Floats]:
    """Return the means and the deviations of the channels of `rgb_to_lab`."""
    image = _steps.image(im_input)
    kept = _steps.kept(mask_out, image)
    if not (image.size if kept is None else kept.any()):
        raise _steps.BlankImageError("no pixel is left to take statistics from")
    means, deviations = _core.compat.moments(_steps.to_lab(image), image, kept)
    return np.array(means), np.array(deviations)
