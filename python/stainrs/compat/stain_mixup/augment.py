"""Stain Mix-up as its authors' package does it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ... import _core, _options
from ...errors import ProfileError
from .. import _shared
from .. import _staintools_family as _family
from .._shared import Bytes

__all__ = ["stain_mixup"]


def stain_mixup(
    image: ArrayLike,
    source_stain_matrix: ArrayLike,
    target_stain_matrix: ArrayLike,
    intensity_range: Sequence[float] = (0.95, 1.05),
    alpha: float = 0.6,
) -> Bytes:
    """Return the image redrawn with a blend of two stain matrices.

    Parameters
    ----------
    image
        uint8 RGB, ``(height, width, 3)``.
    source_stain_matrix, target_stain_matrix
        The image's own stains and another lab's, each ``(n_stains, 3)``.
    intensity_range
        The bounds of each stain's gain, which is drawn from NumPy's global generator.
    alpha
        The weight of the source's matrix in the blend.
    """
    pixels = _family.rgb_bytes(image)
    source, target = map(_shared.stain_rows, (source_stain_matrix, target_stain_matrix))
    if len(source) != len(target):
        raise ProfileError(f"the source has {len(source)} stains, but the target {len(target)}")
    alpha = _options.number("alpha", alpha, -np.inf)
    low, high = (_options.number("intensity_range", bound) for bound in intensity_range)
    blend = alpha * np.array(source) + (1 - alpha) * np.array(target)
    lengths = np.linalg.norm(blend, axis=1)
    if not lengths.all():
        raise ProfileError(f"at alpha={alpha:g} a stain of the two matrices cancels out")
    gains = np.random.uniform(low, high, len(source))
    rows = _shared.scaled(blend.tolist(), (gains / lengths).tolist())
    draw = _core.compat.draw_bytes(_shared.padded(rows), 1)
    unmix = _family.CONVENTION.unmix(source, _family.SPARSITY)
    return _shared.run(unmix.then(draw), pixels, np.uint8)
