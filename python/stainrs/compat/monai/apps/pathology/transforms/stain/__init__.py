"""The stain transforms, of arrays and of dictionaries."""

from .array import ExtractHEStains, NormalizeHEStains
from .dictionary import (
    ExtractHEStainsD,
    ExtractHEStainsd,
    ExtractHEStainsDict,
    NormalizeHEStainsD,
    NormalizeHEStainsd,
    NormalizeHEStainsDict,
)

__all__ = [
    "ExtractHEStains",
    "ExtractHEStainsD",
    "ExtractHEStainsDict",
    "ExtractHEStainsd",
    "NormalizeHEStains",
    "NormalizeHEStainsD",
    "NormalizeHEStainsDict",
    "NormalizeHEStainsd",
]
