"""H-DAB images whose counts are known exactly."""

import numpy as np

import stainrs as sr

#: Hematoxylin and DAB in log10 units, and the share of patches that have them.
PATCHES = {
    "glass": (0, 0, 0.3),
    "pale": (0.09, 0.01, 0.2),
    "nuclei": (0.5, 0.02, 0.2),
    "weak": (0.15, 0.3, 0.15),
    "moderate": (0.2, 0.5, 0.1),
    "strong": (0.1, 0.9, 0.05),
}
THRESHOLDS = (0.2, 0.4, 0.6)


def ihc_scene(shape=(256, 320), white=(0.95, 0.95, 0.95), seed=0):
    """Return floats in 0..1, and each pixel's place in PATCHES."""
    rng = np.random.default_rng(seed)
    table = np.array(list(PATCHES.values()))
    kinds = rng.choice(len(table), [-(-side // 16) for side in shape], p=table[:, 2])
    kinds = kinds.repeat(16, 0).repeat(16, 1)[: shape[0], : shape[1]]
    amounts = table[kinds, :2] * rng.uniform(0.9, 1.1, (*shape, 2))
    density = amounts @ sr.preset("hdab").vectors + rng.normal(0, 0.002, (*shape, 3))
    return np.clip(10**-density * white, 0, 1), kinds


def at_bits(image, bits=8):
    return np.rint(image * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)


def true_share(kinds):
    return (kinds >= 3).sum() / (kinds >= 1).sum()
