"""HistomicsTK's conventions, as passes that its functions put in a row.

Its *density* (SDA) is 0 for glass and 255 for level 1. An *amount* is a stain's share of that
density, and users see it as the level of light that it lets through.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ... import _core, _options
from ...errors import ImageError, NoTissueError, OptionError, ProfileError
from .. import _shared
from .._shared import Bytes, Floats, Rows

type Mask = NDArray[np.bool_]

#: From levels to a uint8 image, by truncation.
TO_BYTES = _core.compat.truncate_levels()
FROM_LAB = _core.compat.from_ruderman()
_TO_LAB = _core.compat.to_ruderman()


class BlankImageError(NoTissueError, IndexError):
    """HistomicsTK indexes an empty array."""


def image(values: ArrayLike, channels: int = 3) -> NDArray[Any]:
    """Return an image without its alpha, or a matrix of one row for each channel as an image."""
    array = _shared.samples(values)
    pixels = array.T[:, None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] not in (channels, 4):
        raise ImageError(
            f"the image must be (height, width, {channels}) or ({channels}, n), not {array.shape}"
        )
    return pixels[..., :channels]


def checked_image(values: ArrayLike) -> NDArray[Any]:
    """Return an `image` that must be in 0..255, as it is for routines without an `I_0`."""
    pixels = image(values)
    _shared.check_levels(pixels)
    return pixels


def shaped_like(original: ArrayLike, result: NDArray[Any]) -> NDArray[Any]:
    """Return the `result` for an `image` as a matrix, if its `original` was one."""
    return result[:, 0].T if np.ndim(original) == 2 else result


def kept(mask_out: ArrayLike | None, pixels: NDArray[Any]) -> Mask | None:
    """Return where `mask_out` is false."""
    if mask_out is None:
        return None
    mask = np.asarray(mask_out)
    if mask.shape != pixels.shape[:2]:
        raise ImageError(f"mask_out must be {pixels.shape[:2]} like the image, not {mask.shape}")
    return np.ascontiguousarray(np.logical_not(mask))


def recolor(pipeline: _core.Pipeline, pixels: NDArray[Any], where: Mask | None) -> Bytes:
    """Run `pipeline` to uint8, and leave the image as it is outside `where`."""
    result = _shared.run(pipeline, pixels, np.uint8)
    return result if where is None else _shared.restore(result, pixels, ~where)


def convert(pipeline: _core.Pipeline, array: NDArray[Any], glass: ArrayLike | None) -> Floats:
    """Run a `pipeline` between levels and density over an array of any shape."""
    if np.size(glass) == 1:  # type: ignore[arg-type]
        return _shared.run_on_values(pipeline, array, np.float64)
    if array.ndim == 2:
        return _shared.run_on_colors(pipeline, array.T, np.float64).T
    return _shared.run_on_colors(pipeline, array, np.float64)


def as_values(array: NDArray[Any]) -> _core.Pipeline:
    """Return the pass from an array's samples to the numbers that they are."""
    return _core.compat.rescale([_shared.full_scale(array)] * 3, [0] * 3)


def to_lab(levels: NDArray[Any]) -> _core.Pipeline:
    """Return the pass from these levels to l, alpha and beta."""
    return as_values(levels).then(_TO_LAB)


def to_sda(levels: NDArray[Any], glass: ArrayLike | None, signed: bool = False) -> _core.Pipeline:
    """Return the pass from these levels to density."""
    return as_values(levels).then(_core.compat.to_sda(_glass(glass), bool(signed)))


def from_sda(glass: ArrayLike | None) -> _core.Pipeline:
    """Return the pass from density to levels."""
    return _core.compat.from_sda(_glass(glass))


def to_amounts(stains: NDArray[Any], glass: ArrayLike | None) -> _core.Pipeline:
    """Return the pass from the light through each stain to its amount."""
    return to_sda(stains, None if glass is None else 255, signed=True)


def from_amounts(glass: ArrayLike | None) -> _core.Pipeline:
    """Undo `to_amounts`."""
    return from_sda(None if glass is None else 255)


def unmix(levels: NDArray[Any], matrix: Floats, glass: ArrayLike | None) -> _core.Pipeline:
    """Return the pass from these levels to the amounts of a `completed` matrix."""
    return to_sda(levels, glass).then(_core.compat.linear(np.linalg.pinv(matrix).T.tolist()))


def draw(matrix: ArrayLike, glass: ArrayLike | None) -> _core.Pipeline:
    """Return the pass from amounts of these stains to a uint8 image."""
    mix = _core.compat.linear(_shared.padded(stains_of(matrix)))
    return mix.then(from_sda(glass)).then(TO_BYTES)


def stains_of(matrix: ArrayLike) -> Rows:
    """Return a matrix's columns, checked."""
    array = np.asarray(matrix, float)
    if array.ndim != 2 or len(array) != 3:
        raise ProfileError(f"each stain is a column of 3 channels, but the matrix is {array.shape}")
    return _shared.stain_rows(array.T)


def unit(matrix: ArrayLike) -> Floats:
    """Return the matrix with columns of unit length, but for those of zeros."""
    array = np.asarray(matrix, float)
    columns: Floats = array / np.linalg.vector_norm(array, axis=0).clip(min=np.finfo(float).tiny)
    return columns


def complement(matrix: ArrayLike) -> Floats:
    """Return the first two columns, and the unit column at right angles to both."""
    first, second, _ = _shared.padded(stains_of(matrix))
    third = [first[c - 2] * second[c - 1] - first[c - 1] * second[c - 2] for c in range(3)]
    if not any(third):
        raise ProfileError(f"the first two stains must differ, but are {first} and {second}")
    return np.column_stack([first, second, unit(third)])


def completed(matrix: ArrayLike) -> Floats:
    """Return three unit columns; a third that is missing or zero is the `complement`."""
    return unit(matrix if any(_shared.padded(stains_of(matrix))[2]) else complement(matrix))


def macenko(
    to_density: _core.Pipeline,
    pixels: NDArray[Any],
    minimum_magnitude: float = 16,
    min_angle_percentile: float = 0.01,
    max_angle_percentile: float = 0.99,
    mask_out: ArrayLike | None = None,
) -> Floats:
    """Return Macenko's two stains and their complement."""
    least = _options.number("minimum_magnitude", minimum_magnitude)
    shares = [
        _options.number("min_angle_percentile", min_angle_percentile, 0, 1),
        _options.number("max_angle_percentile", max_angle_percentile, 0, 1),
    ]
    tissue = _core.compat.Tissue(to_density, pixels, kept(mask_out, pixels))
    try:
        # The stains' order follows the signs that LAPACK gives the axes. It gives this 3x3 factor
        # the same as it would all the pixels.
        axes = np.linalg.svd(np.linalg.cholesky(tissue.products())).U.T
    except np.linalg.LinAlgError:
        rows = None
    else:
        rows = tissue.directions([axes[1].tolist(), axes[0].tolist()], least, shares)
    if rows is None:
        raise BlankImageError("the image is blank or of one hue, so it shows no two stains")
    return complement(np.transpose(rows))


def _glass(level: ArrayLike | None) -> list[float] | None:
    if level is None:
        return None
    given = np.asarray(level, float).ravel().tolist()
    if len(given) not in (1, 3) or not all(1 < each < np.inf for each in given):
        raise OptionError(f"I_0 must be a level above 1, or one for each channel, not {level!r}")
    triple: list[float] = given * (3 // len(given))
    return triple
