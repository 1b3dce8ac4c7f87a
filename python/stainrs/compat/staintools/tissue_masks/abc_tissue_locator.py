"""The base of the tissue locators."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from ..._shared import Bytes


class ABCTissueLocator(ABC):
    """Tells tissue from glass."""

    @staticmethod
    @abstractmethod
    def get_tissue_mask(I: Bytes) -> NDArray[np.bool_]:
        """Return where the tissue is, as ``(height, width)``."""
