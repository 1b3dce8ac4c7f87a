"""Fit a normalizer to files."""

from collections.abc import Sequence
from typing import Any

from ..errors import FileFormatError
from ..normalize import BaseNormalizer
from ..slides import read_target
from .inputs import Input, Paths, Patterns, find_inputs


def fit[Fitted: BaseNormalizer[Any]](
    normalizer: Fitted, target: Paths, *, exclude: Patterns = ()
) -> Fitted:
    """Fit a normalizer to images, slides and folders together, and return it.

    Embedded colour profiles are applied. A file that cannot be read is an error here,
    since all results depend on the target.
    """
    return fit_to_inputs(normalizer, find_inputs(target, exclude))


def fit_to_inputs[Fitted: BaseNormalizer[Any]](
    normalizer: Fitted, inputs: Sequence[Input]
) -> Fitted:
    """Fit a normalizer to inputs that have been found."""
    for item in inputs:
        if item.problem is not None:
            raise FileFormatError(item.problem)
    images = (pixels for item in inputs for pixels in read_target(item.path, normalizer))
    return normalizer.fit(images, channel_axis=-1)
