"""The base of the extractors."""

from abc import ABC, abstractmethod

from ..._shared import Bytes, Floats


class ABCStainExtractor(ABC):
    """A subclass can be assigned to the `extractor` of a normalizer or an augmentor."""

    @staticmethod
    @abstractmethod
    def get_stain_matrix(I: Bytes) -> Floats:
        """Return one row of density for each stain."""
