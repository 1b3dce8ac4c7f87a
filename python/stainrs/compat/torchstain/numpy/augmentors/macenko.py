"""Random concentrations of Macenko's stains, for arrays."""

from ..._augmentor import MacenkoAugmentor
from ..._backend import Backend


class NumpyMacenkoAugmentor(MacenkoAugmentor):
    """Takes arrays of ``(height, width, 3)`` in 0..255."""

    conventions = Backend()
