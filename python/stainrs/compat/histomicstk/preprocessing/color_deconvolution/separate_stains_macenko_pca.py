"""Macenko's method, from densities."""

from numpy.typing import ArrayLike

from ...._shared import Floats
from ... import _steps


def separate_stains_macenko_pca(
    im_sda: ArrayLike,
    minimum_magnitude: float = 16,
    min_angle_percentile: float = 0.01,
    max_angle_percentile: float = 0.99,
    mask_out: ArrayLike | None = None,
) -> Floats:
    """Return two stains and their complement, ``(3, 3)``, by Macenko et al. (ISBI 2009).

    The stains lie at the two percentiles, in 0..1, of the angles of the pixels whose density
    exceeds `minimum_magnitude`. They come in no fixed order; see `find_stain_index`.
    """
    density = _steps.image(im_sda)
    options = minimum_magnitude, min_angle_percentile, max_angle_percentile, mask_out
    return _steps.macenko(_steps.as_values(density), density, *options)
