"""Xu's sparse NMF, from densities."""

import numpy as np
from numpy.typing import ArrayLike

from ..... import _core, _options
from .....errors import ImageError
from ...._shared import Floats
from ... import _steps
from .stain_color_map import stain_color_map


def separate_stains_xu_snmf(
    im_sda: ArrayLike, w_init: ArrayLike | None = None, beta: float = 0.2
) -> Floats:
    """Return unit stains by the sparse NMF of Xu et al. (CMIG 2015).

    There are as many as `w_init` has columns to start from. Without it there are three, which start
    halfway between the image's mean and hematoxylin, eosin and DAB. `beta` weighs the
    concentrations' sparsity; where it leaves a stain no pixel, the result stays near the start.
    """
    density = _steps.image(im_sda)
    if (least := density.min(initial=0)) < 0:
        raise ImageError(f"this method needs densities that are not negative, not {least:g}")
    if w_init is None:
        mean, _ = _core.compat.moments(_steps.as_values(density), density)
        published = [stain_color_map[name] for name in ("hematoxylin", "eosin", "dab")]
        w_init = np.transpose(published + _steps.unit(mean))
    tissue = _core.compat.Tissue(_steps.as_values(density), density)
    rows = tissue.xu(_steps.stains_of(w_init), _options.number("beta", beta))
    if rows is None:
        raise _steps.BlankImageError(
            "the image is blank, or shows fewer distinct stains than w_init has at this beta"
        )
    return np.transpose(rows)
