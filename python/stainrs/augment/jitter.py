"""Augmenters that perturb an image's own colours, and need no bank."""

from typing import Any, Literal, NamedTuple

from .. import _core, _options
from ..errors import StainTypeError
from ..estimators import Estimator, as_estimator
from ..profile import StainProfile
from ..profile.presets import preset
from .base import Augmenter, Uniform, around

type Triple = tuple[float, float, float]

_HED_STRENGTHS = {"light": 0.05, "strong": 0.2}


class HEDParams(NamedTuple):
    """One draw of `HEDJitter`: for hematoxylin, eosin and DAB, ``gain * c + bias``."""

    gain: Triple
    bias: Triple


class HEDJitter(Augmenter[HEDParams]):
    """Scale and shift the hematoxylin, eosin and DAB channels of Ruifrok's fixed vectors.

    As published, it does not look at the image: the shift tints glass too, and the fixed vectors
    let the stains leak into each other.

    Parameters
    ----------
    strength
        ``"light"`` (0.05), ``"strong"`` (0.2) or a number. Each channel's gain is drawn from
        U(1 - strength, 1 + strength), and its bias from U(-strength, strength), in natural-log
        units of density.
    p, seed
        See `Augmenter`.

    References
    ----------
    Tellez et al., "Quantifying the effects of data augmentation and stain color normalization in
    convolutional neural networks for computational pathology", Medical Image Analysis 58, 2019.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue((64, 64))
    >>> sr.HEDJitter("strong", seed=0)(image).shape
    (64, 64, 3)
    """

    params_type = HEDParams

    def __init__(
        self,
        strength: float | Literal["light", "strong"] = "light",
        *,
        p: float = 1.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(p=p, seed=seed)
        if isinstance(strength, str):
            strength = _HED_STRENGTHS[_options.choice("strength", strength, _HED_STRENGTHS)]
        self.strength = _options.number("strength", strength, 0, 1)
        self._stains = preset("hed")

    def draw_params(self, uniform: Uniform) -> HEDParams:
        """Draw the numbers of one change."""
        return HEDParams(around(1, self.strength, uniform), around(0, self.strength, uniform))

    def color_map(self, params: HEDParams, source: Any) -> _core.Pipeline:
        """Return the map of one draw."""
        return _core.augment.concentration_jitter(self._stains.native, *params)

    def settings(self) -> dict[str, object]:
        """Return the options."""
        return {"strength": self.strength, **super().settings()}


class StainJitterParams(NamedTuple):
    """One draw of `StainJitter`: what is added to each stain's vector, and its gain."""

    shift: tuple[Triple, Triple, Triple]
    gain: Triple


class StainJitter(Augmenter[StainJitterParams]):
    """Perturb the image's own stain vectors and concentrations.

    Glass, and colour that the stains cannot make, stay as they are.

    Parameters
    ----------
    sigma
        Each entry of each unit vector moves by a draw from U(-sigma, sigma), but not below zero.
    delta
        Each stain's concentration is scaled by a draw from U(1 - delta, 1 + delta).
    method
        How to estimate an image that comes without a profile as ``source=``.
    p, seed
        See `Augmenter`.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue((64, 64))
    >>> sr.StainJitter(seed=0)(image, source=sr.estimate(image)).shape
    (64, 64, 3)
    """

    params_type = StainJitterParams

    def __init__(
        self,
        *,
        sigma: float = 0.15,
        delta: float = 0.2,
        method: str | Estimator = "default",
        p: float = 1.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(p=p, seed=seed)
        self.sigma = _options.number("sigma", sigma, 0, 1)
        self.delta = _options.number("delta", delta, 0, 1)
        self.estimator = self.method = as_estimator(method)

    def draw_params(self, uniform: Uniform) -> StainJitterParams:
        """Draw the numbers of one change."""
        sigma = self.sigma
        shift = around(0, sigma, uniform), around(0, sigma, uniform), around(0, sigma, uniform)
        return StainJitterParams(shift, around(1, self.delta, uniform))

    def color_map(self, params: StainJitterParams, source: Any) -> _core.Pipeline:
        """Return the map of one draw."""
        if not isinstance(source, StainProfile):
            raise StainTypeError(
                f"source must be a StainProfile, such as bank[key], not {source!r}"
            )
        return _core.augment.vector_jitter(source.native, *params)

    def settings(self) -> dict[str, object]:
        """Return the options."""
        own = {"sigma": self.sigma, "delta": self.delta, "method": self.method}
        return {**own, **super().settings()}


class HSVParams(NamedTuple):
    """One draw of `HSVJitter`: the hue's turn, and the gains of saturation and value."""

    turn: float
    saturation: float
    value: float


class HSVJitter(Augmenter[HSVParams]):
    """Turn the hue, and scale saturation and value. It knows nothing of stains.

    Parameters
    ----------
    hue
        The hue turns by a draw from U(-hue, hue), as a share of the full circle.
    saturation, value
        Each is scaled by a draw from U(1 - x, 1 + x).
    p, seed
        See `Augmenter`.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue((64, 64))
    >>> sr.HSVJitter(hue=0.1, seed=0)(image).shape
    (64, 64, 3)
    """

    params_type = HSVParams

    def __init__(
        self,
        *,
        hue: float = 0.05,
        saturation: float = 0.2,
        value: float = 0.1,
        p: float = 1.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(p=p, seed=seed)
        self.hue = _options.number("hue", hue, 0, 0.5)
        self.saturation = _options.number("saturation", saturation, 0, 1)
        self.value = _options.number("value", value, 0, 1)

    def draw_params(self, uniform: Uniform) -> HSVParams:
        """Draw the numbers of one change."""
        turn, saturation, value = around(0, 1, uniform)
        return HSVParams(self.hue * turn, 1 + self.saturation * saturation, 1 + self.value * value)

    def color_map(self, params: HSVParams, source: Any) -> _core.Pipeline:
        """Return the map of one draw."""
        return _core.augment.hsv_jitter(*params)

    def settings(self) -> dict[str, object]:
        """Return the options."""
        own = {"hue": self.hue, "saturation": self.saturation, "value": self.value}
        return {**own, **super().settings()}
