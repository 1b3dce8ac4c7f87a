"""The images that benchmarks run on."""

from functools import cache
from pathlib import Path

import numpy as np

import stainrs as sr
from stainrs.files import read_image


def read_rgb(path: Path) -> np.ndarray:
    return np.ascontiguousarray(read_image(path)[..., :3])


def load_tiles(paths: list[Path], size: int, count: int = 4) -> list[np.ndarray]:
    """Return square 8-bit tiles from different images, mirrored where an image is too small."""
    if paths:
        images = [read_rgb(paths[index * len(paths) // count]) for index in range(count)]
    else:
        images = [_drawn(seed) for seed in range(count)]
    return [fit_to(image, size, size) for image in images]


@cache
def _drawn(seed: int) -> np.ndarray:
    return sr.datasets.synthetic_tissue((1024, 1024), seed=seed).image


def fit_to(image: np.ndarray, height: int, width: int) -> np.ndarray:
    padding = [(0, max(height - image.shape[0], 0)), (0, max(width - image.shape[1], 0)), (0, 0)]
    return np.pad(image, padding, mode="symmetric")[:height, :width].copy()
