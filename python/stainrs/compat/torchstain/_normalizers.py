"""The normalizers, for either back end."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core, _options
from ...errors import ImageError
from .. import _shared
from . import _backend
from ._macenko import HasReference, Separator

_NORM_MODES = ("avg-post", "avg-pre", "concat", "fixed-single", "stochastic-single")
#: The modified method stretches lightness by this much where the target's is no wider.
_LEAST_STRETCH = 0.05


class HENormalizer:
    """The base of the normalizers."""

    def fit(self, target: Any) -> None:
        """Learn the target's colours."""

    def normalize(self, I: Any, **kwargs: Any) -> Any:
        """Return the image in them."""
        raise NotImplementedError


class _Normalizer(HasReference, HENormalizer):
    def normalize(  # type: ignore[override]
        self, I: Any, Io: float = 240, alpha: float = 1, beta: float = 0.15, stains: bool = True
    ) -> tuple[Any, Any, Any]:
        """Return the normalized image, its hematoxylin alone and its eosin alone.

        Parameters
        ----------
        I
            The image, in 0..255.
        Io
            The level of white.
        alpha
            The stains lie at this percentile of the tissue's angles, from either end.
        beta
            Tissue has at least this density in every channel.
        stains
            If false, the single stains are not drawn, and are None.

        Returns
        -------
        tuple
            Each ``(height, width, 3)``: uint8 arrays, or int32 tensors.
        """
        separator = Separator(self.conventions, Io, alpha, beta)
        _, planes = separator.separate(I)
        rows = _shared.scaled(self.reference_stains(), self.gains(separator.strengths(planes)))
        normalized = separator.draw(planes, rows, I)
        if not stains:
            return normalized, None, None
        hematoxylin, eosin = (separator.draw(planes[s : s + 1], [rows[s]], I) for s in (0, 1))
        return normalized, hematoxylin, eosin


class MacenkoNormalizer(_Normalizer):
    """Normalizes by the method of Macenko et al. (ISBI 2009); unfitted, to a typical H&E.

    Attributes
    ----------
    HERef, maxCRef
        The target's stains, ``(3, 2)``, and the 99th percentiles of their concentrations.
    """

    def fit(self, I: Any, Io: float = 240, alpha: float = 1, beta: float = 0.15) -> None:
        """Learn the stains of the target `I`; the options are those of `normalize`."""
        separator = Separator(self.conventions, Io, alpha, beta)
        stains, planes = separator.separate(I)
        self.set_reference(stains, separator.strengths(planes), like=I)


class MultiMacenkoNormalizer(_Normalizer):
    """A `MacenkoNormalizer` that learns its target from several images.

    Parameters
    ----------
    norm_mode
        ``"avg-post"`` averages the images' stains and strengths. ``"concat"`` pools their pixels,
        and ``"avg-pre"`` does so within the mean of their planes. ``"fixed-single"`` and
        ``"stochastic-single"`` both take the first image.
    """

    def __init__(self, norm_mode: str = "avg-post") -> None:
        super().__init__()
        self.norm_mode = _options.choice("norm_mode", norm_mode, _NORM_MODES)

    def fit(self, Is: Iterable[Any], Io: float = 240, alpha: float = 1, beta: float = 0.15) -> None:
        """Learn the stains of the targets `Is`; the options are those of `normalize`."""
        separator = Separator(self.conventions, Io, alpha, beta)
        targets = list(Is)[: 1 if self.norm_mode.endswith("single") else None]
        if not targets:
            raise ImageError("fit needs at least one target image")
        if self.norm_mode in ("concat", "avg-pre"):
            images = [self.conventions.pixels(target) for target in targets]
            parts = [separator.tissue(image) for image in images]
            planes_of = parts if self.norm_mode == "avg-pre" else None
            stains = separator.stains(_core.compat.Tissue.pool(parts), planes_of)
            planes = np.hstack([separator.unmix(image, stains).reshape(2, -1) for image in images])
            self.set_reference(stains, separator.strengths(planes), like=targets[0])
            return
        fits = [(s, separator.strengths(planes)) for s, planes in map(separator.separate, targets)]
        mean_stains, mean_strengths = (np.mean(each, axis=0) for each in zip(*fits, strict=True))
        self.set_reference(mean_stains, mean_strengths, like=targets[0])


class ReinhardNormalizer(_shared.ShowsOptions, HENormalizer):
    """Gives images a target's mean and deviation in CIELAB (Reinhard et al., 2001).

    Parameters
    ----------
    method
        ``"modified"`` only shifts a and b, and stretches lightness about its own mean.

    Attributes
    ----------
    target_means, target_stds
        Of L, a and b, as float32 of ``(3,)``.
    """

    #: Each subclass names its own.
    conventions: _backend.Backend

    def __init__(self, method: str | None = None) -> None:
        self.method = None if method is None else _options.choice("method", method, ["modified"])
        self.target_means: Any = None
        self.target_stds: Any = None

    def fit(self, target: Any) -> None:
        """Learn the target's statistics."""
        self.target_means, self.target_stds = (
            self.conventions.attribute(values, np.float32, like=target)
            for values in self._statistics(self.conventions.pixels(target))
        )

    def normalize(self, I: Any) -> Any:  # type: ignore[override]
        """Return the image with the target's statistics, as uint8 of ``(height, width, 3)``."""
        new_means, new_deviations = (
            self.conventions.numbers(_shared.fitted(self, name)).tolist()
            for name in ("target_means", "target_stds")
        )
        pixels = self.conventions.pixels(I)
        means, deviations = self._statistics(pixels)
        if self.method == "modified":
            is_wider = new_deviations[0] > deviations[0]
            stretch = 1 - deviations[0] / new_deviations[0] if is_wider else _LEAST_STRETCH
            gains = [1 + stretch, 1, 1]
            offsets = [-stretch * means[0], new_means[1] - means[1], new_means[2] - means[2]]
        else:
            gains, offsets = _shared.reinhard_map((means, deviations), (new_means, new_deviations))
        pipeline = _core.compat.recolor_lab(_shared.full_scale(pixels) / 255, gains, offsets)
        return self.conventions.image(_shared.run(pipeline, pixels, np.uint8), I)

    def _statistics(self, pixels: NDArray[Any]) -> _shared.Statistics:
        measure = _core.compat.to_lab(_shared.full_scale(pixels) / 255)
        means, deviations = _core.compat.moments(measure, pixels)
        count = pixels.size // 3
        correction = math.sqrt(count / max(count - self.conventions.ddof, 1))
        return means, [deviation * correction for deviation in deviations]
