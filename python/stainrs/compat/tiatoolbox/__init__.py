"""Stands in for the stain modules of tiatoolbox 2.1, and the helpers that they use.

Images are RGB arrays of ``(height, width, 3)`` in 0..255, and stain matrices have one row for each
stain.

Examples
--------
>>> from stainrs.compat.tiatoolbox.tools import stainnorm
>>> from stainrs.datasets import synthetic_tissue
>>> normalizer = stainnorm.get_normalizer("macenko")
>>> normalizer.fit(synthetic_tissue(seed=1).image)
>>> normalizer.transform(synthetic_tissue(seed=2).image).shape
(256, 256, 3)
"""

from .._shared import shorten_paths
from . import tools, utils
from .tools import stainaugment, stainextract, stainnorm
from .utils import exceptions

__all__ = ["exceptions", "stainaugment", "stainextract", "stainnorm", "tools", "utils"]

shorten_paths(__name__, exceptions, stainaugment, stainextract, stainnorm)
