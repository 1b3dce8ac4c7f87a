"""The one input layer: any image or batch in, channels-last views for the core, the same back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike, NDArray

from .. import _core, _options
from ..errors import ImageError, OptionError, StainTypeError
from . import containers

#: A NumPy array, a PIL image or a CPU tensor; one image or a batch.
type ImageLike = Any
type Pipelines = _core.Pipeline | Sequence[_core.Pipeline]
#: The bits that uint16 data use; None for the whole range of any dtype.
type Bits = int | None

CORE_DTYPES = frozenset(np.dtype(name) for name in ("uint8", "uint16", "float32", "float64"))
TO_CHANNELS_LAST = {3: (1, 2, 0), 4: (0, 2, 3, 1)}
_END = object()


class Lit(Protocol):
    """What a staining says of the depth of its images."""

    @property
    def white(self) -> Any:
        """The colour of glass, in fractions of the dtype's full scale."""

    @property
    def bits(self) -> Bits:
        """The depth that it was estimated at."""


class Form(NamedTuple):
    """How an image was held, so that others can be made like it."""

    kind: containers.Kind
    dtype: DTypeLike
    channels_first: bool
    #: One for each image.
    depths: Sequence[Bits] = ()

    def make(self, pipelines: Pipelines, values: NDArray[Any], channels: int = 3) -> Any:
        """Run `pipelines` over channels-last `values`, into a new image of this form."""
        result = target = np.empty(_shape(values, channels, self.channels_first), self.dtype)
        if self.channels_first:
            target = result.transpose(TO_CHANNELS_LAST[result.ndim])
        _core.run(_at_depths(pipelines, self.depths) if self.depths else pipelines, values, target)
        return containers.from_array(result, self.kind)


class Images:
    """One image or a batch, checked and viewed as the core needs it. Nothing is copied.

    Attributes
    ----------
    pixels
        ``(height, width, channels)``, with a leading axis for a batch; aligned, and of uint8,
        uint16, float32 or float64.
    """

    __slots__ = (
        "_bits",
        "_channels_first",
        "_depths",
        "_is_plain",
        "_kind",
        "_original",
        "_padded",
        "pixels",
    )

    def __init__(
        self, images: ImageLike, channel_axis: int | None = None, bits: Bits = None
    ) -> None:
        self._bits = None if bits is None else _options.integer("bits", bits, 8, 16)
        self._depths: Sequence[Bits] | None = None
        self._original = array = images
        self._padded: NDArray[np.uint8] | None = None
        kind: containers.Kind | None = "array"
        self._is_plain = type(images) is np.ndarray
        if not self._is_plain:
            kind = containers.kind_of(images)
            if kind == "pil" and images.mode == "RGB":
                self._padded = containers.padded_pixels(images)
                array = self._padded[..., :3]
            else:
                array = containers.image_to_array(images, kind)
        self._kind: containers.Kind = kind or "array"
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
        """How the images were held, and their `depths` if those are decided."""
        if not self._is_plain:
            containers.refuse_gradient(self._original)
        return Form(self._kind, self.pixels.dtype, self._channels_first, self._depths or ())

    def depths(
        self,
        staining: Lit | list[Any] | None = None,
        masks: NDArray[np.bool_] | None = None,
        *,
        strict: bool = False,
    ) -> Sequence[Bits]:
        """Return the bits of each image, which the first call decides.

        `staining` is what they are said to have, or a list with one for each. If an image is too
        dark to tell, `strict` refuses it rather than guess.
        """
        if self._depths is not None:
            return self._depths
        if self._bits is not None:
            self._depths = [self._bits if self.pixels.itemsize == 2 else None] * len(self)
            return self._depths
        each = per_image("source", staining, len(self))
        expected = [(getattr(own, "white", None), getattr(own, "bits", None)) for own in each]
        found = _core.bits.of_images(self.pixels, masks, expected)
        if strict and any(bits and not is_sure for bits, is_sure in found):
            raise ImageError(
                "this uint16 image is too dark to tell how many bits it uses; pass bits=, such as "
                "bits=16, or bits=stainrs.bit_depth(a brighter part of the slide)"
            )
        self._depths = [
            bits if is_sure else bits or own
            for (bits, is_sure), (_, own) in zip(found, expected, strict=True)
        ]
        return self._depths

    def common_depth(self, masks: NDArray[np.bool_] | None = None, expected: Bits = None) -> Bits:
        """Return the one depth of all the images: the greatest that any clearly shows."""
        found = _core.bits.of_images(self.pixels, masks, [(None, expected)] * len(self))
        return max(found, key=lambda depth: (depth[1], depth[0] or 0), default=(None,))[0]

    def at_depth(
        self,
        pipelines: Pipelines,
        staining: Lit | list[Any] | None = None,
        masks: NDArray[np.bool_] | None = None,
        *,
        strict: bool = False,
    ) -> Pipelines:
        """Return `pipelines`, which are for data that use their whole range, for these `depths`."""
        if self.pixels.itemsize != 2 and not (
            any(getattr(own, "bits", None) for own in staining)
            if isinstance(staining, list)
            else getattr(staining, "bits", None)
        ):
            return pipelines
        return _at_depths(pipelines, self.depths(staining, masks, strict=strict))

    def for_estimate(self) -> Images:
        """Return these images such that an estimate cannot doubt the bits that were given."""
        if self._bits is None or self.pixels.itemsize != 2:
            return self
        values = self.pixels / np.float32(2**self._bits - 1)
        return Images(np.minimum(values, 1, out=values), -1)

    def recolor(self, pipelines: Pipelines, out: ImageLike | None = None) -> Any:
        """Run one pipeline, or one for each image, into the input's type, dtype and layout."""
        pixels = self.pixels
        if not self._is_plain:
            containers.refuse_gradient(self._original)
        if out is not None:
            return self._run_into(pipelines, out, pixels.shape[-1], pixels.dtype)
        if self._padded is not None:
            result = np.empty_like(self._padded)
            _core.run(pipelines, self._padded, result)
            return containers.from_padded(result)
        if self._channels_first:
            result = Form("array", pixels.dtype, True).make(pipelines, pixels, pixels.shape[-1])
        else:
            result = np.empty(pixels.shape, pixels.dtype)
            _core.run(pipelines, pixels, result)
        return result if self._is_plain else containers.like(result, self._original, self._kind)

    def to_floats(self, pipelines: Pipelines, channels: int) -> NDArray[np.float32]:
        """Run `pipelines` into a float32 array of ``(..., height, width, channels)``."""
        if not self._is_plain:
            containers.refuse_gradient(self._original)
        result = np.empty((*self.pixels.shape[:-1], channels), np.float32)
        _core.run(pipelines, self.pixels, result)
        return result

    def unmix(
        self,
        stains: _core.Profile,
        nonnegative: bool = False,
        masks: NDArray[np.bool_] | None = None,
    ) -> NDArray[np.float32]:
        """Solve each pixel for the concentrations of known stains, of any depth."""
        pipeline = _core.Pipeline.unmix(
            stains.at_bits(None) if stains.bits else stains, nonnegative, 0.0
        )
        return self.to_floats(self.at_depth(pipeline, stains, masks, strict=True), stains.n_stains)

    def convert(
        self, pipelines: Pipelines, dtype: DTypeLike, out: ImageLike | None = None
    ) -> NDArray[Any]:
        """Run `pipelines` into an array of `dtype`, with three channels in the input's layout."""
        containers.refuse_gradient(self._original)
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
        is_tensor = containers.kind_of(mask) == "tensor"
        if isinstance(mask, list | tuple) and len(set(map(np.shape, mask))) > 1:
            raise ImageError("the masks of one batch must all have its images' size")
        array = containers.tensor_to_array(mask) if is_tensor else np.asarray(mask)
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
        return array.transpose(TO_CHANNELS_LAST[array.ndim]) if self._channels_first else array


