"""Normalizers that match statistics of the tissue's colours, without a model of stains."""

from typing import ClassVar, Literal, Self

from .. import _core, _options, _storage
from ..estimators.base import Estimator
from ..estimators.pooling import Masks, Summary
from ..estimators.sampled import DefaultEstimator, Vahadane, as_sample
from ..images.inputs import Images
from ..profile import StainProfile
from .base import BaseNormalizer
from .colors import TissueColors


class StatisticalNormalizer(BaseNormalizer[TissueColors]):
    """Estimates `TissueColors` on the sample of tissue that the estimators draw."""

    source_type = TissueColors
    #: What `TissueColors.method` says of this normalizer's estimates.
    method: ClassVar[str]
    #: The estimator whose sample is used. Outer quantiles need a larger one than means do.
    sampler: ClassVar[type[Estimator]] = Vahadane

    def __init__(
        self,
        *,
        reference: StainProfile | str | None = None,
        white: _options.WhiteLike | Literal["auto"] = "auto",
    ) -> None:
        super().__init__(self.sampler(reference=reference, white=white))
        self.source_method = self.method

    def from_summary(self, summary: Summary) -> TissueColors:
        """Return the colours of the images that `summarize` saw."""
        sample, options = as_sample(summary).native, self.estimator.native_options
        return TissueColors(_core.normalize.Colors.of(sample, options, self.method), self.method)

    def estimate_batch(self, images: Images, masks: Masks) -> list[TissueColors]:
        """Estimate each image of a batch by itself."""
        options = self.estimator.native_options
        each = _core.normalize.Colors.of_each(images.pixels, masks, options, self.method)
        return [TissueColors(native, self.method) for native in each]

    def color_map(self, source: TissueColors, target: TissueColors) -> _core.Pipeline:
        """Return the map from one set of colours to another."""
        return source.native.pipeline(target.native)

    @classmethod
    def unfitted(cls, saved: _storage.Fields, estimator: Estimator) -> Self:
        """Rebuild a normalizer for `load`."""
        return cls(reference=estimator.reference, white=estimator.white)


class ReinhardNormalizer(StatisticalNormalizer):
    """Gives tissue the target's mean and standard deviation in CIELAB.

    Glass, pen marks and padding are left out, and the change fades out towards white, so that
    glass takes the target's white. The method knows no stains: it gives any tile the target's
    contrast, with or without nuclei, and changes the strength of a chromogen.

    Parameters
    ----------
    reference
        The expected stains, which are never taken for pen; needed for green and blue ones.
    white
        The colour of bare glass, as for `Estimator`.

    References
    ----------
    Reinhard et al., "Color transfer between images", IEEE Computer Graphics and Applications
    21(5), 2001. As is usual in histology, CIELAB stands in for the paper's colour space.

    Examples
    --------
    >>> import stainrs as sr
    >>> target, image = (sr.datasets.synthetic_tissue(seed=seed).image for seed in (0, 1))
    >>> sr.ReinhardNormalizer().fit(target).transform(image).shape
    (256, 256, 3)
    """

    file_kind = "reinhard_normalizer"
    method = "reinhard"
    sampler = DefaultEstimator


class HistogramNormalizer(StatisticalNormalizer):
    """Gives tissue the target's histograms of red, green and blue, through 13 quantiles of each.

    Glass, pen marks and padding are left out, and glass takes the target's white. The method
    knows no stains: it gives any tile the target's share of nuclear colour, with or without nuclei,
    and changes the strength of a chromogen.

    Parameters
    ----------
    reference
        The expected stains, which are never taken for pen; needed for green and blue ones.
    white
        The colour of bare glass, as for `Estimator`.

    Examples
    --------
    >>> import stainrs as sr
    >>> target, image = (sr.datasets.synthetic_tissue(seed=seed).image for seed in (0, 1))
    >>> sr.HistogramNormalizer().fit(target).transform(image).shape
    (256, 256, 3)
    """

    file_kind = "histogram_normalizer"
    method = "histogram"
