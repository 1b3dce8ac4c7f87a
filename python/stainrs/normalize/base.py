"""The protocol that all normalizers follow."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from .. import _core, _storage
from .._images import ImageLike, Images, each_input, outputs_of_list, per_image
from ..errors import NotFittedError, NoTissueError, ProfileError, StainTypeError
from ..estimators import saved as saved_estimator
from ..estimators.base import Estimator
from ..estimators.pooling import Inputs, Masks, Pooling, Summary


class Measured(Protocol):
    """What a normalizer knows of a source or a target."""

    @property
    def status(self) -> str:
        """``"blank"`` if there was no tissue."""

    @property
    def method(self) -> str | None:
        """What measured it, if anything did."""

    @property
    def diagnostics(self) -> Mapping[str, float]:
        """What that saw."""

    def _to_fields(self) -> _storage.Fields: ...

    @classmethod
    def _from_fields(cls, fields: _storage.Fields) -> Any: ...


Source = TypeVar("Source", bound=Measured)
Self = TypeVar("Self", bound="BaseNormalizer[Any]")


class BaseNormalizer(Pooling[Source]):
    """Gives images the colours of a target: `fit` once, then `transform`.

    A fitted normalizer pickles, saves to a small file, and can be shared between threads.
    """

    _file_kind: ClassVar[str]
    _source_type: type[Source]

    def __init__(self, estimator: Estimator, source_method: str) -> None:
        self._estimator, self._source_method = estimator, source_method
        self._target: Source | None = None

    @property
    def target(self) -> Source:
        """What `fit` measured or was given."""
        if self._target is None:
            name = type(self).__name__
            raise NotFittedError(f"this normalizer has no target; use {name}().fit(target)")
        return self._target

    def fit(
        self: Self,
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
        if hasattr(target, "_to_fields"):
            self._check_target(target)
            measured: Any = target
        else:
            measured = self.estimate(target, mask=mask, channel_axis=channel_axis)
        if measured.status == "blank":
            found = measured.diagnostics.get("tissue_pixels", 0)
            raise NoTissueError(
                f"the target is blank: about {found:.0f} of its pixels are tissue, which is too "
                "few; choose a well-stained image, and check the mask and the white point"
            )
        self._target = measured
        return self

    def transform(
        self,
        images: ImageLike,
        *,
        source: Source | Sequence[Source] | None = None,
        mask: Inputs | None = None,
        out: ImageLike | None = None,
        channel_axis: int | None = None,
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
        """
        target = self.target
        if isinstance(images, (list, tuple)):
            return self._transform_list(images, source, mask, out, channel_axis)
        batch = Images(images, channel_axis)
        masks = None if mask is None else batch.masks(mask)
        if source is None:
            each = self._estimate_each(batch, masks)
        elif isinstance(source, (list, tuple)):
            each = [self._checked(own) for own in per_image("source", source, len(batch))]
        else:
            return batch.recolor(self._pipeline(self._checked(source), target), out)
        return batch.recolor([self._pipeline(own, target) for own in each], out)

    def save(self, path: _storage.PathLike) -> None:
        """Write the options and the target's few numbers to a JSON file. It holds no pixels."""
        estimator = saved_estimator.to_fields(self._estimator)
        fields = {**self._settings(), "estimator": estimator, "target": self.target._to_fields()}
        _storage.save(path, self._file_kind, fields)

    @classmethod
    def load(cls: type[Self], path: _storage.PathLike) -> Self:
        """Read a normalizer of this class that `save` wrote; `load_normalizer` reads any."""

        def build(saved: _storage.Fields) -> Self:
            normalizer = cls._unfitted(saved, saved_estimator.from_fields(saved["estimator"]))
            return normalizer.fit(normalizer._source_type._from_fields(saved["target"]))

        return _storage.load(path, cls._file_kind, build)

    def _summarize(self, images: Images, masks: Masks, index: int) -> Summary:
        return self._estimator._summarize(images, masks, index)

    @abstractmethod
    def _pipeline(self, source: Source, target: Source) -> _core.Pipeline: ...

    @classmethod
    @abstractmethod
    def _unfitted(cls: type[Self], saved: _storage.Fields, estimator: Estimator) -> Self:
        """Rebuild a normalizer from its `_settings` and its estimator."""

    def _settings(self) -> dict[str, Any]:
        """Return the options of the map itself."""
        return {}

    def _check_target(self, target: Any) -> None:
        self._checked(target)

    def _checked(self, source: Any) -> Source:
        if not isinstance(source, self._source_type):
            raise StainTypeError(
                f"{type(self).__name__} takes the {self._source_type.__name__} that its "
                f"estimate() returns, not a {type(source).__name__}"
            )
        if source.method != self._source_method and source.method is not None:
            raise ProfileError(
                f"this staining was measured by {source.method!r}, but the normalizer compares "
                f"those of {self._source_method!r}; measure it with the normalizer's estimate()"
            )
        return source

    def _transform_list(
        self, images: Sequence[ImageLike], source: Any, mask: Any, out: Any, axis: int | None
    ) -> list[Any]:
        sources, outputs = (
            per_image("source", source, len(images)),
            outputs_of_list(out, len(images)),
        )
        masks = [masks for _, masks in each_input(images, mask, axis)]
        return [
            self.transform(image, source=own, mask=usable, out=output, channel_axis=axis)
            for image, own, usable, output in zip(images, sources, masks, outputs, strict=True)
        ]

    def _arguments(self) -> dict[str, Any]:
        """Return the constructor's arguments, without the estimate's defaults."""
        reference, white = self._estimator.reference, self._estimator.white
        given = {"reference": reference, "white": None if white == "auto" else white}
        return self._settings() | {key: value for key, value in given.items() if value is not None}

    def __repr__(self) -> str:
        shown = ", ".join(f"{key}={value!r}" for key, value in self._arguments().items())
        fitted = "" if self._target is None else f".fit({self._target!r})"
        return f"{type(self).__name__}({shown}){fitted}"
