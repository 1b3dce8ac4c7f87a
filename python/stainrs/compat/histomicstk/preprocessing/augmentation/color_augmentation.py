"""The augmentation of Tellez et al. (IEEE TMI 2018)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..... import _core, _options
from .... import _shared
from ...._shared import Bytes
from ... import _steps
from ..color_deconvolution import color_deconvolution_routine


def perturb_stain_concentration(
    StainsFloat: ArrayLike,
    W: ArrayLike,
    I_0: ArrayLike | None = None,
    mask_out: ArrayLike | None = None,
    sigma1: float = 0.9,
    sigma2: float = 0.9,
) -> Bytes:
    """Return `color_convolution` of the stains, after a random change outside `mask_out`.

    Each stain gets a gain within `sigma1` of 1, and an offset within `sigma2` of 0, from NumPy's
    global generator.
    """
    stains = _steps.image(StainsFloat)
    sigma1, sigma2 = _options.number("sigma1", sigma1), _options.number("sigma2", sigma2)
    gains, offsets = np.random.uniform(-1, 1, (3, 2)).T
    jitter = _core.compat.rescale((1 + sigma1 * gains).tolist(), (sigma2 * offsets).tolist())
    amounts, draw = _steps.to_amounts(stains, I_0), _steps.draw(W, I_0)
    result = _shared.run(amounts.then(jitter).then(draw), stains, np.uint8)
    kept = _steps.kept(mask_out, stains)
    if kept is None:
        return result
    return _shared.restore(result, _shared.run(amounts.then(draw), stains, np.uint8), ~kept)


def rgb_perturb_stain_concentration(
    im_rgb: ArrayLike, stain_unmixing_routine_params: Mapping[str, Any] | None = None, **kwargs: Any
) -> Bytes:
    """Return `perturb_stain_concentration`, with `kwargs`, of the stains found in an image."""
    unmixed = color_deconvolution_routine(im_rgb, **(stain_unmixing_routine_params or {}))
    return perturb_stain_concentration(unmixed.StainsFloat, unmixed.Wc, **kwargs)
