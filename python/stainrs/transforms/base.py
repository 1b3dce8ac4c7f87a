"""The protocol that all normalizers and augmenters follow."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..errors import StainKeyError, StainTypeError
from ..images import containers
from ..images.inputs import ImageLike, Images, Pipelines, per_image, with_outputs
from .randomness import Draw, draws_of_batch

__all__ = ["KeyedTransform", "Transform"]


class Transform(ABC):
    """A change of colours: a plain, picklable callable for data loaders.

    It decides on a colour map for each image in `color_maps`, and applies them in one pass.
    """

    def __call__(
        self,
        images: ImageLike,
        /,
        *others: Any,
        source: Any = None,
        draw: Draw | None = None,
        out: ImageLike | None = None,
        channel_axis: int | None = None,
        bits: int | None = None,
    ) -> Any:
        """Change an image, or each image of a batch or list by itself.

        Parameters
        ----------
        images
            They come back in the same type, dtype and layout.
        *others
            Masks or labels, which pass through, as torchvision's v2 transforms expect. They may
            also come in one tuple with the image. The image is the first input, unless
            torchvision's types say otherwise.
        source
            The image's known staining, or a list with one for each image. Transforms that need
            it estimate it otherwise.
        draw
            Names an augmenter's draw, for example ``(epoch, index)``, so that the result depends
            on the seed and this alone. For a batch, a list names one for each image, and so do
            arrays of indices, as in ``(epoch, indices)``.
        out
            Where to write the result; it may be the input.
        channel_axis
            Settles a shape that fits both channels first and channels last.
        bits
            How many bits uint16 images use; by default `bit_depth` finds out.
        """
        if not (others or isinstance(images, _SEVERAL)):
            batch = Images(images, channel_axis, bits)
            return self.render(batch, self.color_maps(batch, source=source, draw=draw), out)
        options: dict[str, Any] = {"channel_axis": channel_axis, "bits": bits}
        if others or (isinstance(images, tuple) and images):
            inputs = [images, *others] if others else list(images)
            at = containers.position_of_image(inputs)
            inputs[at] = self(inputs[at], source=source, draw=draw, out=out, **options)
            return tuple(inputs)
        if not isinstance(images, list):
            raise StainTypeError('pass an image; for dict samples, use transform.on("image")')
        if any(map(containers.is_annotation, images)):
            return list(self(tuple(images), source=source, draw=draw, out=out, **options))
        count = len(images)
        jobs = zip(
            with_outputs(images, out),
            sources_of_batch(source, count),
            draws_of_batch(draw, count),
            strict=True,
        )
        return [
            self(image, source=known, draw=name, out=target, **options)
            for (image, target), known, name in jobs
        ]

    @abstractmethod
    def color_maps(
        self, images: Images, *, source: Any = None, draw: Draw | None = None
    ) -> Pipelines:
        """Return one colour map for all of `images`, or a list with one for each.

        They are for the images' own depth. Pixels are only sampled, and only for what `source`
        leaves open. Each call makes new draws.
        """

    def render(self, images: Images, maps: Pipelines, out: ImageLike | None) -> Any:
        """Return what a call gives, once the colour maps are decided."""
        return images.recolor(maps, out)

    def on(
        self, key: Hashable, *, source: Hashable | None = None, draw: Hashable | None = None
    ) -> KeyedTransform:
        """Return a transform of dict samples, as in MONAI, that changes ``sample[key]``.

        `source` and `draw` name the entries that hold those arguments.
        """
        if isinstance(key, list):
            raise StainTypeError("on() takes one key; for several, make a transform for each")
        return KeyedTransform(self, key, source, draw)


_SEVERAL = (list, tuple, dict)


class KeyedTransform:
    """A transform of one entry of dict samples; see `Transform.on`."""

    def __init__(
        self, transform: Transform, key: Hashable, source: Hashable | None, draw: Hashable | None
    ) -> None:
        self.transform, self.key, self.source, self.draw = transform, key, source, draw

    def __call__(self, sample: Mapping[Any, Any]) -> dict[Any, Any]:
        """Return a copy of `sample` whose image is changed."""
        if not isinstance(sample, Mapping):
            raise StainTypeError(f"the sample must be a dict, not {type(sample).__name__}")
        for key in (self.key, self.source, self.draw):
            if key is not None and key not in sample:
                raise StainKeyError(f"the sample has no entry {key!r}, only {list(sample)}")
        source, draw = (None if key is None else sample[key] for key in (self.source, self.draw))
        return {**sample, self.key: self.transform(sample[self.key], source=source, draw=draw)}

    def __repr__(self) -> str:
        return f"{self.transform!r}.on({self.key!r}, source={self.source!r}, draw={self.draw!r})"


def sources_of_batch(source: Any, count: int) -> Sequence[Any]:
    """Return the `source` of each image."""
    # A loader collates whole-number keys into a tensor.
    return per_image("source", containers.as_list(source), count)
