import numpy as np
import pytest
from agreement import differences

from stainrs.compat import skimage as ours

theirs = pytest.importorskip("skimage.color", reason="needs scikit-image")
STAININGS = [name.removeprefix("rgb_from_") for name in dir(theirs) if name.startswith("rgb_from_")]


def error(name, *arguments, **options):
    results = [getattr(tool, name)(*arguments, **options) for tool in (ours, theirs)]
    return next(differences([results])).max(initial=0)


def test_hed(pairs):
    errors = [(error("rgb2hed", x), error("hed2rgb", theirs.rgb2hed(x))) for x, _ in pairs]
    print(f"the largest difference in {len(errors)} images: {np.max(errors):.1e}")
    assert np.max(errors) < 1e-5


@pytest.mark.parametrize("staining", STAININGS)
def test_matrices(staining, vector_level):
    names = f"rgb_from_{staining}", f"{staining}_from_rgb"
    for name in names:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12)
    matrix, inverse = (getattr(theirs, name) for name in names)
    colors = np.random.default_rng(0).integers(0, 256, (61, 47, 3), np.uint8)
    assert error("separate_stains", colors, inverse) < 1e-5
    assert error("separate_stains", colors, inverse[:, :2]) < 1e-5
    assert error("combine_stains", theirs.separate_stains(colors, inverse) - 0.01, matrix) < 1e-5


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "u4", "i2", "i8", "?", "f2", "f4", "f8"])
def test_dtypes(dtype):
    fractions = np.random.default_rng(0).uniform(-0.1, 1.6, (9, 11, 3))
    if np.issubdtype(dtype, np.integer):
        fractions = fractions.clip(0, 0.99) * np.iinfo(dtype).max
    values = (fractions > 0.5 if dtype == "?" else fractions).astype(dtype)
    assert error("rgb2hed", values) < 1e-5
    assert error("hed2rgb", values) < 1e-5


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3,), -1), ((7, 3), 1), ((3, 5, 4), 0), ((2, 3, 5, 4), -3), ((2, 1, 4, 5, 3), -1)],
)
def test_any_axes(shape, axis):
    values = np.random.default_rng(0).random(shape)
    assert error("rgb2hed", values, channel_axis=axis) < 1e-5
    assert error("hed2rgb", values / 10, channel_axis=axis) < 1e-5
