"""RandStainNA: normalization to a random, made-up target."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _options
from ..errors import NoTissueError, OptionError, StainTypeError
from ..estimators.pooling import Inputs
from ..normalize import ReinhardNormalizer, TissueColors
from ..profile import StainProfile
from .base import Augmenter, Uniform

#: Draws stay within this many standard deviations.
_REACH = 2.5
#: A drawn contrast is at least this share of the usual one; the published method lets it invert.
_LEAST_CONTRAST = 0.25


class RandStainNAParams(NamedTuple):
    """One draw of `RandStainNA`: the mean and standard deviation that L, a and b are given."""

    mean: Sequence[float]
    deviation: Sequence[float]


class RandStainNA(Augmenter[RandStainNAParams]):
    """Normalize by Reinhard's method to CIELAB statistics drawn from those of a cohort.

    Make one with `fit`. It is `ReinhardNormalizer` with a random target, so unlike the published
    code it looks at tissue only, leaves glass alone and keeps draws within 2.5 standard deviations.
    It knows no stains: a tile without nuclei is given the contrast of one that has them.

    Parameters
    ----------
    center, spread
        ``(2, 3)``: over the cohort, the average and the standard deviation of each image's mean
        (first row) and standard deviation (second row) of L, a and b. L is in 0..100.
    p, seed
        See `Augmenter`.

    Notes
    -----
    ``source=`` is what `estimate` returns. A `StainProfile` does not hold those statistics, so the
    image is then estimated as if there were no source.

    References
    ----------
    Shen et al., "RandStainNA: Learning Stain-Agnostic Features from Histology Slides by Bridging
    Stain Augmentation and Normalization", MICCAI 2022.

    Examples
    --------
    >>> import stainrs as sr
    >>> tiles = [sr.datasets.synthetic_tissue((64, 64), seed=seed).image for seed in range(4)]
    >>> sr.RandStainNA.fit(tiles, seed=0)(tiles[0]).shape
    (64, 64, 3)
    """

    params_type = RandStainNAParams

    def __init__(
        self, center: ArrayLike, spread: ArrayLike, *, p: float = 1.0, seed: int | None = None
    ) -> None:
        super().__init__(p=p, seed=seed)
        self.center, self.spread = _table("center", center, -200), _table("spread", spread, 0)
        self.estimator = self._reinhard = ReinhardNormalizer()

    @classmethod
    def fit(
        cls,
        images: Any,
        *,
        p: float = 1.0,
        seed: int | None = None,
        progress: bool | None = None,
        channel_axis: int | None = None,
    ) -> RandStainNA:
        """Estimate a cohort, given as for `StainBank.fit`. Blank images are passed over."""
        from . import _corpus

        reinhard, (items, total) = ReinhardNormalizer(), _corpus.entries(images)

        def colors_of(item: Any) -> TissueColors:
            return reinhard.estimate(_corpus.load(item), channel_axis=channel_axis)

        count, sums, squares = 0, np.zeros((2, 3)), np.zeros((2, 3))
        for colors in _corpus.in_parallel(colors_of, items, total, progress):
            if colors.status != "blank":
                count += 1
                sums += colors.statistics
                squares += colors.statistics**2
        if not count:
            raise NoTissueError("none of the images shows tissue")
        center = sums / count
        return cls(center, np.sqrt(np.maximum(squares / count - center**2, 0)), p=p, seed=seed)

    def estimate(
        self, images: Inputs, *, mask: Inputs | None = None, channel_axis: int | None = None
    ) -> TissueColors:
        """Estimate one staining for ``source=``, pooled over all `images`."""
        return self._reinhard.estimate(images, mask=mask, channel_axis=channel_axis)

    def draw_params(self, uniform: Uniform) -> RandStainNAParams:
        """Draw the numbers of one change."""
        mean, deviation = (
            [
                center + spread * _bounded_normal(uniform)
                for center, spread in zip(*row, strict=True)
            ]
            for row in zip(self.center, self.spread, strict=True)
        )
        floors = (_LEAST_CONTRAST * usual for usual in self.center[1])
        return RandStainNAParams(tuple(mean), tuple(map(max, deviation, floors, strict=False)))

    def color_map(self, params: RandStainNAParams, source: Any) -> _core.Pipeline:
        """Return the map of one draw."""
        if not isinstance(source, TissueColors):
            raise StainTypeError(f"source must come from RandStainNA's estimate(), not {source!r}")
        colors = self._reinhard.checked(source).native
        return colors.pipeline(_core.normalize.Colors("reinhard", params, colors.white, 0))

    def staining(self, source: Any) -> Any:
        """Return `source`, unless it is a profile, which does not hold the statistics."""
        return None if isinstance(source, StainProfile) else source

    def settings(self) -> dict[str, object]:
        """Return the options."""
        center, spread = np.round([self.center, self.spread], 2).tolist()
        return {"center": center, "spread": spread, **super().settings()}


def _bounded_normal(uniform: Uniform) -> float:
    """Draw by Box and Muller's transform, until the result is within reach."""
    while True:
        value = math.sqrt(-2 * math.log(1 - uniform())) * math.cos(math.tau * uniform())
        if abs(value) <= _REACH:
            return value


def _table(name: str, values: ArrayLike, least: float) -> list[list[float]]:
    table = np.asarray(values, dtype=object)
    if table.shape != (2, 3):
        raise OptionError(f"{name} must have shape (2, 3), not {table.shape}; use RandStainNA.fit")
    return [[_options.number(name, value, least, 200) for value in row] for row in table]
