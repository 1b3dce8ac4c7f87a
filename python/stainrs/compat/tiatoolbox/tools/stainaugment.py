"""Random changes of an image's concentrations."""

import numpy as np
from numpy.typing import ArrayLike

from .... import _core, _options
from ... import _shared
from ... import _staintools_family as _family
from ..._shared import Bytes
from ..utils.misc import get_luminosity_tissue_mask
from .stainnorm import get_normalizer

__all__ = ["StainAugmentor"]


class StainAugmentor(_shared.ShowsOptions):
    """Gives each stain a random gain and offset; call it, or `fit` once and `augment` often.

    Parameters
    ----------
    method
        ``"vahadane"`` or ``"macenko"``.
    stain_matrix
        One row for each stain. Without it, the first image's is found, and kept for all others.
    sigma1, sigma2
        Each stain gets a gain within `sigma1` of 1, and an offset within `sigma2` of 0.
    p
        The share of the calls that change the image.
    augment_background
        Whether to change the glass as well.
    """

    def __init__(
        self,
        method: str = "vahadane",
        stain_matrix: ArrayLike | None = None,
        sigma1: float = 0.4,
        sigma2: float = 0.2,
        p: float = 1.0,
        *,
        augment_background: bool = False,
    ) -> None:
        self.method = _options.choice("method", str(method).lower(), ("vahadane", "macenko"))
        self.stain_matrix = stain_matrix
        self.sigma1 = _options.number("sigma1", sigma1)
        self.sigma2 = _options.number("sigma2", sigma2)
        self.p = _options.number("p", p, 0, 1)
        self.augment_background = augment_background
        self.stain_normalizer = get_normalizer(self.method)
        self._rng: np.random.Generator | None = None

    @property
    def rng(self) -> np.random.Generator:
        """The source of all draws. Unless one is assigned it is always new, so workers differ."""
        return self._rng or np.random.default_rng()

    @rng.setter
    def rng(self, generator: np.random.Generator) -> None:
        self._rng = generator

    def fit(self, img: ArrayLike, threshold: float = 0.85) -> None:
        """Separate the image; tissue is what has a lightness below `threshold`."""
        image = _family.rgb_bytes(img)
        if not self.augment_background:
            self.tissue_mask = get_luminosity_tissue_mask(image, threshold).ravel()
        if self.stain_matrix is None:
            self.stain_normalizer.fit(image)
            self.stain_matrix = self.stain_normalizer.stain_matrix_target
        self.source_concentrations = _family.concentrations(image, self.stain_matrix, None)
        self.n_stains = self.source_concentrations.shape[1]
        self.img_shape = image.shape
        self._image = np.asarray(img)

    def augment(self) -> Bytes:
        """Return a new version of the image as uint8, or by chance the image itself."""
        concentrations = _shared.fitted(self, "source_concentrations")
        generator = self.rng
        if generator.random() > self.p:
            return self._image
        draws = generator.uniform(-1, 1, (self.n_stains, 2))
        gains, offsets = np.zeros((2, 3))
        gains[: self.n_stains] = 1 + self.sigma1 * draws[:, 0]
        offsets[: self.n_stains] = self.sigma2 * draws[:, 1]
        self.alpha, self.beta = gains[self.n_stains - 1], offsets[self.n_stains - 1]

        planes = concentrations.reshape(*self.img_shape[:2], self.n_stains)
        rows = _shared.padded(_shared.stain_rows(_shared.fitted(self, "stain_matrix")))
        draw = _core.compat.draw_bytes(rows, 1)
        jitter = _core.compat.rescale(gains.tolist(), offsets.tolist())
        result = _shared.run(jitter.then(draw), planes, np.uint8)
        if not self.augment_background:
            is_glass = ~self.tissue_mask.reshape(self.img_shape[:2])
            _shared.restore(result, _shared.run(draw, planes, np.uint8), is_glass)
        return result

    def __call__(self, img: ArrayLike) -> Bytes:
        """Return a new version of `img`."""
        self.fit(img)
        return self.augment()
