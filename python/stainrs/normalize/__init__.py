"""Normalizers: give images the colours of a target."""

from typing import Any

from .. import _storage
from ..errors import FileFormatError
from .base import BaseNormalizer
from .colors import TissueColors
from .stains import Normalizer
from .statistical import HistogramNormalizer, ReinhardNormalizer

__all__ = [
    "BaseNormalizer",
    "HistogramNormalizer",
    "Normalizer",
    "ReinhardNormalizer",
    "TissueColors",
    "load_normalizer",
]


def load_normalizer(path: _storage.PathLike) -> BaseNormalizer[Any]:
    """Read a saved normalizer of any of the three classes.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import stainrs as sr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "lab.json")
    ...     sr.ReinhardNormalizer().fit(sr.datasets.synthetic_tissue().image).save(path)
    ...     type(sr.load_normalizer(path)).__name__
    'ReinhardNormalizer'
    """
    found = _storage.read(path)["format"]
    for kind in (Normalizer, ReinhardNormalizer, HistogramNormalizer):
        if found == f"stainrs.{kind.file_kind}":
            return kind.load(path)
    hint = "; use Normalizer().fit(StainProfile.load(path))" if found == "stainrs.profile" else ""
    raise FileFormatError(f"{path} holds a {found}, not a normalizer{hint}")
