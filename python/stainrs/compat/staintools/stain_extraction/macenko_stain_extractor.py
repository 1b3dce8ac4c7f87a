"""Macenko's method."""

from ... import _shared
from ... import _staintools_family as _family
from ..._shared import Bytes, Floats
from ..miscellaneous.exceptions import TissueMaskException
from ..preprocessing.input_validation import checked
from .abc_stain_extractor import ABCStainExtractor


class MacenkoStainExtractor(_shared.ShowsOptions, ABCStainExtractor):
    """Finds stains by the method of Macenko et al. (ISBI 2009)."""

    @staticmethod
    def get_stain_matrix(
        I: Bytes, luminosity_threshold: float = 0.8, angular_percentile: float = 99
    ) -> Floats:
        """Return unit rows, ``(2, 3)``, at this percentile of the tissue's angles at each end."""
        image = checked(I)
        mask = _family.tissue_mask(image, luminosity_threshold, TissueMaskException)
        return _family.macenko(image, mask, angular_percentile, TissueMaskException)
