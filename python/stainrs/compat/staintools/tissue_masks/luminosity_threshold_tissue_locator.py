"""Tissue as what is dark."""

import numpy as np
from numpy.typing import NDArray

from ... import _shared
from ... import _staintools_family as _family
from ..._shared import Bytes
from ..miscellaneous.exceptions import TissueMaskException
from ..preprocessing.input_validation import checked
from .abc_tissue_locator import ABCTissueLocator


class LuminosityThresholdTissueLocator(_shared.ShowsOptions, ABCTissueLocator):
    """Tells tissue from glass by lightness."""

    @staticmethod
    def get_tissue_mask(I: Bytes, luminosity_threshold: float = 0.8) -> NDArray[np.bool_]:
        """Return where lightness, in 0..1, is below the threshold, as ``(height, width)``.

        Raises `TissueMaskException` if that is nowhere.
        """
        image = checked(I, drop_alpha=True)
        return _family.tissue_mask(image, luminosity_threshold, TissueMaskException)
