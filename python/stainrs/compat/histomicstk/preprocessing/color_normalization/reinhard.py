"""Normalization by colour statistics."""

import numpy as np
from numpy.typing import ArrayLike

from ..... import _core
from .....errors import OptionError
from .... import _shared
from ...._shared import Bytes
from ... import _steps
from ..color_conversion.lab_mean_std import lab_mean_std

#: A channel whose deviation is below this is flat, but for rounding.
_LEAST_DEVIATION = 1e-5


def reinhard(
    im_src: ArrayLike,
    target_mu: ArrayLike,
    target_sigma: ArrayLike,
    src_mu: ArrayLike | None = None,
    src_sigma: ArrayLike | None = None,
    mask_out: ArrayLike | None = None,
) -> Bytes:
    """Return the image with a target's `lab_mean_std`, by Reinhard et al. (2001).

    The source's statistics are the image's own unless both are given. What is masked out is neither
    counted nor changed.
    """
    image = _steps.checked_image(im_src)
    kept = _steps.kept(mask_out, image)
    if not (image.size if kept is None else kept.any()):
        return image.astype(np.uint8)
    if src_mu is None or src_sigma is None:
        src_mu, src_sigma = lab_mean_std(image, mask_out)
    source = _triple("src_mu", src_mu), _triple("src_sigma", src_sigma)
    target = _triple("target_mu", target_mu), _triple("target_sigma", target_sigma)
    change = _core.compat.rescale(*_shared.reinhard_map(source, target, _LEAST_DEVIATION))
    pipeline = _steps.to_lab(image).then(change).then(_steps.FROM_LAB).then(_steps.TO_BYTES)
    return _steps.recolor(pipeline, image, kept)


def _triple(name: str, values: ArrayLike) -> list[float]:
    triple: list[float] = np.asarray(values, float).ravel().tolist()
    if len(triple) != 3 or not np.isfinite(triple).all():
        raise OptionError(f"{name} must be three finite numbers, not {values!r}")
    return triple
