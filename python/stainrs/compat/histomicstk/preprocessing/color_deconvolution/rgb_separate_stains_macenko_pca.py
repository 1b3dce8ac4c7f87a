"""Macenko's method, from an image."""

from typing import Any

from numpy.typing import ArrayLike

from ...._shared import Floats
from ... import _steps


def rgb_separate_stains_macenko_pca(
    im_rgb: ArrayLike, I_0: ArrayLike | None, *args: Any, **kwargs: Any
) -> Floats:
    """Return `separate_stains_macenko_pca` of the image's density, with that function's options."""
    image = _steps.image(im_rgb)
    return _steps.macenko(_steps.to_sda(image, I_0), image, *args, **kwargs)
