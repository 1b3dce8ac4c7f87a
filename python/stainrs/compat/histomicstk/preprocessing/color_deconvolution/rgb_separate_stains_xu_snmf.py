"""Xu's sparse NMF, from an image."""

from typing import Any

from numpy.typing import ArrayLike

from ...._shared import Floats
from ... import _steps
from ..color_conversion.rgb_to_sda import rgb_to_sda
from .separate_stains_xu_snmf import separate_stains_xu_snmf


def rgb_separate_stains_xu_snmf(
    im_rgb: ArrayLike, I_0: ArrayLike | None, *args: Any, **kwargs: Any
) -> Floats:
    """Return `separate_stains_xu_snmf` of the image's density, with that function's options."""
    return separate_stains_xu_snmf(rgb_to_sda(_steps.image(im_rgb), I_0), *args, **kwargs)
