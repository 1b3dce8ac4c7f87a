"""Vahadane's method."""

from ... import _shared
from ... import _staintools_family as _family
from ..._shared import Bytes, Floats
from ..miscellaneous.exceptions import TissueMaskException
from ..preprocessing.input_validation import checked
from .abc_stain_extractor import ABCStainExtractor


class VahadaneStainExtractor(_shared.ShowsOptions, ABCStainExtractor):
    """Finds stains by the sparse NMF of Vahadane et al. (IEEE TMI 2016), run to convergence."""

    @staticmethod
    def get_stain_matrix(
        I: Bytes, luminosity_threshold: float = 0.8, regularizer: float = 0.1
    ) -> Floats:
        """Return unit rows, ``(2, 3)``; `regularizer` weighs the concentrations' sparsity."""
        image = checked(I)
        mask = _family.tissue_mask(image, luminosity_threshold, TissueMaskException)
        return _family.vahadane(image, mask, regularizer)
