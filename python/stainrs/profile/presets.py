"""Published stain vectors."""

from functools import cache

from .. import _options
from . import StainProfile
from ._roles import HEMATOXYLIN

__all__ = ["preset", "preset_names"]

# Ruifrok and Johnston (2001), at the two decimals of their paper.
_RUIFROK_HE = {"hematoxylin": (0.65, 0.70, 0.29), "eosin": (0.07, 0.99, 0.11)}

# Several matrices of Landini's Colour Deconvolution plugin share this row, and `HEMATOXYLIN`.
_DAB = (0.268, 0.570, 0.776)

PUBLISHED = {
    "he": _RUIFROK_HE,
    "hed": _RUIFROK_HE | {"dab": (0.27, 0.57, 0.78)},
    "he_qupath": _RUIFROK_HE | {"eosin": (0.2159, 0.8012, 0.5581)},
    # The rest are the plugin's.
    "hdab": {"hematoxylin": HEMATOXYLIN, "dab": _DAB},
    "haec": {"hematoxylin": HEMATOXYLIN, "aec": (0.2743, 0.6796, 0.6803)},
    "hpas": {"hematoxylin": (0.644211, 0.716556, 0.266844), "pas": (0.175411, 0.972178, 0.154589)},
    "giemsa": {
        "methylene_blue": (0.834750233, 0.513556283, 0.196330403),
        "eosin": (0.092789, 0.954111, 0.283111),
    },
    "masson": {
        "methyl_blue": (0.7995107, 0.5913521, 0.10528667),
        "ponceau_fuchsin": (0.09997159, 0.73738605, 0.6680326),
    },
    "azan": {
        "aniline_blue": (0.853033, 0.508733, 0.112656),
        "azocarmine": (0.09289875, 0.8662008, 0.49098468),
        "orange_g": (0.10732849, 0.36765403, 0.9237484),
    },
    "alcian_blue": {
        "alcian_blue": (0.874622, 0.457711, 0.158256),
        "hematoxylin": (0.552556, 0.7544, 0.353744),
    },
    "feulgen": {
        "feulgen": (0.46420921, 0.83008335, 0.30827187),
        "light_green": (0.94705542, 0.25373821, 0.19650764),
    },
    "methyl_green_dab": {"methyl_green": (0.98003, 0.144316, 0.133146), "dab": _DAB},
    "fast_red_blue_dab": {
        "fast_red": (0.21393921, 0.85112669, 0.47794022),
        "fast_blue": (0.74890292, 0.60624161, 0.26731082),
        "dab": _DAB,
    },
}


def preset(name: str) -> StainProfile:
    """Return the published vectors of a staining, on a white of 1.

    Parameters
    ----------
    name
        One of `preset_names`. ``"he"`` and ``"hed"`` are from [1]_, ``"he_qupath"`` is the default
        H&E of [2]_, and the others are from [3]_.

    References
    ----------
    .. [1] Ruifrok and Johnston, "Quantification of histochemical staining by color deconvolution",
       Analytical and Quantitative Cytology and Histology 23(4), 2001.
    .. [2] Bankhead et al., "QuPath: Open source software for digital pathology image analysis",
       Scientific Reports 7, 2017.
    .. [3] Landini, Martinelli and Piccinini, "Colour deconvolution: stain unmixing in histological
       imaging", Bioinformatics 37(10), 2021, and its plugin for ImageJ.

    Examples
    --------
    >>> preset("hdab").names
    ('hematoxylin', 'dab')
    """
    return _profile(_options.choice("the preset", name, PUBLISHED))


def preset_names() -> tuple[str, ...]:
    """Return the names that `preset` takes.

    Examples
    --------
    >>> [name for name in preset_names() if "aec" in preset(name).names]
    ['haec']
    """
    return tuple(PUBLISHED)


@cache
def _profile(name: str) -> StainProfile:
    stains = PUBLISHED[name]
    return StainProfile(list(stains.values()), names=list(stains))
