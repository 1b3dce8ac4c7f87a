"""From an image to its stains."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..... import _options
from .....errors import OptionError
from .... import _shared
from ...._shared import Bytes, Floats
from ... import _steps
from .find_stain_index import find_stain_index
from .rgb_separate_stains_macenko_pca import rgb_separate_stains_macenko_pca
from .rgb_separate_stains_xu_snmf import rgb_separate_stains_xu_snmf
from .stain_color_map import stain_color_map


class Unmixed(NamedTuple):
    """Each channel of the two images is the light that one stain lets through, in 0..255."""

    #: Clipped and truncated to uint8.
    Stains: Bytes
    StainsFloat: Floats
    #: The stain matrix with unit columns, completed to three.
    Wc: Floats


def color_deconvolution(im_rgb: ArrayLike, w: ArrayLike, I_0: ArrayLike | None = None) -> Unmixed:
    """Separate the stains `w`; a third that is missing or zero is the complement of the others."""
    image, matrix = _steps.image(im_rgb), _steps.completed(w)
    pipeline = _steps.unmix(image, matrix, I_0).then(_steps.from_amounts(I_0))
    floats = _shared.run(pipeline, image, np.float64)
    levels = _shared.run(pipeline.then(_steps.TO_BYTES), image, np.uint8)
    return Unmixed(_steps.shaped_like(im_rgb, levels), _steps.shaped_like(im_rgb, floats), matrix)


def stain_unmixing_routine(
    im_rgb: ArrayLike,
    stains: Sequence[str] | None = None,
    stain_unmixing_method: str = "macenko_pca",
    stain_unmixing_params: Mapping[str, Any] | None = None,
    mask_out: ArrayLike | None = None,
) -> Floats:
    """Return an image's stain matrix, by ``"macenko_pca"`` or ``"xu_snmf"`` with these options.

    Macenko's columns are in the order of `stains`, two names of `stain_color_map`: by default
    hematoxylin and eosin.
    """
    method = str(stain_unmixing_method).lower()
    options = {**(stain_unmixing_params or {}), "I_0": None}
    image = _steps.checked_image(im_rgb)
    if _options.choice("stain_unmixing_method", method, ("macenko_pca", "xu_snmf")) == "xu_snmf":
        kept = _steps.kept(mask_out, image)
        return rgb_separate_stains_xu_snmf(image if kept is None else image[kept].T, **options)
    matrix = rgb_separate_stains_macenko_pca(image, **options | {"mask_out": mask_out})
    return _reorder_stains(matrix, stains)


def color_deconvolution_routine(
    im_rgb: ArrayLike,
    W_source: ArrayLike | None = None,
    mask_out: ArrayLike | None = None,
    **kwargs: Any,
) -> Unmixed:
    """Separate `W_source`, or the stains that `stain_unmixing_routine` finds with `kwargs`.

    What is masked out becomes glass.
    """
    if W_source is None:
        W_source = stain_unmixing_routine(im_rgb, mask_out=mask_out, **kwargs)
    image = _steps.checked_image(im_rgb)
    kept = _steps.kept(mask_out, image)
    if kept is not None:
        im_rgb = _shared.restore(np.full(image.shape, 255, image.dtype), image, kept)
    return color_deconvolution(im_rgb, W_source)


def named_stains(stains: Sequence[str] | None) -> Floats:
    """Return the columns of two stains of `stain_color_map`; by default hematoxylin and eosin."""
    names = ("hematoxylin", "eosin") if stains is None else stains
    if len(names) != 2:
        raise OptionError(f"stains must be two names, not {stains!r}")
    return np.transpose(
        [stain_color_map[_options.choice("a stain", n, stain_color_map)] for n in names]
    )


def _reorder_stains(W: Floats, stains: Sequence[str] | None = None) -> Floats:
    """Return `W` with the first of `stains` as its first column. HistomicsTK exports this name."""
    first = int(find_stain_index(named_stains(stains)[:, 0], W[:, :2]))
    return W[:, [first, 1 - first, 2]]
