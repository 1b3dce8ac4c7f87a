"""Random changes of an image's concentrations."""

import numpy as np

from ... import _core, _options
from .. import _shared
from .._shared import Bytes, Floats
from ._extractors import extractor
from .miscellaneous.get_concentrations import get_concentrations
from .preprocessing.input_validation import checked
from .tissue_masks.luminosity_threshold_tissue_locator import LuminosityThresholdTissueLocator


class StainAugmentor(_shared.ShowsOptions):
    """Draws one image again and again, with randomly changed concentrations.

    Parameters
    ----------
    method
        ``"macenko"`` or ``"vahadane"``.
    sigma1, sigma2
        Each stain gets a gain within `sigma1` of 1, and an offset within `sigma2` of 0.
    augment_background
        Whether to change the glass as well.
    """

    def __init__(
        self,
        method: str,
        sigma1: float = 0.2,
        sigma2: float = 0.2,
        augment_background: bool = True,
    ) -> None:
        self.method = method
        self.extractor = extractor(method)
        self.sigma1 = _options.number("sigma1", sigma1)
        self.sigma2 = _options.number("sigma2", sigma2)
        self.augment_background = augment_background

    def fit(self, I: Bytes) -> None:
        """Separate the image that `pop` will draw."""
        image = checked(I)
        self.stain_matrix = self.extractor.get_stain_matrix(image)
        self.source_concentrations = get_concentrations(image, self.stain_matrix)
        self.tissue_mask = LuminosityThresholdTissueLocator.get_tissue_mask(image).ravel()
        self.image_shape = image.shape
        self.n_stains = 2

    def pop(self) -> Floats:
        """Return a new version of the image as float64 in 0..255, by NumPy's global generator."""
        source = _shared.fitted(self, "source_concentrations")
        if not self.augment_background:
            source = np.array([*source.T, ~self.tissue_mask], np.float32).T
        jitter = _shared.jitter(_shared.global_draws(), self.sigma1, self.sigma2)
        rows = _shared.padded(_shared.stain_rows(self.stain_matrix))
        pipeline = jitter.then(_core.compat.draw_floats(rows, 255))
        return _shared.run(pipeline, source.reshape(*self.image_shape[:2], -1), np.float64)
