"""Pictures with known stains, glass and pen, for the tests of estimates."""

import numpy as np
from PIL import Image

import stainrs as sr
from reference.density import od_to_rgb

HE = sr.StainProfile([[0.62, 0.73, 0.29], [0.19, 0.88, 0.43]], names=["hematoxylin", "eosin"])
PENS = {"green": (40, 150, 110), "blue": (40, 100, 190), "navy": (20, 30, 120), "black": (25,) * 3}


def render(concentrations, profile=HE, white=1, noise=0.01, seed=0):
    od = concentrations @ profile.vectors
    return od_to_rgb(od + np.random.default_rng(seed).normal(0, noise, od.shape), white)


def scattered(shares, shape=(96, 96), seed=0):
    """Concentrations in which each pixel has one stain, with these chances, and a trace of all."""
    rng = np.random.default_rng(seed)
    chosen = np.eye(len(shares))[rng.choice(len(shares), shape, p=shares)]
    return chosen * rng.uniform(0.5, 1.5, (*shape, 1)) + rng.uniform(0, 0.03, chosen.shape)


def glass(shape, color=(243, 243, 243), noise=1.5):
    levels = np.random.default_rng(1).normal(color, noise, (*shape, 3))
    return levels.round().clip(0, 255).astype(np.uint8)


def surround(image, color, factor=2.25, noise=1.5):
    """`image` in the corner of a canvas whose sides are `factor` times as long."""
    height, width = image.shape[:2]
    canvas = glass((int(height * factor), int(width * factor)), color, noise)
    canvas[:height, :width] = image
    return canvas


def stroke(image, color, *, is_opaque=False):
    """`image` under a slanting pen stroke with soft edges, and where the stroke is solid."""
    y, x = np.indices(image.shape[:2])
    cover = np.clip((14 - abs(y - 0.5 * x - 30)) / 4, 0, 1)[..., None]
    color = np.array(color)
    inked = image * (1 - cover) + color * cover if is_opaque else image * (color / 255) ** cover
    return inked.round().astype(np.uint8), cover[..., 0] == 1


def read(path):
    return np.asarray(Image.open(path).convert("RGB"))
