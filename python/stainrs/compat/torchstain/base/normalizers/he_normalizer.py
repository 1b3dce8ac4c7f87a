"""The base of the normalizers."""

from ..._normalizers import HENormalizer

__all__ = ["HENormalizer"]
