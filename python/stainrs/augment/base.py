"""The protocol that all augmenters follow."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from .. import _core, _options
from .._images import ImageLike, Images, outputs_of_list, per_image
from ..errors import OptionError, StainKeyError, StainTypeError
from ._randomness import Draw, Randomness, draws_of_batch

Params = TypeVar("Params", bound=tuple[Any, ...])
#: Gives the next number from U(0, 1).
type Uniform = Callable[[], float]

UNCHANGED = _core.Pipeline.identity()


class Augmenter[Params: tuple[Any, ...]](ABC):
    """A random change of staining: a plain, picklable callable for data loaders.

    Workers, epochs and ranks never repeat each other's draws. With a `seed`, a run reproduces in
    one thread and in a PyTorch loader whose own seed is fixed; with ``draw=`` it does everywhere.

    Parameters
    ----------
    p
        The chance that an image is changed.
    seed
        Makes the draws repeatable.
    """

    _params_type: ClassVar[type]
    #: What `repr` calls it, if not by its class.
    _shown_as = ""
    #: The types of ``source=`` for which the image's staining has to be estimated.
    _estimated_sources: ClassVar[tuple[type, ...]] = ()

    def __init__(self, *, p: float = 1.0, seed: int | None = None) -> None:
        self.p = _options.number("p", p, 0, 1)
        self._randomness = Randomness(seed, type(self).__name__)

    def __call__(
        self,
        images: ImageLike,
        /,
        *others: Any,
        source: Any = None,
        draw: Draw | None = None,
        out: ImageLike | None = None,
        channel_axis: int | None = None,
    ) -> Any:
        """Augment an image, or each image of a batch or list with a draw of its own.

        Parameters
        ----------
        images
            They come back in the same type, dtype and layout.
        *others
            Masks or labels, which pass through, as torchvision's v2 transforms expect. They may
            also come in one tuple with the image.
        source
            The image's known staining, or a list with one for each image. Augmenters that need
            it estimate it otherwise; the others ignore it.
        draw
            Names the draw, for example ``(epoch, index)``, so that the result depends on the seed
            and this alone. For a batch, a list names one for each image, and so do arrays of
            indices, as in ``(epoch, indices)``.
        out
            Where to write the result.
        channel_axis
            Settles a shape that fits both channels first and channels last.
        """
        if not isinstance(images, (list, tuple, dict)):
            batch = Images(images, channel_axis)
            if batch.pixels.ndim == 4 or type(source) is list:
                result = self._apply_each(batch, self._sample_each(len(batch), draw), source, out)
            else:
                result = self._apply_one(batch, self.sample(draw), source, out)
        elif isinstance(images, list):
            params = self._sample_each(len(images), draw)
            result = self.apply(images, params, source=source, out=out, channel_axis=channel_axis)
        elif isinstance(images, tuple) and images:
            first = self(images[0], source=source, draw=draw, out=out, channel_axis=channel_axis)
            result = (first, *images[1:])
        else:
            raise StainTypeError('pass an image; for dict samples, use augmenter.on("image")')
        return (result, *others) if others else result

    def sample(self, draw: Draw | None = None) -> Params | None:
        """Draw the parameters of one change, for `apply`; None is the draw that changes nothing."""
        stream = self._randomness.stream() if draw is None else self._randomness.named(draw)
        return self._sample(stream.random) if stream.random() < self.p else None

    def apply(
        self,
        images: ImageLike,
        params: Params | list[Params | None] | None,
        *,
        source: Any = None,
        out: ImageLike | None = None,
        channel_axis: int | None = None,
    ) -> Any:
        """Replay one draw of `sample` on all `images`, or a list of draws on one image each."""
        batch = None if isinstance(images, list) else Images(images, channel_axis)
        count = len(images if batch is None else batch)
        each = per_image("params", params, count) if isinstance(params, list) else [params] * count
        if not all(own is None or isinstance(own, self._params_type) for own in each):
            raise StainTypeError(f"params must come from this augmenter's sample(), not {params!r}")
        if not _is_finite(params):
            raise OptionError(f"params must be finite, not {params!r}")
        if batch is not None:
            return self._apply_each(batch, each, source, out)
        jobs = zip(images, each, _sources(source, count), outputs_of_list(out, count), strict=True)
        return [
            self.apply(image, own, source=known, out=target, channel_axis=channel_axis)
            for image, own, known, target in jobs
        ]

    def on(
        self, key: Hashable, *, source: Hashable | None = None, draw: Hashable | None = None
    ) -> KeyedAugmenter:
        """Return a transform of dict samples, as in MONAI, that augments ``sample[key]``.

        `source` and `draw` name the entries that hold those arguments.
        """
        if isinstance(key, list):
            raise StainTypeError("on() takes one key; for several, make a transform for each")
        return KeyedAugmenter(self, key, source, draw)

    @abstractmethod
    def _sample(self, uniform: Uniform) -> Params:
        """Draw the parameters of one change."""

    @abstractmethod
    def _pipeline(self, params: Params, source: Any) -> _core.Pipeline:
        """Build the pass for one draw; `source` is never None if it is needed."""

    def _estimate_each(self, images: Images) -> Sequence[Any]:
        """Estimate the source of each image, for augmenters that need one."""
        return [None] * len(images)

    def _settings(self) -> dict[str, object]:
        return {"p": self.p, "seed": self._randomness.seed}

    def _sample_each(self, count: int, draw: Draw | None) -> list[Params | None]:
        return [self.sample(own) for own in draws_of_batch(draw, count)]

    def _apply_one(self, image: Images, params: Params | None, source: Any, out: Any) -> Any:
        if params is None:
            return image.recolor(UNCHANGED, out)
        if isinstance(source, self._estimated_sources):
            (source,) = self._estimate_each(image)
        return image.recolor(self._pipeline(params, source), out)

    def _apply_each(
        self, images: Images, each: Sequence[Params | None], source: Any, out: Any
    ) -> Any:
        sources = _sources(source, len(images))
        is_unknown = [isinstance(own, self._estimated_sources) for own in sources]
        if any(is_unknown) and any(each):
            options = zip(is_unknown, sources, self._estimate_each(images), strict=True)
            sources = [estimated if unknown else own for unknown, own, estimated in options]
        pipelines = [
            UNCHANGED if params is None else self._pipeline(params, own)
            for params, own in zip(each, sources, strict=True)
        ]
        return images.recolor(pipelines, out)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._settings().items())
        return f"{self._shown_as or type(self).__name__}({settings})"


class KeyedAugmenter:
    """An augmenter for one entry of dict samples; see `Augmenter.on`."""

    def __init__(
        self,
        augmenter: Augmenter[Any],
        key: Hashable,
        source: Hashable | None,
        draw: Hashable | None,
    ) -> None:
        self.augmenter, self.key, self.source, self.draw = augmenter, key, source, draw

    def __call__(self, sample: Mapping[Any, Any]) -> dict[Any, Any]:
        """Return a copy of `sample` whose image is augmented."""
        if not isinstance(sample, Mapping):
            raise StainTypeError(f"the sample must be a dict, not {type(sample).__name__}")
        for key in (self.key, self.source, self.draw):
            if key is not None and key not in sample:
                raise StainKeyError(f"the sample has no entry {key!r}, only {list(sample)}")
        source, draw = (None if key is None else sample[key] for key in (self.source, self.draw))
        return {**sample, self.key: self.augmenter(sample[self.key], source=source, draw=draw)}

    def __repr__(self) -> str:
        return f"{self.augmenter!r}.on({self.key!r}, source={self.source!r}, draw={self.draw!r})"


def around(centre: float, reach: float, uniform: Uniform) -> tuple[float, float, float]:
    """Draw three numbers from U(centre - reach, centre + reach)."""
    low, width = centre - reach, 2 * reach
    return low + width * uniform(), low + width * uniform(), low + width * uniform()


def _is_finite(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_finite, value))
    return value is None or math.isfinite(value)


def _sources(source: Any, count: int) -> Sequence[Any]:
    # A loader collates whole-number keys into a tensor.
    return per_image("source", source.tolist() if hasattr(source, "tolist") else source, count)
