"""The colour of a slide's glass."""

from typing import Any

import numpy as np

from ..... import slides
from ...._shared import Floats
from ._slide_options import refuse_restyling


def background_intensity(*args: Any, **kwargs: Any) -> Floats:
    """Return the red, green and blue of the glass at `slide_path`, for use as `I_0`.

    This is the white point of `stainrs.slides.estimate`, so the options that say how to sample the
    slide have no effect.
    """
    refuse_restyling(kwargs)
    slide_path = args[0] if args else kwargs["slide_path"]
    return np.array([255 * share for share in slides.estimate(slide_path).white])
