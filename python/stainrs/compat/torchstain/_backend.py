"""What differs between the back ends: containers, layouts, dtypes and small rules."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import ImageError, NoTissueError
from .._shared import Bytes, Rows, global_draws, samples


class BlankImageError(NoTissueError, np.linalg.LinAlgError):
    """The image shows no tissue to estimate stains from."""


class Backend:
    """The NumPy back end, and the base of the other."""

    blank_error: type[NoTissueError] = BlankImageError
    #: Whether percentiles take the nearest rank, and are not interpolated.
    nearest = False
    #: What is taken from the count of pixels in a deviation.
    ddof = 0

    def pixels(self, image: Any) -> NDArray[Any]:
        """Return ``(height, width, 3)`` of uint8, or of floats in 0..255."""
        return levels(np.asarray(image), "(height, width, 3)")

    def numbers(self, values: Any) -> NDArray[Any]:
        """Return an attribute, which the user may have set, as an array."""
        return np.asarray(values)

    def attribute(self, values: ArrayLike, dtype: Any = np.float64, like: Any = None) -> Any:
        """Return `values` as the back end keeps them, where the image `like` is."""
        return np.asarray(values, dtype)

    def image(self, result: Bytes, like: Any, *, widen: bool = False) -> Any:
        """Return a result, where the image `like` is; torch has int32 for those to `widen`."""
        return result

    def draws(self) -> Rows:
        """Return the draws of a jitter, in the order in which this back end makes them."""
        return global_draws()


def levels(array: NDArray[Any], layout: str) -> NDArray[Any]:
    """Return a channels-last image in a dtype of the engine; the user's had this `layout`."""
    if array.ndim != 3 or array.shape[2] != 3:
        raise ImageError(f"this back end takes one RGB image of shape {layout}")
    return samples(array)
