"""Between levels and optical density, for arrays of any shape."""

from numpy.typing import ArrayLike

from ... import _staintools_family as _family
from ..._shared import Bytes, Floats

__all__ = ["od2rgb", "rgb2od"]


def rgb2od(img: ArrayLike) -> Floats:
    """Return ``-ln(img / 255)``, where black counts as level 1."""
    return _family.to_density(img)


def od2rgb(od: ArrayLike) -> Bytes:
    """Return the levels of densities; a negative one is white."""
    return _family.from_density(od)
