"""From stains to an image."""

import numpy as np
from numpy.typing import ArrayLike

from .... import _shared
from ...._shared import Bytes
from ... import _steps


def color_convolution(im_stains: ArrayLike, w: ArrayLike, I_0: ArrayLike | None = None) -> Bytes:
    """Return the uint8 image of the stains that `color_deconvolution` gives, in the colours `w`."""
    stains = _steps.image(im_stains, channels=len(_steps.stains_of(w)))
    pipeline = _steps.to_amounts(stains, I_0).then(_steps.draw(w, I_0))
    return _steps.shaped_like(im_stains, _shared.run(pipeline, stains, np.uint8))
