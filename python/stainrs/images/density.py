"""Optical density, and the way back to light."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core, _options
from .._options import Rgb, WhiteLike, white_point
from ..errors import ImageError, StainTypeError
from .inputs import CORE_DTYPES, ImageLike, Images

__all__ = ["od_to_rgb", "rgb_to_od"]

_IDENTITY = ((1, 0, 0), (0, 1, 0), (0, 0, 1))


@dataclass(slots=True)
class _Light:
    white: Rgb
    bits: int | None


def rgb_to_od(
    image: ImageLike,
    *,
    white: WhiteLike = 1,
    channel_axis: int | None = None,
    bits: int | None = None,
    out: NDArray[np.float32] | None = None,
) -> NDArray[np.float32]:
    """Return the optical density ``-ln(image / white)``.

    Intensities count as at least 1/255 of white, so densities are finite. They are negative where
    the image is brighter than white.

    Parameters
    ----------
    image
        An image or a batch. Alpha is dropped.
    white
        The colour of bare glass, as a number or RGB triple in fractions of full scale. That of a
        profile fits images of any depth.
    channel_axis
        Settles a shape that fits both channels first and channels last.
    bits
        How many bits uint16 images use; by default `bit_depth` finds out.
    out
        Where to write the result.

    Returns
    -------
    numpy.ndarray
        float32, in natural-log units, with three channels where the image has its own.

    Examples
    --------
    >>> rgb_to_od(np.array([[[255, 94, 0]]], np.uint8)).round(2)
    array([[[0.  , 1.  , 5.54]]], dtype=float32)
    """
    images, color = Images(image, channel_axis, bits), white_point(white)
    pipeline = _core.Pipeline.density(_core.bits.white_at(color, None), _IDENTITY)
    light = _Light(color, _core.bits.of_white(color))
    return images.convert(images.at_depth(pipeline, light, strict=True), np.float32, out)


def od_to_rgb(
    od: ImageLike,
    *,
    white: WhiteLike = 1,
    dtype: DTypeLike = np.uint8,
    channel_axis: int | None = None,
    bits: int | None = None,
    out: NDArray[Any] | None = None,
) -> NDArray[Any]:
    """Return the image ``white * exp(-od)``, the inverse of `rgb_to_od`.

    Parameters
    ----------
    od
        Floats in natural-log units, with three channels first or last, and maybe a batch axis.
    white, channel_axis, out
        As for `rgb_to_od`.
    dtype
        uint8 or uint16, which are rounded and saturate; float32 or float64, clipped to 0..1.
    bits
        How many of 16 bits to use, unless the result is uint8; by default those of `white`.

    Examples
    --------
    >>> od_to_rgb(np.array([[[0.0, 1.0, 9.0]]]))
    array([[[255,  94,   0]]], dtype=uint8)
    """
    densities = Images(od, channel_axis)
    if densities.pixels.dtype.kind != "f":
        raise StainTypeError(f"densities are floats, not {densities.pixels.dtype}")
    if densities.pixels.shape[-1] != 3:
        raise ImageError("densities have three channels, not four")
    if not _is_core_dtype(dtype):
        raise StainTypeError(f"dtype must be uint8, uint16, float32 or float64, not {dtype}")
    color = white_point(white)
    bits = _core.bits.of_white(color) if bits is None else _options.integer("bits", bits, 8, 16)
    pipeline = _core.Pipeline.render(_core.bits.white_at(color, None))
    is_bytes = np.dtype(dtype) == np.uint8
    return densities.convert(pipeline if is_bytes else pipeline.at_bits(bits), dtype, out)


def _is_core_dtype(dtype: DTypeLike) -> bool:
    try:
        return np.dtype(dtype) in CORE_DTYPES
    except TypeError:
        return False
