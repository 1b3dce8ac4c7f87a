"""Find the inputs whose staining is unlike their cohort's, as values, a web page and a table."""

from .findings import Finding, Flag
from .reporting import report

__all__ = ["Finding", "Flag", "report"]
