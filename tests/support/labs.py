"""Synthetic pictures of what users bring: other labs, blank tiles, glass, pen and single stains."""

from functools import cache

import numpy as np
from skimage.color import rgb2lab

import stainrs as sr
from support.scenes import PENS, glass, render

HE = ["hematoxylin", "eosin"]
LAB_A = sr.StainProfile([[0.62, 0.73, 0.29], [0.19, 0.88, 0.43]], names=HE, white=0.97)
LAB_B = sr.StainProfile([[0.52, 0.76, 0.39], [0.28, 0.82, 0.50]], names=HE, white=0.95)
LAB_C = sr.StainProfile([[0.68, 0.70, 0.22], [0.12, 0.93, 0.33]], names=HE, white=0.98)
HDAB = sr.StainProfile(sr.preset("hdab").vectors, names=["hematoxylin", "dab"], white=0.97)
SHAPE = (160, 160)


@cache
def concentrations(seed=0):
    return sr.datasets.synthetic_tissue(SHAPE, seed=seed).concentrations


def draw(amounts, profile=LAB_A):
    image = render(amounts, profile, profile.white, noise=0.008)
    image.flags.writeable = False
    return image


@cache
def tissue(profile=LAB_A, gains=(1, 1), seed=0):
    """Glands in stroma; the same seed gives the same tissue in any staining."""
    return draw(concentrations(seed) * gains, profile)


def cells(share, profile=LAB_A):
    """Tissue of which `share` is nuclei, and the mask of those."""
    rng = np.random.default_rng(1)
    is_nucleus = rng.random(SHAPE) < share
    typical = np.where(is_nucleus[..., None], [1.35, 0.1], [0.1, 0.65])
    return draw(typical * rng.uniform(0.8, 1.2, (*SHAPE, 2)), profile), is_nucleus


def stroma(profile=LAB_A):
    """Thin and dense fibres without any nucleus."""
    eosin = concentrations()[..., 1] * np.linspace(0.6, 2, SHAPE[1])
    return draw(np.stack([0.06 * eosin, eosin], axis=-1), profile)


def beside(image, extra):
    return np.concatenate([image, extra], axis=1)


def with_glass(image, level=247):
    """`image`, followed by four times as much glass."""
    return beside(image, glass((len(image), 4 * image.shape[1]), level))


def with_pen(image, color, level=247):
    """`image`, followed by a strip of glass with a wavy, soft-edged stroke."""
    rows, columns = np.mgrid[: len(image), :64]
    cover = np.clip((20 - abs(columns - 32 - 8 * np.sin(rows / 30))) / 4, 0, 1)[..., None]
    strip = glass((len(image), 64), level) * (np.array(PENS[color]) / 255) ** cover
    return beside(image, np.rint(strip).astype(np.uint8))


def _speck():
    image = glass(SHAPE)
    image[5:8, 5:8] = (120, 60, 140)
    return image


BLANKS = {
    "white": np.full((*SHAPE, 3), 255, np.uint8),
    "noisy glass": glass(SHAPE, 236, noise=3),
    "black": np.zeros((*SHAPE, 3), np.uint8),
    "glass and padding": beside(glass(SHAPE), np.zeros((*SHAPE, 3), np.uint8)),
    "a few tissue pixels": _speck(),
    "one pixel": np.array([[[120, 60, 140]]], np.uint8),
}


def color_gap(a, b):
    """The mean CIE76 distance between two pictures, or two sets of colours in 0..255."""
    return np.linalg.norm(rgb2lab(a / 255) - rgb2lab(b / 255), axis=-1).mean()


def dark_blue_share(image):
    return np.mean((rgb2lab(image)[..., 0] < 50) & (image[..., 2] > image[..., 0]))


def angles(a, b):
    """Degrees between the vectors of two profiles."""
    return np.degrees(np.arccos(np.sum(a.vectors * b.vectors, axis=1).clip(-1, 1)))
