"""Colour maps as plain data: build one, read it, and run it.

A `Pipeline` is a short list of operations from three channels to three. Each is a dict of its
``kind`` and its numbers, with `x` a pixel as a row, and intensities in 0..1:

- ``affine``: ``x @ matrix + offset``.
- ``clamp``: ``clip(x, low, high)``.
- ``log``: ``ln(max(x, floor))``.
- ``exp2``: ``2 ** x``.
- ``curves``: ``offset + slope * x + sum(bends[k] * min(x, knots[k]))``.
- ``path``: as ``affine``, plus
  ``sum(steps[k] * clip((x @ reading - starts[k]) / widths[k], 0, 1))``.
- ``power``: ``outer(inner(min(x, top)) ** exponent)`` above ``knee``, else ``toe(x)``; ``inner``,
  ``outer`` and ``toe`` are each a gain and an offset.
- ``round``: ``floor(x * steps + shift) * step``.
- ``keep_black``: zero where the pixel came into the pipeline with all channels below ``level``.
- ``non_negative``: from least-squares concentrations of 2 or 3 ``stains`` to non-negative ones.
- ``hsv``, ``fade`` and ``masked``: the steps of `HSVJitter`, of Reinhard's method, and of the
  drop-in augmenters.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._core import Pipeline
from ._options import WhiteLike, white_point
from .errors import OptionError, StainTypeError
from .images.inputs import ImageLike, Images

__all__ = ["Pipeline", "density_map", "recolor"]


def density_map(
    matrix: ArrayLike,
    offset: ArrayLike = (0, 0, 0),
    *,
    white: WhiteLike = 1,
    target_white: WhiteLike | None = None,
) -> Pipeline:
    """Return the pipeline that turns each pixel's optical density into ``od @ matrix + offset``.

    Parameters
    ----------
    matrix
        ``(3, 3)``; row `i` is what one unit of density in channel `i` becomes.
    offset
        Three densities, in natural-log units.
    white, target_white
        The colour of bare glass before and after, as for `rgb_to_od`; by default it stays.

    Examples
    --------
    >>> darker = density_map(2 * np.eye(3))
    >>> [operation["kind"] for operation in darker.operations]
    ['log', 'affine', 'exp2']
    >>> recolor(np.array([[[255, 204, 51]]], np.uint8), darker)
    array([[[255, 163,  10]]], dtype=uint8)
    """
    return Pipeline.of_density(
        white_point(white),
        _numbers("matrix", matrix, (3, 3)),
        _numbers("offset", offset, (3,)),
        white_point(white if target_white is None else target_white),
    )


def recolor(
    images: ImageLike,
    pipeline: Pipeline,
    *,
    out: ImageLike | None = None,
    channel_axis: int | None = None,
    bits: int | None = None,
) -> Any:
    """Run `pipeline` over an image or a batch, which comes back in its type, dtype and layout.

    Parameters
    ----------
    images
        An image or a batch. Alpha is passed through.
    pipeline
        What to do to each pixel.
    out
        Where to write the result; it may be the input.
    channel_axis
        Settles a shape that fits both channels first and channels last.
    bits
        How many bits uint16 images use; by default `bit_depth` finds out.
    """
    if not isinstance(pipeline, Pipeline):
        raise StainTypeError(f"pipeline must be a Pipeline, not {type(pipeline).__name__}")
    batch = Images(images, channel_axis, bits)
    return batch.recolor(batch.at_depth(pipeline), out)


def _numbers(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Any:
    message = f"{name} must be finite numbers of shape {shape}"
    try:
        array = np.asarray(values, float)
    except TypeError, ValueError:
        raise OptionError(message) from None
    if array.shape != shape or not np.isfinite(array).all():
        raise OptionError(message)
    return array.tolist()
