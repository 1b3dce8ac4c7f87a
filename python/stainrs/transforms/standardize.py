"""A transform that ends in what a network takes."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..errors import OptionError, StainTypeError
from ..images import containers
from ..images.inputs import TO_CHANNELS_LAST, Bits, ImageLike, Images, Pipelines, checked_output
from ..pipelines import Pipeline
from .base import Transform
from .randomness import Draw

__all__ = ["Standardize"]

_UNCHANGED = Pipeline.identity()


class Standardize(Transform):
    """A normalizer or augmenter, then ``(x - mean) / std`` of intensities in 0..1, in one pass.

    It replaces torchvision's ``ToImage``, ``ToDtype`` and ``Normalize``. The result is float32
    with three channels first: a tensor for a tensor, and otherwise a NumPy array. Alpha is
    dropped. uint8 images are rounded in between, as the separate steps would round them.

    Parameters
    ----------
    transform
        What changes the colours first, or None. It gets the call's `source` and `draw`.
    mean, std
        One number, or one for each of red, green and blue, on the scale of 0..1.

    Examples
    --------
    >>> import stainrs as sr
    >>> image = sr.datasets.synthetic_tissue((64, 48)).image
    >>> batch = sr.Standardize(sr.HEDJitter(), mean=0.5, std=0.25)(image)
    >>> batch.shape, batch.dtype
    ((3, 64, 48), dtype('float32'))
    """

    def __init__(self, transform: Transform | None, *, mean: ArrayLike, std: ArrayLike) -> None:
        if not isinstance(transform, Transform | None) or isinstance(transform, Standardize):
            raise StainTypeError(
                "the transform must be a normalizer, an augmenter or None, not "
                f"{type(transform).__name__}; put other transforms before this one"
            )
        self._transform = transform
        self._mean, self._std = _per_channel("mean", mean, 0), _per_channel("std", std, 1e-6)
        scaling = _affine(1 / np.array(self._std), -np.divide(self._mean, self._std))
        rounding = {"kind": "round", "steps": 255, "shift": 0.5, "step": 1 / 255}
        self._of_bytes = Pipeline([rounding, scaling], output="unbounded", precision="byte")
        self._of_fractions = Pipeline([scaling], output="unbounded")

    @property
    def transform(self) -> Transform | None:
        """What changes the colours first."""
        return self._transform

    def color_maps(
        self, images: Images, *, source: Any = None, draw: Draw | None = None
    ) -> Pipelines:
        """Return the transform's colour maps, each followed by the scaling."""
        if self._transform is None:
            maps = images.at_depth(_UNCHANGED)
        else:
            maps = self._transform.color_maps(images, source=source, draw=draw)
        size = images.pixels.itemsize
        scaling = self._of_bytes if size == 1 else self._of_fractions
        if size != 2 and isinstance(maps, Pipeline):
            return maps.then(scaling)
        each = [maps] * len(images) if isinstance(maps, Pipeline) else maps
        if size == 2:
            each = [
                own.then(_to_whole_range(bits))
                for own, bits in zip(each, images.depths(), strict=True)
            ]
        return [own.then(scaling) for own in each]

    def render(self, images: Images, maps: Pipelines, out: ImageLike | None) -> Any:
        """Run the colour maps into channels-first floats."""
        pixels, kind = images.pixels, images.form.kind
        shape = (*pixels.shape[:-3], 3, *pixels.shape[-3:-1])
        target = None if out is None else checked_output(out, shape, np.float32)
        if target is not None and np.may_share_memory(pixels, target):
            target[...] = self.render(Images(pixels, -1), maps, None)
            return out
        result = np.empty(shape, np.float32) if target is None else target
        _core.run(maps, pixels, result.transpose(TO_CHANNELS_LAST[len(shape)]))
        if out is not None:
            return out
        return containers.from_array(result, kind) if kind == "tensor" else result

    def __repr__(self) -> str:
        return f"Standardize({self._transform!r}, mean={self._mean}, std={self._std})"


def _affine(gain: Any, offset: Any) -> dict[str, Any]:
    return {"kind": "affine", "matrix": np.diag(gain), "offset": offset}


@cache
def _to_whole_range(bits: Bits) -> Pipeline:
    return Pipeline([_affine([65535 / (2 ** (bits or 16) - 1)] * 3, [0] * 3)])


def _per_channel(name: str, values: ArrayLike, least: float) -> list[float]:
    try:
        numbers: list[float] = np.broadcast_to(np.ravel(np.asarray(values, float)), 3).tolist()
    except TypeError, ValueError:
        raise OptionError(f"{name} must be one number or three, not {values!r}") from None
    if not all(least <= number <= 1 for number in numbers):
        raise OptionError(
            f"{name} must be from {least:g} to 1, as it applies to intensities in 0..1, not "
            f"{numbers}; divide figures for 0..255 by 255"
        )
    return numbers
