"""Stain Mix-up: give an image stains between its own and another image's."""

from typing import Any, NamedTuple

from .. import _core, _options
from ..errors import NoTissueError, OptionError, ProfileError, StainTypeError
from ..profile import StainProfile
from .bank import Key, StainBank
from .base import Augmenter, Uniform, around

_NEEDS_SOURCE = "other_domains needs source=, to know the image's own domain"


class MixupParams(NamedTuple):
    """One draw of `StainMixup`."""

    #: From U(0, 1); picks the target, as `StainMixup.target` tells.
    choice: float
    #: The target's share of the mix.
    weight: float
    #: What each stain's concentration is multiplied by.
    gain: tuple[float, float, float]


class StainMixup(Augmenter[MixupParams]):
    """Move an image's staining a random way towards one drawn from a bank.

    Beyond the paper, whose method is `as_published`, this goes part of the way that `Normalizer`
    would. So it also mixes the stains' strength and the white point, keeps blood and pigment, and
    never turns one staining into another.

    Parameters
    ----------
    bank
        The stainings to draw from, evenly across its domains. They need no labels.
    mix
        The target's weight is drawn from U(0, mix).
    delta
        Each stain's concentration is scaled by a draw from U(1 - delta, 1 + delta).
    other_domains
        Never draw from the source's own domain. This needs ``source=``; a profile that is not in
        the bank counts as coming from none of its domains.
    p, seed
        See `Augmenter`.

    Notes
    -----
    ``source=`` is a profile or a key of the bank. Without it the image is estimated by the bank's
    method, which takes several times as long as the mixing, and a blank image comes back unchanged.

    References
    ----------
    Chang et al., "Stain Mix-up: Unsupervised Domain Generalization for Histopathology Images",
    MICCAI 2021.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, other = (sr.datasets.synthetic_tissue((64, 64), seed=seed).image for seed in (0, 1))
    >>> bank = sr.StainBank.fit({"ours": image, "theirs": other})
    >>> mixup = sr.StainMixup(bank, seed=0)
    >>> mixup(image, source="ours").shape
    (64, 64, 3)
    """

    params_type = MixupParams

    def __init__(
        self,
        bank: StainBank,
        *,
        mix: float = 1.0,
        delta: float = 0.2,
        other_domains: bool = False,
        p: float = 1.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(p=p, seed=seed)
        if not isinstance(bank, StainBank):
            raise StainTypeError(
                f"bank must be a StainBank, not {type(bank).__name__}; make one with "
                "StainBank.fit(images) or StainBank(profiles)"
            )
        self.bank, self.estimator = bank, bank.method
        self.mix = _options.number("mix", mix, 0, 1)
        self.delta = _options.number("delta", delta, 0, 1)
        self.other_domains = _options.flag("other_domains", other_domains)
        self._n_stains = bank.method.n_stains

        by_domain: dict[Key, list[StainProfile]] = {}
        domains = bank.domains
        for key, profile in bank.items():
            if profile.status != "blank":
                by_domain.setdefault(domains[key], []).append(profile)
        if not by_domain:
            raise NoTissueError(f"all {len(bank)} profiles of the bank are blank")
        self._pools = list(by_domain.values())
        self._pool_of_source: dict[object, int] = {}
        if other_domains:
            if len(by_domain) < 2:
                raise OptionError(
                    "other_domains needs a bank with tissue from at least two domains"
                )
            pool_of = {domain: index for index, domain in enumerate(by_domain)}
            self._pool_of_source = {
                source: pool_of[domain]
                for key, domain in domains.items()
                if domain in pool_of
                for source in (key, bank[key])
            }

    @staticmethod
    def as_published(
        bank: StainBank,
        *,
        delta: float = 0.2,
        other_domains: bool = False,
        p: float = 1.0,
        seed: int | None = None,
    ) -> StainMixup:
        """Return the augmenter of the paper's equations 2 to 4.

        It mixes the vectors alone, without rescaling them, and scales all non-negative
        concentrations by one draw. Colour that the source's stains cannot make is dropped, so no
        draw is an exact identity. The paper's incident light is the source's white point.
        """
        return _PublishedMixup(bank, delta=delta, other_domains=other_domains, p=p, seed=seed)

    def target(self, params: MixupParams, source: StainProfile | Key | None = None) -> StainProfile:
        """Return the profile that a draw mixes `source` with."""
        pools, own = self._pools, None
        if self.other_domains:
            if source is None:
                raise OptionError(_NEEDS_SOURCE)
            own = self._pool_of_source.get(
                source if isinstance(source, (StainProfile, str, int)) else self.bank[source]
            )
        # The whole part picks the domain, and the rest a profile within it.
        position = params.choice % 1 * (len(pools) - (own is not None))
        index = int(position)
        pool = pools[index + (own is not None and index >= own)]
        return pool[int((position - index) * len(pool))]

    def draw_params(self, uniform: Uniform) -> MixupParams:
        """Draw the numbers of one change."""
        return MixupParams(uniform(), self.mix * uniform(), around(1, self.delta, uniform))

    def color_map(self, params: MixupParams, source: Any) -> _core.Pipeline:
        """Return the map of one draw."""
        profile = source if isinstance(source, StainProfile) else self.bank[source]
        if len(profile.names) != self._n_stains:
            raise ProfileError(
                f"the source has {profile.n_stains} stains, but the bank's have {self._n_stains}"
            )
        return self._mix(profile.native, self.target(params, source).native, params)

    def _mix(
        self, source: _core.Profile, target: _core.Profile, params: MixupParams
    ) -> _core.Pipeline:
        return _core.augment.mixup(
            source, target, self.bank.method.standard, params.weight, params.gain
        )

    def staining(self, source: Any) -> StainProfile | None:
        """Return the profile that ``source=`` stands for, which may be a key of the bank."""
        if source is None and self.other_domains:
            raise OptionError(_NEEDS_SOURCE)
        return source if source is None or isinstance(source, StainProfile) else self.bank[source]

    def settings(self) -> dict[str, object]:
        """Return the options."""
        own = {"mix": self.mix, "delta": self.delta, "other_domains": self.other_domains}
        return {"bank": self.bank, **own, **super().settings()}


class _PublishedMixup(StainMixup):
    shown_as = "StainMixup.as_published"

    def draw_params(self, uniform: Uniform) -> MixupParams:
        """Draw the numbers of one change."""
        scale = 1 + self.delta * (2 * uniform() - 1)
        return MixupParams(uniform(), uniform(), (scale, scale, scale))

    def _mix(
        self, source: _core.Profile, target: _core.Profile, params: MixupParams
    ) -> _core.Pipeline:
        return _core.augment.published_mixup(source, target, params.weight, params.gain[0])

    def settings(self) -> dict[str, object]:
        """Return the options."""
        return {name: value for name, value in super().settings().items() if name != "mix"}
