"""Telling tissue from glass, pen and padding."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core, _options
from ..errors import OptionError, StainTypeError
from ..images.inputs import ImageLike, Images
from ..profile import StainProfile
from . import DefaultEstimator

__all__ = ["tissue_mask"]


class _Judge(DefaultEstimator):
    # Only the mean density and the pen are wanted of the sample.
    least_sample = 0


_JUDGE = _Judge()


def tissue_mask(
    image: ImageLike,
    *,
    white: _options.WhiteLike | Literal["auto"] = "auto",
    reference: StainProfile | str | None = None,
    profile: StainProfile | None = None,
    channel_axis: int | None = None,
) -> NDArray[np.bool_]:
    """Return True where an image shows tissue, as the estimators see it.

    A pixel is tissue if it is denser than the glass and its haze, however pale, and is neither
    padding, black pigment nor part of a green, blue or black pen mark.

    Parameters
    ----------
    image
        An image, or a batch whose images are each judged alone.
    white
        The colour of bare glass, in fractions of full scale; ``"auto"`` estimates it.
    reference
        The expected stains, as a profile or the name of a preset. Their colours are not pen.
    profile
        The estimate of the slide that the image is from. Each pixel is then judged by its colour
        alone, so tiles join, but pen is only known where it has no stain's colour.
    channel_axis
        Settles a shape that fits both channels first and channels last.

    Returns
    -------
    numpy.ndarray
        Booleans, ``(..., height, width)``.

    Examples
    --------
    >>> image = np.full((2, 3, 3), 245, np.uint8)
    >>> image[0, :2] = (200, 120, 180), (0, 0, 0)
    >>> tissue_mask(image).astype(int)
    array([[1, 0, 0],
           [0, 0, 0]])
    """
    images = Images(image, channel_axis)
    is_default = reference is None and isinstance(white, str) and white == "auto"
    if profile is not None and not is_default:
        raise OptionError("a profile brings its own white point and stains; pass it alone")
    if not isinstance(profile, StainProfile | None):
        raise StainTypeError(f"profile must be a StainProfile, not {type(profile).__name__}")
    judge = _JUDGE if is_default else _Judge(reference=reference, white=white)
    mask = np.empty(images.pixels.shape[:-1], bool)
    batch = mask if images.is_batch else mask[None]
    known = None if profile is None else profile.native
    _core.estimate.tissue_mask(images.pixels, judge.native_options, known, batch)
    return mask
