"""What all normalizers share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

from .. import _core, _storage
from ..errors import NotFittedError, NoTissueError, ProfileError, StainTypeError
from ..estimators import as_estimator
from ..estimators import saved as saved_estimator
from ..estimators.base import Estimator
from ..estimators.pooling import Inputs, Masks, Pooling, Summary
from ..images.inputs import ImageLike, Images, Lit, Pipelines, each_input, per_image, with_outputs
from ..profile import StainProfile
from ..transforms.base import Transform
from ..transforms.randomness import Draw


class Estimated(Lit, Protocol):
    """What a normalizer knows of a source or a target."""

    @property
    def status(self) -> str:
        """``"blank"`` if there was no tissue."""

    @property
    def method(self) -> str | None:
        """What estimated it, if anything did."""

    @property
    def diagnostics(self) -> Mapping[str, float]:
        """What that saw."""

    def to_fields(self) -> _storage.Fields:
        """Return what a file holds of it."""

    @classmethod
    def from_fields(cls, fields: _storage.Fields) -> Any:
        """Return what `to_fields` described."""


class BaseNormalizer[Source: Estimated](Pooling[Source], Transform):
    """Gives images the colours of a target: `fit` once, then `transform` or call it.

    A fitted normalizer pickles, saves to a small file, and can be shared between threads. As a
    `Transform` it goes wherever an augmenter does.

    A subclass implements `color_map`, from the source's and the target's `StainProfile`. To compare
    something else it also sets `source_type` and overrides `from_summary`.

    Parameters
    ----------
    estimator
        What estimates the stainings, or its name.
    """

    #: What `estimate` returns.
    source_type: ClassVar[Any] = StainProfile
    #: Names the format of the files that `save` writes; without one there is only pickle.
    file_kind: ClassVar[str | None] = None

    def __init__(self, estimator: str | Estimator = "default") -> None:
        self.estimator = as_estimator(estimator)
        #: The `method` of the stainings that can be compared.
        self.source_method = self.estimator.name
        self._target: Source | None = None

    @property
    def target(self) -> Source:
        """What `fit` estimated or was given."""
        if self._target is None:
            name = type(self).__name__
            raise NotFittedError(f"this normalizer has no target; use {name}().fit(target)")
        return self._target

    def fit(
        self,
        target: Inputs | Source,
        *,
        mask: Inputs | None = None,
        channel_axis: int | None = None,
    ) -> Self:
        """Set the colours that images are given, and return this normalizer.

        Parameters
        ----------
        target
            An image, a batch or any iterable of them, which are pooled; or what `estimate` returns.
        mask
            True where a pixel may be used; one for all images, or one for each.
        channel_axis
            Settles a shape that fits both channels first and channels last.

        Raises
        ------
        NoTissueError
            If the target is blank.
        """
        if isinstance(target, str):
            raise StainTypeError(
                f"the target is an image or a profile, not the text {target!r}; use "
                "stainrs.files.read_image, StainProfile.load or preset"
            )
        if hasattr(target, "to_fields"):
            self.check_target(target)
            estimated: Any = target
        else:
            estimated = self.estimate(target, mask=mask, channel_axis=channel_axis)
        if estimated.status == "blank":
            found = estimated.diagnostics.get("tissue_pixels", 0)
            raise NoTissueError(
                f"the target is blank: about {found:.0f} of its pixels are tissue, which is too "
                "few; choose a well-stained image, and check the mask and the white point"
            )
        self._target = estimated
        return self

    def transform(
        self,
        images: ImageLike,
        *,
        source: Source | Sequence[Source] | None = None,
        mask: Inputs | None = None,
        out: ImageLike | None = None,
        channel_axis: int | None = None,
        bits: int | None = None,
    ) -> Any:
        """Normalize an image, or each image of a batch or list.

        Parameters
        ----------
        images
            They come back in the same type, dtype and layout.
        source
            Their staining, from `estimate`; or a list with one for each image. Every pixel then
            goes through the same map, so tiles join without seams. Without it each image is
            estimated by itself, and a blank one comes back unchanged.
        mask
            True where a pixel may be used for that estimate. All pixels are normalized.
        out
            Where to write the result; it may be the input.
        channel_axis
            Settles a shape that fits both channels first and channels last.
        bits
            How many bits uint16 images use; by default `bit_depth` finds out.
        """
        if not isinstance(images, (list, tuple)):
            batch = Images(images, channel_axis, bits)
            return batch.recolor(self.color_maps(batch, source=source, mask=mask), out)
        sources = per_image("source", source, len(images))
        masks = [masks for _, masks in each_input(images, mask, channel_axis)]
        return [
            self.transform(
                image, source=own, mask=usable, out=target, channel_axis=channel_axis, bits=bits
            )
            for (image, target), own, usable in zip(
                with_outputs(images, out), sources, masks, strict=True
            )
        ]

    def color_maps(
        self,
        images: Images,
        *,
        source: Any = None,
        draw: Draw | None = None,
        mask: ImageLike | None = None,
    ) -> Pipelines:
        """Return the colour maps that `transform` applies; nothing is drawn."""
        target = self.target
        masks = None if mask is None else images.masks(mask)
        if source is None:
            each = self.estimate_batch(images.for_estimate(), masks)
        elif isinstance(source, (list, tuple)):
            each = [self.checked(own) for own in per_image("source", source, len(images))]
        else:
            return images.at_depth(self.color_map(self.checked(source), target), source, masks)
        return images.at_depth([self.color_map(own, target) for own in each], each, masks)

    @abstractmethod
    def color_map(self, source: Source, target: Source) -> _core.Pipeline:
        """Return the map from one staining to another, for data that use their whole range."""

    def from_summary(self, summary: Summary) -> Source:
        """Return the staining of the images that `summarize` saw."""
        staining: Any = self.estimator.from_summary(summary)
        return self.checked(staining)

    def settings(self) -> dict[str, Any]:
        """Return the options of the map itself, which `repr` shows and `save` writes."""
        return {}

    def check_target(self, target: Any) -> None:
        """Refuse a staining that `fit` cannot aim at."""
        self.checked(target)

    def checked(self, source: Any) -> Source:
        """Return `source` if it is a staining that this normalizer can compare."""
        if not isinstance(source, self.source_type):
            raise StainTypeError(
                f"{type(self).__name__} takes the {self.source_type.__name__} that its "
                f"estimate() returns, not a {type(source).__name__}"
            )
        staining: Source = source
        if staining.method != self.source_method and staining.method is not None:
            raise ProfileError(
                f"this staining was estimated by {staining.method!r}, but the normalizer compares "
                f"those of {self.source_method!r}; take it from the normalizer's estimate()"
            )
        return staining

    def save(self, path: _storage.PathLike) -> None:
        """Write the options and the target's few numbers to a JSON file. It holds no pixels."""
        estimator = saved_estimator.to_fields(self.estimator)
        fields = {**self.settings(), "estimator": estimator, "target": self.target.to_fields()}
        _storage.save(path, self._kind(), fields)

    @classmethod
    def load(cls, path: _storage.PathLike) -> Self:
        """Read a normalizer of this class that `save` wrote; `load_normalizer` reads any."""

        def build(saved: _storage.Fields) -> Any:
            normalizer = cls.unfitted(saved, saved_estimator.from_fields(saved["estimator"]))
            return normalizer.fit(cls.source_type.from_fields(saved["target"]))

        loaded: Self = _storage.load(path, cls._kind(), build)
        return loaded

    @classmethod
    def unfitted(cls, saved: _storage.Fields, estimator: Estimator) -> Self:
        """Rebuild a normalizer for `load`, from its saved `settings` and its estimator."""
        return cls(estimator)

    def arguments(self) -> dict[str, Any]:
        """Return the constructor's arguments for `repr`, without the estimate's defaults."""
        reference, white = self.estimator.reference, self.estimator.white
        given = {"reference": reference, "white": None if white == "auto" else white}
        return self.settings() | {key: value for key, value in given.items() if value is not None}

    @classmethod
    def _kind(cls) -> str:
        if cls.file_kind is None:
            raise StainTypeError(f"{cls.__name__} has no file_kind to be saved under; use pickle")
        return cls.file_kind

    def summarize_batch(self, images: Images, masks: Masks, index: int) -> Summary:
        """Summarize one image or batch, as the estimator does."""
        return self.estimator.summarize_batch(images, masks, index)

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={value!r}" for key, value in self.arguments().items())
        fitted = "" if self._target is None else f".fit({self._target!r})"
        return f"{type(self).__name__}({shown}){fitted}"
