"""The steps that all the tools have in common."""

import inspect
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .. import _core
from ..errors import ImageError, NotFittedError, ProfileError, StainTypeError

type Floats = NDArray[np.float64]
type Bytes = NDArray[np.uint8]
#: float32, ``(n_stains, height, width)``.
type Planes = NDArray[np.float32]
type Rows = list[list[float]]
#: The means and the deviations of L, a and b.
type Statistics = tuple[Sequence[float], Sequence[float]]

#: A channel of CIELAB whose deviation is below this is flat, but for rounding.
LEAST_DEVIATION = 1e-3


class ShowsOptions:
    """A repr of the constructor's arguments that are kept as attributes of the same name."""

    def __repr__(self) -> str:
        names = [name for name in inspect.signature(type(self)).parameters if hasattr(self, name)]
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in names)})"


def shorten_paths(package: str, *modules: ModuleType) -> None:
    """Let each of the `modules` be imported straight from `package` as well."""
    for module in modules:
        sys.modules[f"{package}.{module.__name__.rpartition('.')[2]}"] = module


def fitted(owner: object, name: str) -> Any:
    """Return an attribute that `fit` sets."""
    value = getattr(owner, name, None)
    if value is None:
        raise NotFittedError(f"this {type(owner).__name__} has seen no image yet; call fit first")
    return value


def samples(values: ArrayLike) -> NDArray[Any]:
    """Return real numbers as uint8 or floats that the engine can read."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise StainTypeError(f"an image holds real numbers, not {array.dtype}")
    is_usable = array.dtype.char in "Bfd" and array.dtype.isnative and array.flags.aligned
    return array if is_usable else array.astype(np.float32)


def full_scale(pixels: NDArray[Any]) -> int:
    """Return the value of the `samples` that the engine decodes as 1."""
    return 255 if pixels.dtype.char == "B" else 1


def check_levels(array: NDArray[Any]) -> None:
    """Raise unless an image is in 0..255. One of floats in 0..1 would be taken for black."""
    if array.dtype == np.uint8:
        return
    least, greatest = array.min(initial=0), array.max(initial=0)
    if not 0 <= least <= greatest <= 255:
        raise ImageError(f"the image must hold levels 0..255, not {array.min()}..{greatest}")
    if array.dtype.kind == "f" and 0 < greatest <= 1:
        raise ImageError("the image must hold levels 0..255, but is in 0..1; multiply it by 255")


def run(
    pipeline: _core.Pipeline, pixels: NDArray[Any], dtype: DTypeLike, channels: int = 3
) -> NDArray[Any]:
    """Run `pipeline` over channels-last `pixels`, into a new array of that layout."""
    result = np.empty((*pixels.shape[:-1], channels), dtype)
    _core.run(pipeline, pixels, result)
    return result


def run_on_colors(pipeline: _core.Pipeline, array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Run `pipeline` over an array with three channels last, and any number of other axes."""
    if array.shape[-1:] != (3,):
        raise ImageError(f"the array needs 3 channels on its last axis, but is {array.shape}")
    pixels = array if array.ndim in (3, 4) else array.reshape(-1, 1, 3)
    return run(pipeline, pixels, dtype).reshape(array.shape)


def run_on_values(pipeline: _core.Pipeline, array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Run a `pipeline` that treats all channels alike over an array of any shape."""
    if array.shape[-1:] == (3,):
        return run_on_colors(pipeline, array, dtype)
    channels = 1 if array.size % 3 else 3
    return run(pipeline, array.reshape(-1, 1, channels), dtype, channels).reshape(array.shape)


def run_to_planes(pipeline: _core.Pipeline, pixels: NDArray[Any], channels: int) -> Planes:
    """Run `pipeline` over one image, into one plane for each channel."""
    planes = np.empty((channels, *pixels.shape[:2]), np.float32)
    _core.run(pipeline, pixels, planes.transpose(1, 2, 0))
    return planes


def restore(result: NDArray[Any], original: NDArray[Any], where: NDArray[np.bool_]) -> NDArray[Any]:
    """Put the pixels of `original` into the contiguous `result` `where` asked; return it."""
    pixels = np.ascontiguousarray(original, result.dtype)
    _core.compat.copy_where(
        pixels.ravel().view(np.uint8), where.ravel(), result.ravel().view(np.uint8)
    )
    return result


def stain_rows(matrix: ArrayLike) -> Rows:
    """Return a matrix of one row for each stain, checked."""
    array = np.asarray(matrix, float)
    if array.shape not in ((1, 3), (2, 3), (3, 3)):
        raise ProfileError(f"a stain matrix has 1 to 3 stains of 3 channels, not {array.shape}")
    if not np.isfinite(array).all():
        raise ProfileError(f"the stain matrix holds NaN or infinity: {array.tolist()}")
    rows: Rows = array.tolist()
    return rows


def padded(rows: Rows) -> Rows:
    """Return `rows` with rows of zeros up to three."""
    return rows + [[0.0] * 3] * (3 - len(rows))


def strengths(planes: Planes, *, nearest: bool = False) -> list[float]:
    """Return each stain's 99th percentile over all pixels, glass included."""
    return _core.compat.percentiles(planes.reshape(len(planes), -1), 99, nearest)


def strength_gains(target: ArrayLike, source: Sequence[float]) -> list[float]:
    """Return the factors from the `source` strengths to the `target` ones; 1 for absent stains."""
    wanted = np.asarray(target, float).ravel().tolist()
    if len(wanted) != len(source) or not np.isfinite(wanted).all():
        raise ProfileError(f"the target needs one finite strength for each stain, not {wanted}")
    return [want / have if have else 1.0 for want, have in zip(wanted, source, strict=True)]


def scaled(rows: Rows, gains: Sequence[float]) -> Rows:
    """Return each row times its gain."""
    if len(rows) != len(gains):
        raise ProfileError(f"the target has {len(rows)} stains, but the image {len(gains)}")
    return [[gain * value for value in row] for gain, row in zip(gains, rows, strict=True)]


def jitter(
    draws: Rows, sigma1: float, sigma2: float, gains: Sequence[float] = (1, 1)
) -> _core.Pipeline:
    """Return the pass that scales two stains by `gains`, then varies each by its two `draws`."""
    return _core.compat.jitter(
        [gain * (1 + sigma1 * draw) for gain, (draw, _) in zip(gains, draws, strict=True)],
        [sigma2 * draw for _, draw in draws],
    )


def global_draws() -> Rows:
    """Return a `jitter`'s draws in -1..1 from NumPy's global generator, which users seed."""
    draws: Rows = np.random.uniform(-1, 1, (2, 2)).tolist()
    return draws


def reinhard_map(
    source: Statistics, target: Statistics, least: float = LEAST_DEVIATION
) -> tuple[list[float], list[float]]:
    """Return the gains and offsets that give each channel the target's mean and deviation.

    A flat channel, whose deviation is below `least`, is left as it is.
    """
    gains, offsets = [], []
    for mean, deviation, new_mean, new_deviation in zip(*source, *target, strict=True):
        is_flat = deviation < least
        gains.append(1.0 if is_flat else new_deviation / deviation)
        offsets.append(0.0 if is_flat else new_mean - gains[-1] * mean)
    return gains, offsets
