"""Separating an image into the concentration of each stain."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core, _options
from ._images import Form, ImageLike, Images
from .errors import ImageError, OptionError, StainTypeError
from .estimators import Estimator, as_estimator
from .posterior import Posterior
from .profile import StainProfile

__all__ = ["Separation", "separate"]

_ZERO = (0.0, 0.0, 0.0)


class Separation:
    """What `separate` found.

    Attributes
    ----------
    concentrations : numpy.ndarray
        float32, ``(..., height, width, n_stains)``, in natural-log units of density.
    profile : StainProfile
        The stains that the concentrations belong to.
    posterior : Posterior or None
        The Bayesian method's parameters, variances and convergence.
    """

    __slots__ = ("_form", "concentrations", "posterior", "profile")

    def __init__(
        self,
        concentrations: NDArray[np.float32],
        profile: StainProfile,
        posterior: Posterior | None,
        form: Form,
    ) -> None:
        self.concentrations = concentrations
        self.profile = profile
        self.posterior = posterior
        self._form = form

    def stain(
        self, stain: str | int, *, units: Literal["ln", "log10"] = "ln"
    ) -> NDArray[np.float32]:
        """Return one stain's concentration, ``(..., height, width)``; QuPath's units are log10."""
        values = self.concentrations[..., self.profile.index(stain)]
        if _options.choice("units", units, ("ln", "log10")) == "ln":
            return values
        return values / np.float32(math.log(10))

    def render(self, stain: str | int) -> Any:
        """Return the RGB image of one stain alone, in the input's type, dtype and layout.

        This is equation 38 of Hidalgo-Gavira et al., on the profile's white. Negative
        concentrations are drawn as bare glass.
        """
        return self._form.make(self._renderer(stain), self.concentrations)

    def residual(
        self, image: ImageLike, *, channel_axis: int | None = None, bits: int | None = None
    ) -> NDArray[np.float32]:
        """Return the density of `image` that the stains leave, ``(..., height, width, 3)``."""
        images = Images(image, channel_axis, bits)
        density, explained = self._comparison(images)
        residual = images.measure(images.at_depth(density, self.profile, strict=True), 3)
        residual -= Form("array", np.float32, False).make(explained, self.concentrations)
        return residual

    def _comparison(self, images: Images) -> tuple[_core.Pipeline, _core.Pipeline]:
        """Return the passes to density from `images` at full range, and from concentrations."""
        if images.pixels.shape[:-1] != self.concentrations.shape[:-1]:
            raise ImageError(
                f"the image is of size {images.pixels.shape[:-1]}, but the one that was separated "
                f"was {self.concentrations.shape[:-1]}"
            )
        native = self.profile._native.at_bits(None)
        density = _core.Pipeline.measure(native.white, np.eye(3).tolist())
        return density, _core.Pipeline.linear([*native.vectors, _ZERO, _ZERO][:3])

    def _renderer(self, stain: str | int) -> _core.Pipeline:
        native, chosen = self.profile._native.at_bits(None), self.profile.index(stain)
        return _core.Pipeline.render_stain(chosen, native.vectors[chosen], native.white)

    def __repr__(self) -> str:
        return f"Separation(shape={self.concentrations.shape}, profile={self.profile!r})"

    def _repr_html_(self) -> str:
        from ._display import separation_html

        return separation_html(self)


def separate(
    image: ImageLike,
    profile: StainProfile | None = None,
    *,
    method: str | Estimator | None = None,
    mask: ImageLike | None = None,
    nonnegative: bool = False,
    channel_axis: int | None = None,
    bits: int | None = None,
) -> Separation:
    """Separate an image into the concentration of each stain.

    Parameters
    ----------
    image
        An image, or a batch that shares one pooled profile.
    profile
        Known stains. Each pixel is then solved alone, by least squares, and nothing is smoothed.
    method
        How to find unknown stains: ``"bayes"`` (the default), which also smooths noise, or
        ``"vahadane"``, ``"macenko"`` or an estimator.
    mask
        True where a pixel may be used for the estimate, and to tell the bit depth.
    nonnegative
        Solve each pixel for the best concentrations that are not negative. Nothing is smoothed.
    channel_axis
        Settles a shape that fits both channels first and channels last.
    bits
        How many bits uint16 images use; by default `bit_depth` finds out.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, _ = sr.datasets.synthetic_tissue((64, 96))
    >>> result = sr.separate(image)
    >>> result.profile.names, result.concentrations.shape
    (('hematoxylin', 'eosin'), (64, 96, 2))
    >>> result.render("eosin").shape
    (64, 96, 3)
    """
    images, nonnegative = (
        Images(image, channel_axis, bits),
        _options.flag("nonnegative", nonnegative),
    )
    masks = images.masks(mask)
    if profile is None:
        estimator = as_estimator("bayes" if method is None else method)
        if not nonnegative:
            concentrations, found, posterior = estimator._separate(images.for_estimate(), masks)
            images.depths(found, masks)
            return Separation(concentrations, found, posterior, images.form)
        profile = estimator.estimate(images.for_estimate(), mask=masks)
    elif not isinstance(profile, StainProfile):
        raise StainTypeError(
            f"profile must be a StainProfile, not {type(profile).__name__}; use preset(name) or "
            "StainProfile(vectors), or name a method with method="
        )
    elif method is not None:
        raise OptionError("pass either a profile of known stains, or a method to find them")
    concentrations = images.unmix(profile._native, nonnegative, masks)
    return Separation(concentrations, profile, None, images.form)
