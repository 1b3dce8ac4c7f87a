"""Normalization by stain matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from .....errors import OptionError
from ...._shared import Bytes
from ... import _steps
from ..color_deconvolution.color_deconvolution import named_stains, stain_unmixing_routine


def deconvolution_based_normalization(
    im_src: ArrayLike,
    W_source: ArrayLike | None = None,
    W_target: ArrayLike | None = None,
    im_target: ArrayLike | None = None,
    stains: Sequence[str] | None = None,
    mask_out: ArrayLike | None = None,
    stain_unmixing_routine_params: Mapping[str, Any] | None = None,
) -> Bytes:
    """Return the image with its concentrations drawn in a target's stains.

    Parameters
    ----------
    im_src, W_source
        The image, and its stains if they are known.
    W_target, im_target
        The target's stains, or an image to find them in; without either, the published `stains`.
    stains
        Two names of `stain_color_map`; by default hematoxylin and eosin.
    mask_out
        Where the image is neither looked at nor changed.
    stain_unmixing_routine_params
        The options of `stain_unmixing_routine`.
    """
    image = _steps.checked_image(im_src)
    options = {**(stain_unmixing_routine_params or {}), "stains": stains}
    if misplaced := sorted({"W_source", "mask_out"} & set(options)):
        raise OptionError(f"{misplaced[0]} is an argument of its own, not a routine's parameter")
    if W_source is None:
        W_source = stain_unmixing_routine(image, mask_out=mask_out, **options)
    if im_target is not None:
        W_target = stain_unmixing_routine(im_target, **options)
    elif W_target is None:
        W_target = _steps.complement(named_stains(stains))
    unmix = _steps.unmix(image, _steps.completed(W_source), None)
    pipeline = unmix.then(_steps.draw(W_target, None))
    return _steps.recolor(pipeline, image, _steps.kept(mask_out, image))
