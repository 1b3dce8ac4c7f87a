"""How far two aligned images are apart."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core, _options
from ..errors import ImageError, OptionError, StainTypeError
from ..images import containers
from ..images.inputs import ImageLike, Images

#: A float for one image; an array of floats for a batch.
type Scores = Any
type Operand = tuple[NDArray[Any], _core.Pipeline]
type Formula = Literal["ciede2000", "cie76"]

FORMULAS = ("ciede2000", "cie76")
_WIDEST_WINDOW = 127
# scikit-image cuts its Gaussian off here, which makes the 11x11 window of Wang et al.
_TRUNCATE = 3.5


def psnr(
    a: ImageLike,
    b: ImageLike,
    *,
    mask: ImageLike | None = None,
    data_range: float | None = None,
    channel_axis: int | None = None,
) -> Scores:
    """Return the peak signal-to-noise ratio in decibels; it is infinite for equal images.

    Parameters
    ----------
    a, b
        Images or batches of one size, in any dtypes and layouts; alpha is ignored. Two
        ``(height, width)`` arrays, such as concentrations, are compared as one channel.
    mask
        True where a pixel counts.
    data_range
        The span of possible values, in the images' own units; by default the full scale of their
        `bit_depth`. With it, floats need not be in 0..1.
    channel_axis
        Settles a shape that fits both channels first and channels last.

    Returns
    -------
    float or numpy.ndarray
        One value for each image of a batch.

    Examples
    --------
    >>> grey = np.full((8, 8, 3), 0.5)
    >>> round(psnr(grey, grey + 0.01), 2)
    40.0
    """
    pair = _Pair(a, b, mask, channel_axis, data_range)
    squares = _core.metrics.mean_difference(*pair.operands, pair.masks, "squared")
    peak = pair.channels * pair.span**2
    return scores(pair.first, [10 * math.log10(peak / x) if x else math.inf for x in squares])


def ssim(
    a: ImageLike,
    b: ImageLike,
    *,
    win_size: int | None = None,
    gaussian_weights: bool = False,
    sigma: float = 1.5,
    use_sample_covariance: bool = True,
    data_range: float | None = None,
    channel_axis: int | None = None,
) -> Scores:
    """Return the mean structural similarity over all whole windows and the colour channels.

    Options and defaults are those of scikit-image's ``structural_similarity``. For the settings
    of [1]_, pass ``gaussian_weights=True, use_sample_covariance=False``.

    Parameters
    ----------
    a, b, data_range, channel_axis
        As for `psnr`.
    win_size
        The side of the uniform window: odd, 3 to 127, and 7 by default.
    gaussian_weights
        Use a Gaussian window, which reaches 3.5 `sigma` from its centre.
    sigma
        Its standard deviation in pixels, from 0.2 to 18.
    use_sample_covariance
        Scale variances by ``n / (n - 1)``, for a window of ``n`` pixels.

    Returns
    -------
    float or numpy.ndarray
        From -1 to 1, which equal images get; one value for each image of a batch.

    References
    ----------
    .. [1] Wang, Bovik, Sheikh and Simoncelli, "Image quality assessment: from error visibility to
       structural similarity", IEEE Transactions on Image Processing 13(4), 2004.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((32, 32, 3))
    >>> ssim(image, image), round(ssim(image, image / 2), 2)
    (1.0, 0.64)
    """
    is_gaussian = _options.flag("gaussian_weights", gaussian_weights)
    window = _gaussian(sigma, win_size) if is_gaussian else _uniform(win_size)
    count = len(window) ** 2
    scale = (
        count / (count - 1) if _options.flag("use_sample_covariance", use_sample_covariance) else 1
    )
    pair = _Pair(a, b, None, channel_axis, data_range)
    return scores(pair.first, _core.metrics.ssim(*pair.operands, window, scale, pair.span))


def color_difference(
    a: ImageLike,
    b: ImageLike,
    *,
    formula: Formula = "ciede2000",
    mask: ImageLike | None = None,
    channel_axis: int | None = None,
) -> Scores:
    """Return the mean CIE colour difference between the pixels of two aligned sRGB images.

    For images that show different tissue, see `color_constancy`.

    Parameters
    ----------
    a, b
        Images or batches of one size, in any dtypes and layouts; alpha is ignored.
    formula
        ``"ciede2000"`` [1]_, or ``"cie76"``: the Euclidean distance in CIELAB (D65).
    mask, channel_axis
        As for `psnr`.

    Returns
    -------
    float or numpy.ndarray
        One value for each image of a batch.

    References
    ----------
    .. [1] Sharma, Wu and Dalal, "The CIEDE2000 color-difference formula", Color Research and
       Application 30(1), 2005.

    Examples
    --------
    >>> round(color_difference(np.zeros((2, 2, 3)), np.ones((2, 2, 3)), formula="cie76"))
    100
    """
    _options.choice("formula", formula, FORMULAS)
    first, second, to_lab = Images(a, channel_axis), Images(b, channel_axis), _core.metrics.to_lab()
    _check_sizes(first, second)
    masks = first.masks(mask)
    operands = _operands(first, second, to_lab, masks)
    return scores(first, _core.metrics.mean_difference(*operands, masks, formula))


def scores(images: Images, values: Sequence[float]) -> Scores:
    """Return one value for each of `images`: an array for a batch, else a float."""
    return np.array(values, float) if images.is_batch else values[0]


class _Pair:
    """Two images or maps, with the span of their values in fractions of full scale."""

    def __init__(
        self,
        a: ImageLike,
        b: ImageLike,
        mask: ImageLike | None,
        channel_axis: int | None,
        data_range: float | None,
    ) -> None:
        are_maps = getattr(a, "ndim", None) == getattr(b, "ndim", None) == 2
        self.channels = 1 if are_maps else 3
        self.first, second = (_map(x) if are_maps else Images(x, channel_axis) for x in (a, b))
        _check_sizes(self.first, second)
        self.masks = self.first.masks(mask)
        self.span, read = 1.0, _core.metrics.intensities()
        if data_range is not None:
            if _full_scale(self.first) != _full_scale(second):
                raise StainTypeError(
                    f"one data_range cannot fit both {self.first.pixels.dtype} and "
                    f"{second.pixels.dtype}; leave it out, or convert one image"
                )
            span = _options.number("data_range", data_range, 1e-6, 1e12)
            self.span, read = span / _full_scale(second), _core.metrics.unbounded()
        self.operands: tuple[Operand, Operand] = (self.first.pixels, read), (second.pixels, read)
        if data_range is None and not are_maps:
            self.operands = _operands(self.first, second, read, self.masks)


def _operands(
    first: Images, second: Images, read: _core.Pipeline, masks: NDArray[np.bool_] | None
) -> tuple[Operand, Operand]:
    """Return both sides, each read at its depth. Where they differ, one may only be dark."""
    deepest = max(first.common_depth(masks) or 0, second.common_depth(masks) or 0) or None

    def operand(images: Images) -> Operand:
        if images.pixels.itemsize != 2:
            return images.pixels, read
        return images.pixels, read.at_bits(images.common_depth(masks, deepest))

    return operand(first), operand(second)


def _map(values: ImageLike) -> Images:
    """Return a ``(height, width)`` array as an image of one channel."""
    array = containers.to_array(values, containers.kind_of(values))
    images = Images(np.broadcast_to(array[..., None], (*array.shape, 3)), -1)
    images.pixels = images.pixels[..., :1]
    return images


def _check_sizes(first: Images, second: Images) -> None:
    sizes = first.pixels.shape[:-1], second.pixels.shape[:-1]
    if sizes[0] != sizes[1]:
        raise ImageError(f"the images must be of one size, not {sizes[0]} and {sizes[1]}")


def _full_scale(images: Images) -> int:
    dtype = images.pixels.dtype
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def _uniform(win_size: int | None) -> list[float]:
    side = 7 if win_size is None else _options.integer("win_size", win_size, 3, _WIDEST_WINDOW)
    if side % 2 == 0:
        raise OptionError(f"win_size must be odd, not {side}")
    return [1 / side] * side


def _gaussian(sigma: float, win_size: int | None) -> list[float]:
    sigma = _options.number("sigma", sigma, 0.2, _WIDEST_WINDOW // 2 / _TRUNCATE)
    radius = int(_TRUNCATE * sigma + 0.5)
    weights = [math.exp(-0.5 * (x / sigma) ** 2) for x in range(-radius, radius + 1)]
    if win_size not in (None, len(weights)):
        raise OptionError(
            f"a Gaussian window with sigma={sigma:g} is {len(weights)} pixels wide, not "
            f"{win_size}; leave win_size out"
        )
    total = sum(weights)
    return [weight / total for weight in weights]
