"""Fit a normalizer to files."""

from collections.abc import Sequence
from typing import Any

from ..errors import FileFormatError
from ..normalize import BaseNormalizer
from ..slides.effort import Effort
from ..threads import get_num_threads
from .inputs import Input, Paths, Patterns, find_inputs
from .staining import pixels_of


def fit[Fitted: BaseNormalizer[Any]](
    normalizer: Fitted, target: Paths, *, exclude: Patterns = ()
) -> Fitted:
    """Fit a normalizer to images, slides and folders together, and return it.

    A file that cannot be read is an error here, since all results depend on the target.
    """
    return fit_to_inputs(normalizer, find_inputs(target, exclude))


def fit_to_inputs[Fitted: BaseNormalizer[Any]](
    normalizer: Fitted, inputs: Sequence[Input]
) -> Fitted:
    """Fit a normalizer to inputs that have been found."""
    for item in inputs:
        if item.problem is not None:
            raise FileFormatError(item.problem)
    effort = Effort(get_num_threads())
    images = (pixels for item in inputs for pixels in pixels_of(item, normalizer, effort))
    return normalizer.fit(images, channel_axis=-1)
