"""Fast stain separation, normalization and augmentation for histopathology images."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ._core import __version__
from .augment import (
    Augmenter,
    HEDJitter,
    HSVJitter,
    RandStainNA,
    StainBank,
    StainJitter,
    StainMixup,
)
from .errors import (
    FileFormatError,
    ImageError,
    NotFittedError,
    NoTissueError,
    OptionError,
    ProfileError,
    StainError,
    StainingWarning,
    StainKeyError,
    StainMemoryError,
    StainTypeError,
)
from .estimators import (
    CustomEstimator,
    DefaultEstimator,
    Estimator,
    Macenko,
    Vahadane,
    VariationalBayes,
    estimate,
)
from .estimators.posterior import ConvergenceWarning, Posterior
from .estimators.tissue import tissue_mask
from .images.density import od_to_rgb, rgb_to_od
from .images.depth import bit_depth
from .measurement import Measurement, measure
from .normalize import (
    BaseNormalizer,
    HistogramNormalizer,
    Normalizer,
    ReinhardNormalizer,
    TissueColors,
    load_normalizer,
)
from .pipelines import Pipeline, density_map, recolor
from .profile import StainProfile
from .profile.presets import preset, preset_names
from .separation import Separation, separate
from .threads import get_num_threads, set_num_threads
from .transforms.base import Transform
from .transforms.standardize import Standardize

__all__ = [
    "Augmenter",
    "BaseNormalizer",
    "ConvergenceWarning",
    "CustomEstimator",
    "DefaultEstimator",
    "Estimator",
    "FileFormatError",
    "HEDJitter",
    "HSVJitter",
    "HistogramNormalizer",
    "ImageError",
    "Macenko",
    "Measurement",
    "NoTissueError",
    "Normalizer",
    "NotFittedError",
    "OptionError",
    "Pipeline",
    "Posterior",
    "ProfileError",
    "RandStainNA",
    "ReinhardNormalizer",
    "Separation",
    "StainBank",
    "StainError",
    "StainJitter",
    "StainKeyError",
    "StainMemoryError",
    "StainMixup",
    "StainProfile",
    "StainTypeError",
    "StainingWarning",
    "Standardize",
    "TissueColors",
    "Transform",
    "Vahadane",
    "VariationalBayes",
    "__version__",
    "bit_depth",
    "datasets",
    "density_map",
    "estimate",
    "get_num_threads",
    "load_normalizer",
    "measure",
    "metrics",
    "od_to_rgb",
    "preset",
    "preset_names",
    "recolor",
    "rgb_to_od",
    "separate",
    "set_num_threads",
    "tissue_mask",
]

if TYPE_CHECKING:
    from . import datasets, metrics
else:

    def __getattr__(name: str) -> ModuleType:
        # Every loader worker imports stainrs, so what few of them need waits until it is used.
        if name in ("batch", "cohort", "datasets", "files", "metrics", "slides", "torch"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
