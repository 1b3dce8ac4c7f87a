"""Stands in for StainTools 2.1, without SPAMS or OpenCV.

Images are uint8 RGB arrays of ``(height, width, 3)``, and stain matrices have one row for each
of hematoxylin and eosin.

Examples
--------
>>> from stainrs.compat import staintools
>>> from stainrs.datasets import synthetic_tissue
>>> normalizer = staintools.StainNormalizer(method="vahadane")
>>> normalizer.fit(synthetic_tissue(seed=1).image)
>>> normalizer.transform(synthetic_tissue(seed=2).image).shape
(256, 256, 3)
"""

from .miscellaneous.exceptions import TissueMaskException
from .miscellaneous.get_concentrations import get_concentrations
from .preprocessing.luminosity_standardizer import LuminosityStandardizer
from .preprocessing.read_image import read_image
from .reinhard_color_normalizer import ReinhardColorNormalizer
from .stain_augmentor import StainAugmentor
from .stain_extraction.macenko_stain_extractor import MacenkoStainExtractor
from .stain_extraction.vahadane_stain_extractor import VahadaneStainExtractor
from .stain_normalizer import StainNormalizer
from .tissue_masks.luminosity_threshold_tissue_locator import LuminosityThresholdTissueLocator
from .visualization.visualization import plot_image, plot_image_list, plot_row_colors

__all__ = [
    "LuminosityStandardizer",
    "LuminosityThresholdTissueLocator",
    "MacenkoStainExtractor",
    "ReinhardColorNormalizer",
    "StainAugmentor",
    "StainNormalizer",
    "TissueMaskException",
    "VahadaneStainExtractor",
    "get_concentrations",
    "plot_image",
    "plot_image_list",
    "plot_row_colors",
    "read_image",
]
