"""A table of one stain's amount in many files, or in their regions."""

from .rows import Row
from .run import measure

__all__ = ["Row", "measure"]
