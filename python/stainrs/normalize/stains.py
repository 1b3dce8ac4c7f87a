"""Normalization by a model of the stains."""

from typing import Any, Literal

from .. import _core, _options, _storage
from .._images import Images
from ..errors import OptionError, ProfileError
from ..estimators import _BY_NAME, as_estimator
from ..estimators.base import Estimator
from ..estimators.pooling import Masks
from ..profile import StainProfile
from .base import BaseNormalizer


class Normalizer(BaseNormalizer[StainProfile]):
    """Gives images the staining of a target.

    The default method gives the typical nucleus and the typical cytoplasm the target's colours,
    whatever share of the image they take, and keeps glass light. It keeps blood and pigment, and
    does not darken a tile that shows no nuclei. Where there is a chromogen, or only hematoxylin, it
    swaps the stain vectors instead.

    The published methods redraw each stain with the target's vector and 99th percentile. They drop
    colours outside their stains, so an image does not quite come back from being normalized to
    itself, and they can draw dense stroma as nuclei.

    Parameters
    ----------
    method
        ``"default"``; or ``"macenko"``, ``"vahadane"``, ``"bayes"`` or an estimator, for the
        published method with those vectors. Concentrations are non-negative for Vahadane's and
        least squares otherwise; they are never smoothed.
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

    def __init__(
        self,
        method: str | Estimator = "default",
        *,
        match_strength: bool | Literal["auto"] = "auto",
        reference: StainProfile | str | None = None,
        white: _options.WhiteLike | Literal["auto"] = "auto",
    ) -> None:
        if isinstance(method, str):
            _options.choice("method", method, ["default", *_BY_NAME])
        is_default = method == "default"
        estimator = as_estimator("vahadane" if is_default else method)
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
        published = "nonnegative" if estimator.name == "vahadane" else "least_squares"
        self._recipe = "default" if is_default else published
        self._standards = {
            known.names: known for known in estimator._references if known._native.has_chromogen
        }

    @property
    def method(self) -> str:
        """``"default"``, or the name of the published method."""
        return "default" if self._recipe == "default" else self.estimator.name

    @property
    def match_strength(self) -> bool | Literal["auto"]:
        """Whether stains take the target's strength."""
        return "auto" if self._match is None else self._match

    def _estimate_each(self, images: Images, masks: Masks) -> list[StainProfile]:
        return self.estimator._estimate_each(images, masks)

    def color_map(self, source: StainProfile, target: StainProfile) -> _core.Pipeline:
        """Return the map from one staining to another."""
        # Weak DAB is not always named, and is then taken to be the target's.
        standard = self._standards.get(source._names) or (
            self._standards.get(target._names) if source._native.status != "ok" else None
        )
        return _core.normalize.between_profiles(
            source._native,
            target._native,
            None if standard is None else standard._native,
            self._recipe,
            self._match,
        )

    def check_target(self, target: Any) -> None:
        """Refuse a staining that `fit` cannot aim at."""
        # Anchors mean the same whichever method measured them; vectors and strengths do not.
        if self._recipe != "default" or not isinstance(target, StainProfile):
            self.checked(target)
        if (count := len(target._native.anchors)) not in (0, 3):
            raise ProfileError(f"a profile has three anchors or none, not {count}")

    def settings(self) -> dict[str, Any]:
        """Return the options of the map."""
        return {"method": self.method, "match_strength": self.match_strength}

    def arguments(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        if self._recipe == "default" or self.estimator == _BY_NAME.get(self.method):
            return super().arguments()
        return self.settings() | {"method": self.estimator}

    @classmethod
    def unfitted(cls, saved: _storage.Fields, estimator: Estimator) -> Normalizer:
        """Rebuild a normalizer for `load`."""
        match_strength = saved["match_strength"]
        if _options.choice("method", saved["method"], ["default", estimator.name]) != "default":
            return cls(estimator, match_strength=match_strength)
        reference, white = estimator.reference, estimator.white
        return cls(match_strength=match_strength, reference=reference, white=white)
