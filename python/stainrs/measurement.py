"""How much tissue there is, and how much of it holds a stain."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _core, _options
from .errors import ImageError, OptionError, StainKeyError, StainTypeError
from .estimators import Estimator, as_estimator
from .estimators.tissue import tissue_mask
from .images.inputs import Bits, ImageLike, Images
from .profile import StainProfile
from .profile.presets import preset, preset_names

__all__ = ["Measurement", "measure"]

type Thresholds = float | Iterable[float]

DEFAULT_STAIN = "dab"
DEFAULT_THRESHOLD = 0.2
#: From this share of the positive pixels on, saturation has lowered the mean.
_NOTABLY_SATURATED = 0.05
#: The share of tissue's density that only eosin explains: under 0.01 in H-DAB, over 0.04 in H&E.
_NOTABLY_PINK = 0.03
#: Glass is probed in one of so many rows and columns, and is clear in squares of so many probes.
_GLASS_STEP, _CLEAR_SIDE = 4, 4
#: Gaps in the tissue matter from this share of the image on, unless this share of them is clear.
_NOTABLE_GAPS, _ENOUGH_CLEAR = 0.1, 0.08
#: A brightened image has its white here, lest glass be clipped; this share of it is no change.
_HEADROOM, _SAME_WHITE = 0.9, 0.98
_SQUARE_MICRONS_PER_MM2 = 1e6

#: What a gauge's review says of a pixel.
FOREIGN, CHROMOGEN = _core.measure.FOREIGN, _core.measure.CHROMOGEN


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
        ``"no clear glass"``, ``"saturated stain"`` or ``"unexplained staining"``.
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

    Glass, pen, padding and black pigment are not counted, nor are their blurred rims. For files,
    slides and regions, see `stainrs.batch.measure`.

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
        known = assay.source_of(images.for_estimate().pixels)
    elif isinstance(source, StainProfile):
        known = Source.of(source)
    else:
        raise StainTypeError(f"source must be a StainProfile, not {type(source).__name__}")
    [depth] = images.depths(known.profile)
    gauge = assay.gauge(known.profile, depth)
    tally = gauge.tally(images.pixels, images.masks(mask), gauge.review(images.pixels))
    return assay.measurement(tally, known, area)


class Source(NamedTuple):
    """The estimate of a slide or image, and the flag that its glass earns, if any."""

    profile: StainProfile
    flags: tuple[str, ...] = ()

    @classmethod
    def of(cls, profile: StainProfile) -> Self:
        """Take an estimate at its word."""
        has_glass = profile.diagnostics.get("white_is_measured", True)
        return cls(profile, () if has_glass else ("no glass found",))


@dataclass(frozen=True)
class Assay:
    """What is measured, alike on every slide: a stain among fixed vectors, and its thresholds."""

    stains: StainProfile
    stain: str
    thresholds: tuple[float, ...]

    @staticmethod
    def of(stain: str, threshold: Thresholds, profile: StainProfile | str | None) -> Assay:
        """Check a user's options."""
        if profile is None:
            profile = _usual_staining(str(stain))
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
        return _assay(profile, profile.names[profile.index(stain)], thresholds)

    @cached_property
    def estimator(self) -> Estimator:
        """What finds a slide's glass, and tells whether these stains explain it."""
        return replace(as_estimator("default"), reference=self.stains, n_stains=None)

    def source_of(self, pixels: NDArray[Any]) -> Source:
        """Estimate an image that has only its own glass to go by, which may be little."""
        profile = self.estimator.estimate(pixels, channel_axis=-1)
        if (source := Source.of(profile)).flags or profile.status == "blank":
            return source
        gaps, clear = _shares_of_glass(pixels, profile)
        if clear > _ENOUGH_CLEAR * gaps:
            return source
        # An estimate goes only part of the way to glass that is both scarce and dim.
        brighten = _core.Pipeline.of_density(
            profile.white.tolist(), np.eye(3).tolist(), [0] * 3, [_HEADROOM] * 3
        )
        again = self.estimator.estimate(Images(pixels, -1).recolor(brighten), channel_axis=-1)
        if (again.white < _HEADROOM * _SAME_WHITE).any():
            white = np.minimum(profile.white * again.white / _HEADROOM, 1)
            profile = replace(self.estimator, white=white).estimate(pixels, channel_axis=-1)
            gaps, clear = _shares_of_glass(pixels, profile)
        is_doubtful = gaps > _NOTABLE_GAPS and clear < _ENOUGH_CLEAR * gaps
        return Source(profile, ("no clear glass",) if is_doubtful else ())

    @cached_property
    def unmixing(self) -> NDArray[np.float64]:
        """Its product with a density is the stain's amount, in log10 units."""
        return np.linalg.pinv(self.stains.vectors)[:, self.stains.index(self.stain)] / math.log(10)

    @cached_property
    def pink(self) -> NDArray[np.float64]:
        """What these stains cannot explain of eosin, unless they have a counterstain themselves."""
        eosin, vectors = preset("he").vectors[1], self.stains.vectors
        unexplained: NDArray[np.float64] = eosin - eosin @ np.linalg.pinv(vectors) @ vectors
        return unexplained * ("counterstain" not in self.stains.roles)

    def gauge(self, source: StainProfile, bits: Bits) -> _core.measure.Gauge:
        """Return what tallies the pixels of the slide with this estimate, at this depth."""
        thresholds = (*self.thresholds, math.inf, math.inf)[:3]
        native = source.native.at_bits(bits)
        return _core.measure.Gauge(native, self.stains.native, self.unmixing.tolist(), thresholds)

    def measurement(
        self, tally: Sequence[float], source: Source, pixel_area: float | None
    ) -> Measurement:
        """Turn a gauge's tally, or a sum of them, into shares. The area is in square microns."""
        (tissue, saturated), density, above = tally[:2], tally[2:5], tally[5:]
        area = None if pixel_area is None else tissue * pixel_area / _SQUARE_MICRONS_PER_MM2
        if not tissue:
            return Measurement(0, area, flags=("no tissue",))
        is_pink = self.pink @ density > _NOTABLY_PINK * math.hypot(*density)
        doubts = {
            "saturated stain": saturated > _NOTABLY_SATURATED * above[0],
            "unexplained staining": is_pink or source.profile.status == "unknown_staining",
        }
        flags = source.flags + tuple(flag for flag, holds in doubts.items() if holds)
        mean = float(self.unmixing @ density) / tissue
        result = Measurement(int(tissue), area, mean, above[0] / tissue, flags=flags)
        if len(self.thresholds) == 1:
            return result
        weak, moderate, strong = ((low - high) / tissue for low, high in pairwise([*above, 0]))
        h_score = 100 * sum(above) / tissue
        return replace(
            result, weak_share=weak, moderate_share=moderate, strong_share=strong, h_score=h_score
        )


#: An assay's cached properties take as long as measuring a tile.
_assay = lru_cache(Assay)


def _shares_of_glass(pixels: NDArray[Any], profile: StainProfile) -> tuple[float, float]:
    """Return the share of an image that is not tissue, and the share that is so for some way."""
    probes = pixels[::_GLASS_STEP, ::_GLASS_STEP]
    gaps, side = ~tissue_mask(probes, profile=profile, channel_axis=-1), _CLEAR_SIDE
    height, width = gaps.shape[0] // side, gaps.shape[1] // side
    squares = gaps[: height * side, : width * side].reshape(height, side, width, side)
    return float(gaps.mean()), float(squares.all(axis=1).all(axis=2).sum() * side**2 / gaps.size)


@lru_cache
def _usual_staining(stain: str) -> StainProfile:
    """Return the first of the smallest presets that have the stain."""
    presets = sorted(map(preset, preset_names()), key=lambda each: each.n_stains)
    for each in presets:
        if stain.casefold() in each.names:
            return each
    known = ", ".join(dict.fromkeys(name for each in presets for name in each.names))
    raise StainKeyError(f"no preset has a stain {stain!r}; give a profile, or one of {known}")
