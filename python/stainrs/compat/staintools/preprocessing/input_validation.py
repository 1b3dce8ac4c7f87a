"""What counts as an image."""

import numpy as np
from numpy.typing import ArrayLike

from ....errors import ImageError
from ... import _staintools_family as _family
from ..._shared import Bytes


class _NotUint8Error(ImageError, AssertionError):
    """StainTools checks its input with `assert`."""


def is_image(I: object) -> bool:
    """Tell whether `I` is an array with three axes."""
    return isinstance(I, np.ndarray) and I.ndim == 3


def is_uint8_image(I: object) -> bool:
    """Tell whether `I` is an image of 8-bit levels."""
    return is_image(I) and np.asarray(I).dtype == np.uint8


def checked(image: ArrayLike, *, drop_alpha: bool = False) -> Bytes:
    """Return a uint8 image as contiguous RGB; anything else is an `AssertionError`."""
    array = np.asarray(image)
    if not is_uint8_image(array):
        raise _NotUint8Error(f"Image should be RGB uint8, not {array.dtype} of shape {array.shape}")
    return _family.rgb_bytes(array, drop_alpha=drop_alpha)
