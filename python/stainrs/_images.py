"""The one input layer: any image or batch in, channels-last views for the core, the same back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _containers, _core
from .errors import ImageError, OptionError, StainTypeError

#: A NumPy array, a PIL image or a CPU tensor; one image or a batch.
type ImageLike = Any
#: The same, where the result is of the type that went in.
ImageT = TypeVar("ImageT")
type Pipelines = _core.Pipeline | Sequence[_core.Pipeline]

CORE_DTYPES = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))
_TO_CHANNELS_LAST = {3: (1, 2, 0), 4: (0, 2, 3, 1)}
_END = object()


class Form(NamedTuple):
    """How an image was held, so that others can be made like it."""

    kind: _containers.Kind
    dtype: DTypeLike
    channels_first: bool

    def make(self, pipelines: Pipelines, values: NDArray[Any], channels: int = 3) -> Any:
        """Run `pipelines` over channels-last `values`, into a new image of this form."""
        result = target = np.empty(_shape(values, channels, self.channels_first), self.dtype)
        if self.channels_first:
            target = result.transpose(_TO_CHANNELS_LAST[result.ndim])
        _core.run(pipelines, values, target)
        return _containers.from_array(result, self.kind)


class Images:
    """One image or a batch, checked and viewed as the core needs it. Nothing is copied.

    Attributes
    ----------
    pixels
        ``(height, width, channels)``, with a leading axis for a batch; aligned, and of uint8,
        uint16, float32 or float64.
    """

    __slots__ = ("_channels_first", "_is_plain", "_kind", "_original", "pixels")

    def __init__(self, images: ImageLike, channel_axis: int | None = None) -> None:
        self._original = array = images
        kind: _containers.Kind | None = "array"
        self._is_plain = type(images) is np.ndarray
        if not self._is_plain:
            kind = _containers.kind_of(images)
            array = _containers.to_array(images, kind)
        self._kind: _containers.Kind = kind or "array"
        if array.dtype.char != "B":
            array = _in_core_dtype(array)
            self._is_plain = array is images
        if channel_axis is None and kind != "tensor" and array.ndim == 3 == array.shape[2]:
            self._channels_first = False
        else:
            self._channels_first = _is_channels_first(array.shape, self._kind, channel_axis)
        self.pixels: NDArray[Any] = self._channels_last(array)

    def __len__(self) -> int:
        return len(self.pixels) if self.pixels.ndim == 4 else 1

    @property
    def is_batch(self) -> bool:
        """Whether there is a batch axis."""
        return self.pixels.ndim == 4

    @property
    def batch(self) -> NDArray[Any]:
        """`pixels`, with a batch axis in any case."""
        return self.pixels if self.is_batch else self.pixels[None]

    @property
    def form(self) -> Form:
        """How the images were held."""
        return Form(self._kind, self.pixels.dtype, self._channels_first)

    def recolor(self, pipelines: Pipelines, out: ImageLike | None = None) -> Any:
        """Run one pipeline, or one for each image, into the input's type, dtype and layout."""
        pixels = self.pixels
        if out is not None:
            return self._run_into(pipelines, out, pixels.shape[-1], pixels.dtype)
        if self._channels_first:
            result = Form("array", pixels.dtype, True).make(pipelines, pixels, pixels.shape[-1])
        else:
            result = np.empty(pixels.shape, pixels.dtype)
            _core.run(pipelines, pixels, result)
        return result if self._is_plain else _containers.like(result, self._original, self._kind)

    def measure(self, pipelines: Pipelines, channels: int) -> NDArray[np.float32]:
        """Run `pipelines` into a float32 array of ``(..., height, width, channels)``."""
        result = np.empty((*self.pixels.shape[:-1], channels), np.float32)
        _core.run(pipelines, self.pixels, result)
        return result

    def unmix(self, stains: _core.Profile, nonnegative: bool = False) -> NDArray[np.float32]:
        """Solve each pixel for the concentrations of known stains."""
        return self.measure(_core.Pipeline.unmix(stains, nonnegative, 0.0), stains.n_stains)

    def convert(
        self, pipelines: Pipelines, dtype: DTypeLike, out: ImageLike | None = None
    ) -> NDArray[Any]:
        """Run `pipelines` into an array of `dtype`, with three channels in the input's layout."""
        result: NDArray[Any] = (
            Form("array", dtype, self._channels_first).make(pipelines, self.pixels)
            if out is None
            else self._run_into(pipelines, out, 3, dtype)
        )
        return result

    def masks(self, mask: ImageLike | None) -> NDArray[np.bool_] | None:
        """Return `mask` as ``(images, height, width)``; one mask may serve a whole batch."""
        if mask is None:
            return None
        is_tensor = _containers.kind_of(mask) == "tensor"
        if isinstance(mask, list | tuple) and len(set(map(np.shape, mask))) > 1:
            raise ImageError("the masks of one batch must all have its images' size")
        array = _containers.tensor_to_array(mask) if is_tensor else np.asarray(mask)
        if array.dtype.kind not in "biuf":
            raise StainTypeError(f"a mask holds booleans, not {array.dtype}")
        size = self.pixels.shape[-3:-1]
        if array.shape not in (size, (len(self), *size)):
            raise ImageError(
                f"the mask has shape {array.shape}, but must have one value for each pixel: "
                f"{self.pixels.shape[:-1]}"
            )
        # A comparison also cleans booleans stored as 255, as Pillow's are.
        usable = (array.view(np.uint8) if array.dtype == bool else array) != 0
        return np.broadcast_to(usable, (len(self), *size))

    def _run_into(
        self, pipelines: Pipelines, out: ImageLike, channels: int, dtype: DTypeLike
    ) -> Any:
        shape = _shape(self.pixels, channels, self._channels_first)
        target = self._channels_last(checked_output(out, shape, dtype))
        if np.may_share_memory(self.pixels, target):
            # Written only once all is well, so that a refusal midway cannot spoil the input.
            target[...] = Form("array", dtype, False).make(pipelines, self.pixels, channels)
        else:
            _core.run(pipelines, self.pixels, target)
        return out

    def _channels_last(self, array: NDArray[Any]) -> NDArray[Any]:
        return array.transpose(_TO_CHANNELS_LAST[array.ndim]) if self._channels_first else array


