"""Normalization by a model of the stains."""

from typing import Any, Literal

from .. import _core, _options, _storage
from ..errors import OptionError, StainingWarning, warn
from ..estimators import BY_NAME, DefaultEstimator, Solver, as_estimator
from ..estimators.base import Estimator
from ..estimators.pooling import Masks
from ..images.inputs import Images
from ..profile import StainProfile
from .base import BaseNormalizer

_RECIPES = {"default": "default", "vahadane": "nonnegative"}


class Normalizer(BaseNormalizer[StainProfile]):
    """Gives images the staining of a target.

    The default method gives the typical cytoplasm, the typical nucleus and dense chromatin the
    target's colours, whatever share of the image they take. It keeps a chromogen as it is, makes no
    colour that neither image has, and does less where it knows less. An image that is seen to have
    another staining than the target changes little, with a `StainingWarning`.

    The published methods redraw each stain with the target's vector and 99th percentile. They drop
    colours outside their stains, so an image does not quite come back from being normalized to
    itself, and they can draw dense stroma as nuclei.

    Parameters
    ----------
    method
        ``"default"``; or ``"macenko"``, ``"vahadane"``, ``"bayes"``, an estimator or a solver,
        for the published method with those vectors. Concentrations are non-negative for Vahadane's
        and least squares otherwise; they are never smoothed.
    match_strength
        Whether stains take the target's strength as well as its colour. ``"auto"`` matches all but
        chromogens such as DAB, whose strength is what gets measured.
    reference, white
        The expected stains and the colour of glass, as for `Estimator`. An estimator that is passed
        as `method` brings its own.

    References
    ----------
    Macenko et al., "A method for normalizing histology slides for quantitative analysis", IEEE
    International Symposium on Biomedical Imaging, 2009.

    Vahadane et al., "Structure-preserving color normalization and sparse stain separation for
    histological images", IEEE Transactions on Medical Imaging 35(8), 2016.

    Examples
    --------
    >>> import stainrs as sr
    >>> target = sr.datasets.synthetic_tissue(seed=0).image
    >>> tiles = [sr.datasets.synthetic_tissue(seed=seed).image for seed in (1, 2)]
    >>> normalizer = sr.Normalizer().fit(target)
    >>> source = normalizer.estimate(tiles)  # once for each slide
    >>> normalizer.transform(tiles[0], source=source).shape
    (256, 256, 3)
    """

    file_kind = "normalizer"
    _last: tuple[StainProfile, StainProfile, _core.Pipeline] | None = None

    def __init__(
        self,
        method: str | Estimator | Solver = "default",
        *,
        match_strength: bool | Literal["auto"] = "auto",
        reference: StainProfile | str | None = None,
        white: _options.WhiteLike | Literal["auto"] = "auto",
    ) -> None:
        estimator = as_estimator(method)
        if reference is not None or not (isinstance(white, str) and white == "auto"):
            if not isinstance(method, str):
                raise OptionError("pass reference= and white= to the estimator itself")
            estimator = type(estimator)(reference=reference, white=white)
        if isinstance(match_strength, str):
            _options.choice("match_strength, unless it is True or False,", match_strength, ["auto"])
        super().__init__(estimator)
        self._match = (
            None if match_strength == "auto" else _options.flag("match_strength", match_strength)
        )
        self._recipe = _RECIPES.get(estimator.name, "least_squares")

    @property
    def method(self) -> str:
        """``"default"``, or the name of the published method."""
        return self.estimator.name

    @property
    def match_strength(self) -> bool | Literal["auto"]:
        """Whether stains take the target's strength."""
        return "auto" if self._match is None else self._match

    def estimate_batch(self, images: Images, masks: Masks) -> list[StainProfile]:
        """Estimate each image of a batch by itself."""
        return self.estimator.estimate_batch(images, masks)

    def color_map(self, source: StainProfile, target: StainProfile) -> _core.Pipeline:
        """Return the map from one staining to another."""
        # The tiles of a slide come one after another with the same source.
        last = self._last
        if last is not None and last[0] is source and last[1] is target:
            return last[2]
        if (
            self._recipe == "default"
            and _core.normalize.agreement(source.native, target.native) < 0.5
        ):
            warn(
                f"the image shows {_stains(source)}, but the target {_stains(target)}, so it is "
                "left nearly as it is; normalize each staining to a target of its own",
                StainingWarning,
            )
        standard = self.estimator.standard
        found = _core.normalize.between_profiles(
            source.native, target.native, standard, self._recipe, self._match
        )
        self._last = source, target, found
        return found

    def checked(self, source: Any) -> StainProfile:
        """Return `source` if it is a staining that this normalizer can compare."""
        # Tones mean the same whichever method estimated them; vectors and strengths do not.
        if self._recipe == "default" and isinstance(source, StainProfile):
            return source
        return super().checked(source)

    def settings(self) -> dict[str, Any]:
        """Return the options of the map."""
        return {"method": self.method, "match_strength": self.match_strength}

    def arguments(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        if self._recipe == "default" or self.estimator == BY_NAME.get(self.method):
            return super().arguments()
        return self.settings() | {"method": self.estimator}

    @classmethod
    def unfitted(cls, saved: _storage.Fields, estimator: Estimator) -> Normalizer:
        """Rebuild a normalizer for `load`."""
        # In format version 1, the default method sampled with Vahadane's estimator.
        if _options.choice("method", saved["method"], ["default", estimator.name]) == "default":
            estimator = DefaultEstimator(
                reference=estimator.reference, n_stains=estimator.n_stains, white=estimator.white
            )
        return cls(estimator, match_strength=saved["match_strength"])


def _stains(profile: StainProfile) -> str:
    if profile.status == "unknown_staining":
        return "an unknown staining"
    return " and ".join(name for name in profile.names if name not in profile.missing)
