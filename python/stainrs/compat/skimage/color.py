"""Stands in for the stain functions and matrices of `skimage.color`.

A concentration of 1 is a density of ``-ln(1e-6)``, about 13.8. Each ``rgb_from_*`` matrix has one
row for each stain, and ``*_from_rgb`` is its inverse.

Examples
--------
>>> from stainrs.compat.skimage.color import hed2rgb, rgb2hed
>>> hed = rgb2hed(np.array([[[0.4, 0.25, 0.5]]]))
>>> hed.round(3)
array([[[0.088, 0.023, 0.028]]])
>>> hed2rgb(hed).round(3)
array([[[0.4 , 0.25, 0.5 ]]])
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import _core, _options
from ...errors import ImageError, ProfileError
from ...profile.presets import PUBLISHED
from .. import _shared
from .._shared import Floats

_FLOOR = 1e-6
_DENSITY_PER_UNIT = -math.log(_FLOOR)


def _matrices(preset: str) -> tuple[Floats, Floats]:
    """Return a preset's rows as published, filled up with their cross product, and the inverse."""
    rows = np.array(list(PUBLISHED[preset].values()))
    matrix = rows if len(rows) == 3 else np.vstack([rows, np.cross(*rows)])
    return matrix, np.linalg.inv(matrix)


rgb_from_hed, hed_from_rgb = _matrices("hed")
rgb_from_hdx, hdx_from_rgb = _matrices("hdab")
rgb_from_fgx, fgx_from_rgb = _matrices("feulgen")
rgb_from_bex, bex_from_rgb = _matrices("giemsa")
rgb_from_rbd, rbd_from_rgb = _matrices("fast_red_blue_dab")
rgb_from_gdx, gdx_from_rgb = _matrices("methyl_green_dab")
rgb_from_hax, hax_from_rgb = _matrices("haec")
rgb_from_bro, bro_from_rgb = _matrices("azan")
rgb_from_bpx, bpx_from_rgb = _matrices("masson")
rgb_from_ahx, ahx_from_rgb = _matrices("alcian_blue")
rgb_from_hpx, hpx_from_rgb = _matrices("hpas")


def rgb2hed(rgb: ArrayLike, *, channel_axis: int = -1) -> Floats:
    """Return the concentrations of hematoxylin, eosin and DAB; see `separate_stains`."""
    return separate_stains(rgb, hed_from_rgb, channel_axis=channel_axis)


def hed2rgb(hed: ArrayLike, *, channel_axis: int = -1) -> Floats:
    """Return the image of hematoxylin, eosin and DAB; see `combine_stains`."""
    return combine_stains(hed, rgb_from_hed, channel_axis=channel_axis)


def separate_stains(rgb: ArrayLike, conv_matrix: ArrayLike, *, channel_axis: int = -1) -> Floats:
    """Return concentrations, with negative ones set to zero.

    Parameters
    ----------
    rgb
        Colours with any number of other axes: floats in 0..1, or integers up to their maximum.
    conv_matrix
        The inverse of a stain matrix, such as `hed_from_rgb`, or some of its columns.
    channel_axis
        The axis of red, green and blue, and of the stains in the float64 result.
    """
    columns = _shared.stain_rows(np.transpose(conv_matrix))
    matrix = np.transpose(_shared.padded(columns)) / _DENSITY_PER_UNIT
    colors, gain = _samples(rgb)
    pipeline = _core.compat.Convention(gain=gain, floor=_FLOOR).project(matrix.tolist())
    return _convert(pipeline, colors, channel_axis, len(columns))


def combine_stains(stains: ArrayLike, conv_matrix: ArrayLike, *, channel_axis: int = -1) -> Floats:
    """Return the colours of concentrations, as float64 in 0..1.

    Parameters
    ----------
    stains
        Three concentrations, with any number of other axes.
    conv_matrix
        A stain matrix of ``(3, 3)``, such as `rgb_from_hed`.
    channel_axis
        The axis of the stains, and of red, green and blue in the result.
    """
    rows = _shared.stain_rows(conv_matrix)
    if len(rows) != 3:
        raise ProfileError(f"conv_matrix needs a row for each of 3 stains, but has {len(rows)}")
    values, gain = _samples(stains)
    rows = _shared.scaled(rows, [gain * _DENSITY_PER_UNIT] * 3)
    return _convert(_core.compat.draw_floats(rows, 1), values, channel_axis, 3)


def _samples(values: ArrayLike) -> tuple[NDArray[Any], float]:
    """Return `values` in a dtype of the engine, and the factor that makes fractions of them."""
    array = np.asarray(values)
    if array.dtype.char == "H" and array.dtype.isnative and array.flags.aligned:
        return array, 1.0
    is_widened = array.dtype.kind in "iu" and array.dtype.char != "B"
    return _shared.samples(array), 1 / np.iinfo(array.dtype).max if is_widened else 1.0


def _convert(pipeline: _core.Pipeline, array: NDArray[Any], axis: int, channels: int) -> Floats:
    if axis != -1:
        _options.integer("channel_axis", axis, -array.ndim, array.ndim - 1)
        result = _convert(pipeline, np.moveaxis(array, axis, -1), -1, channels)
        return np.moveaxis(result, -1, axis)
    if array.shape[-1:] != (3,):
        raise ImageError(f"the array needs 3 channels along channel_axis, not {array.shape[-1:]}")
    pixels = array if array.ndim in (3, 4) else array.reshape(-1, 1, 3)
    return _shared.run(pipeline, pixels, np.float64, channels).reshape(*array.shape[:-1], channels)
