"""Stands in for the stain transforms of `monai.apps.pathology` 1.6, without MONAI or PyTorch.

Images are arrays of ``(height, width, 3)`` in 0..255, and stain matrices have one *column* for each
stain.

Examples
--------
>>> from stainrs.compat.monai import NormalizeHEStainsd
>>> from stainrs.datasets import synthetic_tissue
>>> NormalizeHEStainsd("image")({"image": synthetic_tissue().image})["image"].shape
(256, 256, 3)
"""

from .apps.pathology import *  # noqa: F403
