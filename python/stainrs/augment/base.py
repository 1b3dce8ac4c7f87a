"""What all augmenters share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from .. import _core, _options
from ..errors import OptionError, StainTypeError
from ..estimators.pooling import Pooling
from ..images.inputs import ImageLike, Images, Pipelines, per_image, with_outputs
from ..transforms.base import Transform, sources_of_batch
from ..transforms.randomness import Draw, Randomness, draws_of_batch

#: Gives the next number from U(0, 1).
type Uniform = Callable[[], float]

UNCHANGED = _core.Pipeline.identity()


class Augmenter[Params](Transform):
    """A random change of staining, as a `Transform`.

    Workers, epochs and ranks never repeat each other's draws. With a `seed`, a run reproduces in
    one thread and in a PyTorch loader whose own seed is fixed; with ``draw=`` it does everywhere.

    A subclass implements `draw_params` and `color_map`, and sets `estimator` if that needs the
    image's staining.

    Parameters
    ----------
    p
        The chance that an image is changed.
    seed
        Makes the draws repeatable.
    """

    #: What `draw_params` returns, so that `apply` can refuse another augmenter's.
    params_type: ClassVar[type] = object
    #: What `repr` calls it, if not by its class.
    shown_as: ClassVar[str] = ""
    #: Estimates an image that comes without a source; None if `color_map` needs none.
    estimator: Pooling[Any] | None = None

    def __init__(self, *, p: float = 1.0, seed: int | None = None) -> None:
        self.p = _options.number("p", p, 0, 1)
        self._randomness = Randomness(seed, type(self).__name__)

    @abstractmethod
    def draw_params(self, uniform: Uniform) -> Params:
        """Draw the numbers of one change, with ``uniform()`` as the only source of chance.

        Return a number or a tuple. Not a list, which `apply` takes for one draw for each image.
        """

    @abstractmethod
    def color_map(self, params: Params, source: Any) -> _core.Pipeline:
        """Return the map of one draw, for data that use their whole range.

        `source` is the caller's, or else what `estimator` found.
        """

    def staining(self, source: Any) -> Any:
        """Return the staining that ``source=`` stands for, or None if it has to be estimated."""
        return source

    def settings(self) -> dict[str, object]:
        """Return the options that `repr` shows."""
        return {"p": self.p, "seed": self._randomness.seed}

    def sample(self, draw: Draw | None = None) -> Params | None:
        """Draw the parameters of one change, for `apply`; None is the draw that changes nothing."""
        stream = self._randomness.stream() if draw is None else self._randomness.named(draw)
        return self.draw_params(stream.random) if stream.random() < self.p else None

    def apply(
        self,
        images: ImageLike,
        params: Params | list[Params | None] | None,
        *,
        source: Any = None,
        out: ImageLike | None = None,
        channel_axis: int | None = None,
        bits: int | None = None,
    ) -> Any:
        """Replay one draw of `sample` on all `images`, or a list of draws on one image each."""
        batch = None if isinstance(images, list) else Images(images, channel_axis, bits)
        count = len(images if batch is None else batch)
        each = per_image("params", params, count) if isinstance(params, list) else [params] * count
        if not all(own is None or isinstance(own, self.params_type) for own in each):
            raise StainTypeError(f"params must come from this augmenter's sample(), not {params!r}")
        if not _is_finite(params):
            raise OptionError(f"params must be finite, not {params!r}")
        if batch is not None:
            return batch.recolor(self._maps_of_each(batch, each, source), out)
        jobs = zip(with_outputs(images, out), each, sources_of_batch(source, count), strict=True)
        return [
            self.apply(image, own, source=known, out=target, channel_axis=channel_axis, bits=bits)
            for (image, target), own, known in jobs
        ]

    def color_maps(
        self, images: Images, *, source: Any = None, draw: Draw | None = None
    ) -> Pipelines:
        """Return the colour map of a new draw for each image."""
        if images.pixels.ndim == 4 or type(source) is list:
            each = [self.sample(own) for own in draws_of_batch(draw, len(images))]
            return self._maps_of_each(images, each, source)
        # One image is the call that loaders make, so it is spared the lists.
        params = self.sample(draw)
        if params is None:
            return self._maps_of_each(images, [None], source)
        staining = self.staining(source)
        if staining is None and self.estimator is not None:
            source = staining = self.estimator.estimate_batch(images.for_estimate(), None)[0]
        return images.at_depth(self.color_map(params, source), staining)

    def _maps_of_each(
        self, images: Images, each: Sequence[Params | None], source: Any
    ) -> Pipelines:
        sources = list(sources_of_batch(source, len(images)))
        stainings = [self.staining(own) for own in sources]
        wanted = [i for i, own in enumerate(stainings) if own is None and each[i] is not None]
        if wanted and self.estimator is not None:
            estimates = self.estimator.estimate_batch(images.for_estimate(), None)
            for index in wanted:
                sources[index] = stainings[index] = estimates[index]
        maps = [
            UNCHANGED if params is None else self.color_map(params, own)
            for params, own in zip(each, sources, strict=True)
        ]
        return images.at_depth(maps, stainings)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings().items())
        return f"{self.shown_as or type(self).__name__}({settings})"


def around(centre: float, reach: float, uniform: Uniform) -> tuple[float, float, float]:
    """Draw three numbers from U(centre - reach, centre + reach)."""
    low, width = centre - reach, 2 * reach
    return low + width * uniform(), low + width * uniform(), low + width * uniform()


def _is_finite(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_finite, value))
    return not isinstance(value, float) or math.isfinite(value)
