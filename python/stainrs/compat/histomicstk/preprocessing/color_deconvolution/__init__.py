"""Finding stains, and separating them."""

from .color_convolution import color_convolution
from .color_deconvolution import (
    _reorder_stains,
    color_deconvolution,
    color_deconvolution_routine,
    stain_unmixing_routine,
)
from .complement_stain_matrix import complement_stain_matrix
from .find_stain_index import find_stain_index
from .rgb_separate_stains_macenko_pca import rgb_separate_stains_macenko_pca
from .rgb_separate_stains_xu_snmf import rgb_separate_stains_xu_snmf
from .separate_stains_macenko_pca import separate_stains_macenko_pca
from .separate_stains_xu_snmf import separate_stains_xu_snmf
from .stain_color_map import stain_color_map

__all__ = [
    "_reorder_stains",
    "color_convolution",
    "color_deconvolution",
    "color_deconvolution_routine",
    "complement_stain_matrix",
    "find_stain_index",
    "rgb_separate_stains_macenko_pca",
    "rgb_separate_stains_xu_snmf",
    "separate_stains_macenko_pca",
    "separate_stains_xu_snmf",
    "stain_color_map",
    "stain_unmixing_routine",
]