def is_image(value: object) -> bool:
    """Tell whether `value` is one image or batch, as opposed to a collection of them."""
    return _containers.kind_of(value) is not None


def each_input(
    images: ImageLike | Iterable[ImageLike],
    mask: ImageLike | Iterable[ImageLike] | None = None,
    channel_axis: int | None = None,
) -> Iterator[tuple[Images, NDArray[np.bool_] | None]]:
    """Yield an image, a batch or each item of an iterable, with its masks, lazily."""
    if is_image(images) or isinstance(images, str | Mapping) or not _is_iterable(images):
        batch = Images(images, channel_axis)
        yield batch, batch.masks(mask)
        return
    is_shared = np.asarray(mask).ndim == 2 if is_image(mask) else not _is_iterable(mask)
    masks = repeat(mask) if mask is None or is_shared else iter(mask)
    for image in images:
        if (own := next(masks, _END)) is _END:
            raise ImageError("there are fewer masks than images")
        batch = Images(image, channel_axis)
        yield batch, batch.masks(own)
    if not is_shared and next(masks, _END) is not _END:
        raise ImageError("there are more masks than images")


def per_image(name: str, value: Any, count: int) -> Sequence[Any]:
    """Return a list or tuple that has one item for each image, or repeat anything else."""
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise ImageError(f"{name} has {len(value)} items, but there are {count} images")
    return value


def outputs_of_list(out: Any, count: int) -> Sequence[Any]:
    """Return the `out` of each image of a list."""
    if not isinstance(out, list | tuple | None):
        raise StainTypeError("for a list of images, out must be a list with one array for each")
    return per_image("out", out, count)


def checked_output(out: ImageLike, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return the memory of the user's `out`, if results of this shape and dtype can go there."""
    is_tensor = _containers.kind_of(out) == "tensor"
    if not (is_tensor or isinstance(out, np.ndarray)):
        raise StainTypeError(f"out must be a NumPy array or a tensor, not {type(out).__name__}")
    array = _containers.tensor_to_array(out) if is_tensor else np.asarray(out)
    if array.dtype != dtype or (is_tensor and out.element_size() != array.itemsize):
        raise StainTypeError(f"out must be of dtype {np.dtype(dtype)}, not {out.dtype}")
    if array.shape != shape:
        raise ImageError(f"out must have shape {shape}, not {array.shape}")
    flags = array.flags
    if not (flags.writeable and flags.aligned) or (not flags.forc and _overlaps_itself(array)):
        raise ImageError("out must be writeable and aligned, and not a broadcast or sliding view")
    return array


def _overlaps_itself(array: NDArray[Any]) -> bool:
    reach = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < reach:
            return True
        reach += stride * (length - 1)
    return False


def _shape(pixels: NDArray[Any], channels: int, channels_first: bool) -> tuple[int, ...]:
    *batch, height, width, _ = pixels.shape
    return (*batch, *((channels, height, width) if channels_first else (height, width, channels)))


def _is_iterable(value: object) -> bool:
    # Datasets iterate through __getitem__ alone.
    return isinstance(value, Iterable) or hasattr(value, "__getitem__")


def _in_core_dtype(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype in CORE_DTYPES and array.flags.aligned:
        return array
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "f" and dtype not in CORE_DTYPES:
        return array.astype(np.float32)
    if dtype not in CORE_DTYPES:
        raise StainTypeError(
            f"an image is uint8, uint16 or float in 0..1, not {array.dtype}; "
            "if its values are 0..255, convert it to uint8"
        )
    return array.astype(dtype)


def _is_channels_first(shape: tuple[int, ...], kind: str, channel_axis: int | None) -> bool:
    ndim = len(shape)
    if ndim not in (3, 4):
        cause = "has one channel, and stains need colour" if ndim == 2 else f"has {ndim} axes"
        raise ImageError(
            f"an array of shape {shape} {cause}; pass (height, width, 3) or (3, height, width), "
            "with or without a batch axis"
        )
    fits_first, fits_last = shape[-3] in (3, 4), shape[-1] in (3, 4)
    if channel_axis in (-1, ndim - 1) or kind == "pil":
        fits_first = False
    elif channel_axis in (-3, ndim - 3):
        fits_last = False
    elif channel_axis is not None:
        raise OptionError(
            f"channel_axis must be {ndim - 3} or -1 for shape {shape}, not {channel_axis!r}"
        )
    if not (fits_first or fits_last):
        where = "first or last" if channel_axis is None else f"on axis {channel_axis}"
        raise ImageError(
            f"an image needs 3 (RGB) or 4 (RGBA) channels {where}, but its shape is {shape}"
        )
    # Where both fit, follow the container's own custom.
    return fits_first and (not fits_last or kind == "tensor")
