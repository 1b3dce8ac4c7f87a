"""Separating an image into the concentration of each stain."""

import math
from html import escape
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core, _options
from ..errors import ImageError, OptionError, StainTypeError
from ..estimators import Estimator, VariationalBayes, as_estimator
from ..estimators.bayes import smoothed
from ..estimators.posterior import Posterior
from ..images.inputs import Form, ImageLike, Images
from ..profile import StainProfile
from ..profile.presets import preset_names

__all__ = ["Separation", "separate"]

#: With known stains, a smoothed pixel depends on none that is more rows or columns away than this.
HALO: int = _core.bayes.HALO

_ZERO = (0.0, 0.0, 0.0)
_THUMBNAIL = 256


class Separation:
    """What `separate` found.

    Attributes
    ----------
    concentrations : numpy.ndarray
        float32, ``(..., height, width, n_stains)``, in natural-log units of density.
    profile : StainProfile
        The stains that the concentrations belong to.
    posterior : Posterior or None
        The noise, the variances and the convergence, if the maps are smoothed.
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
        density, explained = comparison(self, images)
        residual = images.to_floats(images.at_depth(density, self.profile, strict=True), 3)
        residual -= Form("array", np.float32, False).make(explained, self.concentrations)
        return residual

    def _renderer(self, stain: str | int) -> _core.Pipeline:
        native, chosen = self.profile.native.at_bits(None), self.profile.index(stain)
        return _core.Pipeline.render_stain(chosen, native.vectors[chosen], native.white)

    def __repr__(self) -> str:
        return f"Separation(shape={self.concentrations.shape}, profile={self.profile!r})"

    def _repr_html_(self) -> str:
        # Pillow is loaded only when a notebook asks.
        from ._display import figures_html

        if not self.concentrations.size:
            return escape(repr(self))
        first = self.concentrations.reshape(-1, *self.concentrations.shape[-3:])[0]
        step = -(-max(first.shape) // _THUMBNAIL)
        small, form = first[::step, ::step], Form("array", np.uint8, False)
        names = self.profile.names
        return figures_html({name: form.make(self._renderer(name), small) for name in names})


def comparison(separation: Separation, images: Images) -> tuple[_core.Pipeline, _core.Pipeline]:
    """Return the passes to density from `images` at full range, and from the concentrations."""
    size = separation.concentrations.shape[:-1]
    if images.pixels.shape[:-1] != size:
        raise ImageError(
            f"the image is of size {images.pixels.shape[:-1]}, but the one that was separated "
            f"was {size}"
        )
    native = separation.profile.native.at_bits(None)
    density = _core.Pipeline.density(native.white, np.eye(3).tolist())
    return density, _core.Pipeline.linear([*native.vectors, _ZERO, _ZERO][:3])


def separate(
    image: ImageLike,
    profile: StainProfile | str | Estimator | None = None,
    *,
    method: str | Estimator | None = None,
    smooth: bool | None = None,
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
        Known stains; or how to find them: ``"bayes"`` (the default), ``"vahadane"``, ``"macenko"``
        or an estimator.
    method
        How to find the stains, as a keyword.
    smooth
        Whether to take the noise out of the maps. Only ``"bayes"`` does so unasked; otherwise each
        pixel is solved alone, by least squares. Smoothed maps are sharp and not negative. With
        known stains they depend on pixels at most 9 away, so tiles with that margin join exactly.
    mask
        True where a pixel may be used: for the estimate, in smoothing others, and to tell the bit
        depth.
    nonnegative
        Solve each pixel alone for the best concentrations that are not negative.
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
    images = Images(image, channel_axis, bits)
    masks, nonnegative = images.masks(mask), _options.flag("nonnegative", nonnegative)
    smooth = None if smooth is None else _options.flag("smooth", smooth)
    stains = _stains(profile, method)
    if isinstance(stains, VariationalBayes) and not nonnegative and smooth is not False:
        maps, found, posterior = stains.infer(images.for_estimate(), masks)
        images.depths(found, masks)
        return Separation(maps, found, posterior, images.form)
    if isinstance(stains, Estimator):
        stains = stains.estimate(images.for_estimate(), mask=masks)
        images.depths(stains, masks)
    if smooth:
        maps, posterior = smoothed(images, stains, masks)
        return Separation(maps, stains, posterior, images.form)
    return Separation(images.unmix(stains.native, nonnegative, masks), stains, None, images.form)


def _stains(profile: object, method: str | Estimator | None) -> StainProfile | Estimator:
    """Return the stains that were given, or what is to find them."""
    match profile:
        case None:
            return as_estimator("bayes" if method is None else method)
        case _ if method is not None:
            raise OptionError("pass either a profile of known stains, or one method to find them")
        case StainProfile():
            return profile
        case str() if profile in preset_names():
            raise OptionError(f"{profile!r} is no method; for its stains pass preset({profile!r})")
        case str() | Estimator():
            return as_estimator(profile)
    raise StainTypeError(
        f"expected a StainProfile, a method's name or an estimator, not {type(profile).__name__}; "
        "use preset(name) or StainProfile(vectors)"
    )
