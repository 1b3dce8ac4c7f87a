"""How much tissue there is, and how much of it holds a stain."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from . import _core, _options
from .errors import ImageError, OptionError, StainKeyError, StainTypeError
from .estimators import Estimator, as_estimator
from .images.inputs import Bits, ImageLike, Images
from .profile import StainProfile
from .profile.presets import preset, preset_names

__all__ = ["Measurement", "measure"]

type Thresholds = float | Iterable[float]

DEFAULT_STAIN = "dab"
DEFAULT_THRESHOLD = 0.2
#: From this share of the positive pixels on, saturation has lowered the mean.
_NOTABLY_SATURATED = 0.05
_SQUARE_MICRONS_PER_MM2 = 1e6


@dataclass(frozen=True)
class Measurement:
    """One stain in the tissue of an image or region. What cannot be known is None.

    Attributes
    ----------
    tissue_pixels, tissue_mm2
        The area of tissue.
    mean_density
        The stain's mean over all tissue, in log10 units.
    positive_share
        The share of tissue, from 0 to 1, above the first threshold.
    weak_share, moderate_share, strong_share
        With three thresholds, the shares from each to the next.
    h_score
        Those shares in percent, weighted by 1, 2 and 3: from 0 to 300.
    flags
        Why the numbers cannot be trusted: ``"no tissue"``, ``"no glass found"``,
        ``"saturated stain"`` or ``"unexplained staining"``.
    """

    tissue_pixels: int
    tissue_mm2: float | None
    mean_density: float | None = None
    positive_share: float | None = None
    weak_share: float | None = None
    moderate_share: float | None = None
    strong_share: float | None = None
    h_score: float | None = None
    flags: tuple[str, ...] = ()


def measure(
    image: ImageLike,
    stain: str = DEFAULT_STAIN,
    threshold: Thresholds = DEFAULT_THRESHOLD,
    *,
    profile: StainProfile | str | None = None,
    source: StainProfile | None = None,
    mask: ImageLike | None = None,
    mpp: float | None = None,
    channel_axis: int | None = None,
    bits: int | None = None,
) -> Measurement:
    """Measure a stain with fixed vectors on the image's own glass, so that images compare.

    Glass, pen, padding and black pigment are not counted, as in `tissue_mask`. For files, slides
    and regions, see `stainrs.batch.measure`.

    Parameters
    ----------
    image
        One image.
    stain
        The name of the stain.
    threshold
        The density above which tissue is positive, in log10 units as in QuPath; or three rising
        ones, for weak, moderate and strong.
    profile
        The vectors, as a profile or the name of a preset; by default the stain's usual pair.
    source
        The estimate of the slide that the image is from, for its glass. By default the image's.
    mask
        True where to count. Glass is looked for everywhere.
    mpp
        Microns per pixel, for the area in mm².
    channel_axis
        Settles a shape that fits both channels first and channels last.
    bits
        How many bits a uint16 image uses; by default `bit_depth` finds out.

    Examples
    --------
    >>> import stainrs as sr
    >>> image = sr.datasets.synthetic_tissue(profile=sr.preset("hdab").with_white(0.95)).image
    >>> result = sr.measure(image, "dab", (0.1, 0.2, 0.3), mpp=0.5)
    >>> 0 < result.strong_share < result.positive_share < 1, result.flags
    (True, ())
    """
    assay, images = Assay.of(stain, threshold, profile), Images(image, channel_axis, bits)
    if images.is_batch:
        raise ImageError("measure takes one image; call it for each image of the batch")
    area = None if mpp is None else _options.number("mpp", mpp, 1e-6) ** 2
    if source is None:
        source = assay.estimator.estimate(images.for_estimate().pixels, channel_axis=-1)
    elif not isinstance(source, StainProfile):
        raise StainTypeError(f"source must be a StainProfile, not {type(source).__name__}")
    [depth] = images.depths(source)
    tally = assay.gauge(source, depth).tally(images.pixels, images.masks(mask))
    return assay.measurement(tally, source, area)


@dataclass(frozen=True)
class Assay:
    """What is measured, alike on every slide: a stain among fixed vectors, and its thresholds."""

    stains: StainProfile
    stain: str
    thresholds: tuple[float, ...]

    @classmethod
    def of(cls, stain: str, threshold: Thresholds, profile: StainProfile | str | None) -> Self:
        """Check a user's options."""
        if profile is None:
            profile = _usual_staining(stain)
        elif isinstance(profile, str):
            profile = preset(profile)
        elif not isinstance(profile, StainProfile):
            raise StainTypeError(f"profile must be a StainProfile or a name, not {profile!r}")
        are_several = isinstance(threshold, Iterable) and not isinstance(threshold, str)
        given = threshold if isinstance(threshold, Iterable) and are_several else [threshold]
        most = math.log10(255) * math.sqrt(3)  # the length of black's density
        thresholds = tuple(_options.number("a log10 threshold", each, 0, most) for each in given)
        if len(thresholds) not in (1, 3) or any(a >= b for a, b in pairwise(thresholds)):
            raise OptionError(f"give one threshold or three rising ones, not {list(thresholds)}")
        return cls(profile, profile.names[profile.index(stain)], thresholds)

    @property
    def estimator(self) -> Estimator:
        """What finds a slide's glass, and tells whether these stains explain it."""
        return replace(as_estimator("default"), reference=self.stains, n_stains=None)

    def gauge(self, source: StainProfile, bits: Bits) -> _core.measure.Gauge:
        """Return what tallies the pixels of the slide with this estimate, at this depth."""
        unmixing = np.linalg.pinv(self.stains.vectors)[:, self.stains.index(self.stain)]
        thresholds = (*self.thresholds, math.inf, math.inf)[:3]
        native = source.native.at_bits(bits)
        return _core.measure.Gauge(native, (unmixing / math.log(10)).tolist(), thresholds)

    def measurement(
        self, tally: Sequence[float], source: StainProfile, pixel_area: float | None
    ) -> Measurement:
        """Turn a gauge's tally, or a sum of them, into shares. The area is in square microns."""
        tissue, amount, saturated, *above = tally
        area = None if pixel_area is None else tissue * pixel_area / _SQUARE_MICRONS_PER_MM2
        if not tissue:
            return Measurement(0, area, flags=("no tissue",))
        doubts = {
            "no glass found": not source.diagnostics.get("white_is_measured", True),
            "saturated stain": saturated > _NOTABLY_SATURATED * above[0],
            "unexplained staining": source.status == "unknown_staining",
        }
        flags = tuple(flag for flag, holds in doubts.items() if holds)
        result = Measurement(int(tissue), area, amount / tissue, above[0] / tissue, flags=flags)
        if len(self.thresholds) == 1:
            return result
        weak, moderate, strong = ((low - high) / tissue for low, high in pairwise([*above, 0]))
        h_score = 100 * sum(above) / tissue
        return replace(
            result, weak_share=weak, moderate_share=moderate, strong_share=strong, h_score=h_score
        )


def _usual_staining(stain: str) -> StainProfile:
    """Return the first of the smallest presets that have the stain."""
    presets = sorted(map(preset, preset_names()), key=lambda each: each.n_stains)
    for each in presets:
        if str(stain).casefold() in each.names:
            return each
    known = ", ".join(dict.fromkeys(name for each in presets for name in each.names))
    raise StainKeyError(f"no preset has a stain {stain!r}; give a profile, or one of {known}")