def is_image(value: object) -> bool:
    """Tell whether `value` is one image or batch, as opposed to a collection of them."""
    return containers.kind_of(value) is not None and not containers.is_column(value)


def each_input(
    images: ImageLike | Iterable[ImageLike],
    mask: ImageLike | Iterable[ImageLike] | None = None,
    channel_axis: int | None = None,
) -> Iterator[tuple[Images, NDArray[np.bool_] | None]]:
    """Yield an image, a batch or each item of an iterable, with its masks, lazily."""
    if isinstance(images, Images):
        yield images, images.masks(mask)
        return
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


def with_outputs(images: Sequence[ImageLike], out: Any) -> list[tuple[ImageLike, Any]]:
    """Pair each image of a list with its `out`; an image that another's would spoil is copied."""
    if not isinstance(out, list | tuple | None):
        raise StainTypeError("for a list of images, out must be a list with one array for each")
    outputs = per_image("out", out, len(images))
    if not out:
        return list(zip(images, outputs, strict=True))
    (starts, ends), (out_starts, out_ends) = (
        np.array([_bounds(array) for array in arrays]).T for arrays in (images, outputs)
    )
    used = out_starts[out_starts < out_ends]
    if len(np.unique(used)) < len(used):
        raise ImageError("two images have the same out, so one result would be lost")
    overlaps = np.sort(out_starts).searchsorted(ends) - np.sort(out_ends).searchsorted(
        starts, "right"
    )
    overlaps -= (out_starts < ends) & (starts < out_ends)
    safe = (
        containers.copy(image) if count > 0 else image
        for image, count in zip(images, overlaps, strict=True)
    )
    return list(zip(safe, outputs, strict=True))


def _bounds(value: object) -> tuple[int, int]:
    """Return the span of memory that an array or tensor lies in; nothing for anything else."""
    kind = containers.kind_of(value)
    return byte_bounds(containers.to_array(value, kind)) if kind in ("array", "tensor") else (0, 0)


def checked_output(out: ImageLike, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return the memory of the user's `out`, if results of this shape and dtype can go there."""
    is_tensor = containers.kind_of(out) == "tensor"
    if not (is_tensor or isinstance(out, np.ndarray)):
        raise StainTypeError(f"out must be a NumPy array or a tensor, not {type(out).__name__}")
    containers.refuse_gradient(out)
    array = containers.tensor_to_array(out) if is_tensor else np.asarray(out)
    if array.dtype != dtype or (is_tensor and out.element_size() != array.itemsize):
        raise StainTypeError(f"out must be of dtype {np.dtype(dtype)}, not {out.dtype}")
    if array.shape != shape:
        raise ImageError(f"out must have shape {shape}, not {array.shape}")
    flags = array.flags
    if not (flags.writeable and flags.aligned) or (not flags.forc and _overlaps_itself(array)):
        raise ImageError("out must be writeable and aligned, and not a broadcast or sliding view")
    return array


def _at_depths(pipelines: Pipelines, depths: Sequence[Bits]) -> Pipelines:
    if isinstance(pipelines, _core.Pipeline) and len(set(depths)) == 1:
        return pipelines.at_bits(depths[0])
    each = per_image("the colour maps", pipelines, len(depths))
    return [own.at_bits(bits) for own, bits in zip(each, depths, strict=True)]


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
