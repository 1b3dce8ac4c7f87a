"""Inputs for hypothesis."""

import numpy as np
from hypothesis import strategies as st

import stainrs as sr

DTYPES = [np.uint8, np.uint16, np.float32, np.float64]
seeds = st.integers(0, 2**32 - 1)
whites = st.sampled_from([1, 240 / 255, (0.98, 0.9, 0.8)])
# Sides on either side of a vector and of a block of pixels.
sides = st.integers(1, 40) | st.sampled_from([63, 129])


def full_scale(dtype):
    return np.iinfo(dtype).max if np.issubdtype(dtype, np.integer) else 1


def as_dtype(image, dtype):
    """The same 8-bit picture in another dtype."""
    return (
        (image * (full_scale(dtype) / 255)).round(0 if full_scale(dtype) > 1 else 16).astype(dtype)
    )


@st.composite
def images(draw, dtypes=(np.uint8,)):
    """Random colours of odd shapes, with black and saturated values among them."""
    dtype = draw(st.sampled_from(dtypes))
    rng = np.random.default_rng(draw(seeds))
    values = rng.uniform(-0.05, 1.05, (draw(sides), draw(sides), 3)).clip(0, 1)
    return (values * full_scale(dtype)).astype(dtype)


@st.composite
def profiles(draw, n_stains=(1, 2, 3)):
    """Plausible stains, in any order, on any white."""
    rng = np.random.default_rng(draw(seeds))
    vectors = np.abs(sr.preset("hed").vectors + rng.uniform(-0.12, 0.12, (3, 3)))
    count = draw(st.sampled_from(n_stains))
    return sr.StainProfile(rng.permutation(vectors)[:count], white=draw(whites))
