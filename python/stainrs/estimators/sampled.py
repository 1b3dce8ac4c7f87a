"""The estimators that work on a sample of tissue pixels."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from .. import _core, _options
from .._images import Images
from ..errors import OptionError, StainTypeError
from ..profile import StainProfile
from .base import Estimator
from .pooling import Masks, Summary


class PixelSample:
    """Up to 16,384 tissue pixels, drawn evenly from any number of images, and their glass."""

    __slots__ = ("_native",)

    def __init__(self, native: _core.estimate.Summary) -> None:
        self._native = native

    def merge(self, other: PixelSample) -> PixelSample:
        """Return the sample of both sets of images; order and grouping make no difference."""
        return PixelSample(self._native.merge(_checked(other)._native))

    @classmethod
    def _from_parts(cls, *parts: Any) -> PixelSample:
        return cls(_core.estimate.Summary(*parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_parts, self._native.parts()

    def __repr__(self) -> str:
        return f"PixelSample(area={self._native.area})"


class SampledEstimator(Estimator):
    """An estimator whose summary is a `PixelSample`."""

    def from_summary(self, summary: Summary) -> StainProfile:
        """Return the profile of the images that `summarize` saw."""
        return self._profile(*_checked(summary)._native.fit(self._native_options, self._method()))

    @abstractmethod
    def _method(self) -> _core.estimate.Method: ...

    def _summarize(self, images: Images, masks: Masks, index: int) -> PixelSample:
        native = _core.estimate.Summary.of(images.pixels, masks, self._native_options, index)
        return PixelSample(native)

    def _estimate_each(self, images: Images, masks: Masks) -> list[StainProfile]:
        fits = _core.estimate.fit_each(images.pixels, masks, self._native_options, self._method())
        return [self._profile(*fit) for fit in fits]


@dataclass(frozen=True, kw_only=True)
class Vahadane(SampledEstimator):
    """Stain vectors by sparse non-negative matrix factorization, run to convergence.

    It minimises the mean over tissue of ``|od - c W|^2 / 2 + sparsity * sum(c)``, for ``c >= 0``
    and ``W >= 0`` with unit rows. The penalty draws the vectors towards the commonest colours, so
    they lie closer together than the pure dyes. It has no model of noise.

    Parameters
    ----------
    sparsity
        The penalty's weight, in natural-log units of density. More gives closer vectors.
    reference, n_stains, white
        See `Estimator`.

    References
    ----------
    Vahadane et al., "Structure-preserving color normalization and sparse stain separation for
    histological images", IEEE Transactions on Medical Imaging 35(8), 2016.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue(profile=sr.preset("hdab"))
    >>> profile = sr.Vahadane().estimate(image)
    >>> profile.names, profile.status
    (('hematoxylin', 'dab'), 'ok')
    """

    name = "vahadane"

    sparsity: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("sparsity", _options.number("sparsity", self.sparsity, 0, 10))

    def _method(self) -> _core.estimate.Method:
        return _core.estimate.Method.vahadane(self.sparsity)


@dataclass(frozen=True, kw_only=True)
class Macenko(SampledEstimator):
    """Two stain vectors as the extreme hues of the tissue, in the plane of its singular vectors.

    The extremes follow noise and any third colour, such as blood, so the vectors lie further apart
    than the pure dyes and vary more between tiles than `Vahadane`'s.

    Parameters
    ----------
    percentile
        The extremes are this percentile of the angle in the plane, and 100 minus it.
    reference, white
        See `Estimator`.

    References
    ----------
    Macenko et al., "A method for normalizing histology slides for quantitative analysis", IEEE
    International Symposium on Biomedical Imaging, 2009.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue()
    >>> sr.Macenko().estimate(image).names
    ('hematoxylin', 'eosin')
    """

    name = "macenko"

    percentile: float = 99

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("percentile", _options.number("percentile", self.percentile, 75, 100))
        if self.n_stains != 2:
            raise OptionError(
                f"Macenko's method finds two stains, not {self.n_stains}; use Vahadane instead"
            )

    def _method(self) -> _core.estimate.Method:
        return _core.estimate.Method.macenko(self.percentile)


def _checked(summary: object) -> PixelSample:
    if not isinstance(summary, PixelSample):
        raise StainTypeError(
            f"expected what Macenko or Vahadane's summarize returns, not {type(summary).__name__}"
        )
    return summary
