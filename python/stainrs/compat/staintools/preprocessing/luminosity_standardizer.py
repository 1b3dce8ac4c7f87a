"""Brightening an image."""

from .... import _core, _options
from ... import _shared
from ... import _staintools_family as _family
from ..._shared import Bytes
from .input_validation import checked


class LuminosityStandardizer(_shared.ShowsOptions):
    """Brightens an image until its glass is white."""

    @staticmethod
    def standardize(I: Bytes, percentile: float = 95) -> Bytes:
        """Scale lightness so that this percentile of it saturates."""
        image = checked(I, drop_alpha=True)
        percentile = _options.number("percentile", percentile, 0, 100)
        level = _core.compat.lightness_percentile(image, percentile)
        return _family.recolor_lab(image, (255 / level if level > 0 else 1, 1, 1), (0, 0, 0))
