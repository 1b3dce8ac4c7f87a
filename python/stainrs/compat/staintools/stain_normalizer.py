"""Normalization by stain matrices."""

from .. import _staintools_family as _family
from .._shared import Bytes
from ._extractors import extractor
from .preprocessing.input_validation import checked


class StainNormalizer(_family.MatrixNormalizer):
    """Gives images the stain matrix and the stain strengths of a target.

    Parameters
    ----------
    method
        ``"macenko"`` or ``"vahadane"``.
    """

    sparsity = _family.SPARSITY

    def __init__(self, method: str) -> None:
        self.method = method
        self.extractor = extractor(method)

    def fit(self, target: Bytes) -> None:
        """Learn the target's stains."""
        self.learn(checked(target))

    def transform(self, I: Bytes) -> Bytes:
        """Return the image in the target's stains."""
        return self.redraw(checked(I))
