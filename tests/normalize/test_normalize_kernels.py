"""The normalizers' statistics and passes, against NumPy at every vector level."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab

import stainrs as sr
from reference import normalize as reference
from reference.density import rgb_to_od, to_fractions
from support.checks import assert_same_picture, assert_same_recoloring
from support.labs import LAB_A, LAB_B, LAB_C, tissue
from support.strategies import DTYPES, as_dtype, images

pytestmark = pytest.mark.usefixtures("vector_level")
STAININGS = [tissue(LAB_A, (0.7, 1.2)), tissue(LAB_B, (1.4, 0.8), 1), tissue(LAB_C, (1, 1), 2)]
pairs = st.permutations(STAININGS).map(lambda order: order[:2])


def run(normalizer, image, pair):
    source = normalizer.estimate(pair[0])
    result = normalizer.fit(pair[1]).transform(image, source=source, channel_axis=-1)
    return result, source, normalizer.target


@given(images(DTYPES), st.permutations([tissue(LAB_A), tissue(LAB_C, (1.15, 0.9), 2)]))
def test_the_default_map(image, pair):
    result, source, target = run(sr.Normalizer(), image, pair)
    assert_same_recoloring(result, reference.matched(image, source, target), image)


@pytest.mark.parametrize(
    ("method", "solve"), [("macenko", "least_squares"), ("vahadane", "nonnegative")]
)
@given(images(DTYPES), pairs)
def test_the_published_maps(method, solve, image, pair):
    result, source, target = run(sr.Normalizer(method), image, pair)
    assert_same_picture(result, reference.published(image, source, target, solve))


@given(images(DTYPES), pairs)
def test_the_histogram_map(image, pair):
    result, source, target = run(sr.HistogramNormalizer(), image, pair)
    assert_same_recoloring(result, reference.histogram(image, source, target), image)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_reinhard_map(dtype):
    # Random colours would leave the gamut, where scikit-image clips in a way of its own.
    image = as_dtype(STAININGS[0][:61, :77], dtype)
    result, source, target = run(sr.ReinhardNormalizer(), image, STAININGS[:2])
    expected = reference.reinhard(image, source, target)
    np.testing.assert_allclose(
        to_fractions(result), to_fractions(expected), atol=1.01 / 255 if dtype == np.uint8 else 5e-4
    )


@pytest.mark.parametrize("index", range(len(STAININGS)))
@pytest.mark.parametrize("count", [3001, 4000])
def test_the_statistics(index, count):
    pixels = STAININGS[index].reshape(-1, 3)[::5]
    pixels = pixels[np.linalg.norm(rgb_to_od(pixels), axis=1) > 0.35][:count]
    image = pixels[None]

    colors, extremes, *_ = sr.Normalizer(white=1).estimate(image[:, :440]).native.tones
    expected = reference.tones(rgb_to_od(pixels[:440]))
    np.testing.assert_allclose([*colors, *extremes], expected, atol=0.005)

    lab = rgb2lab(pixels[:440])
    measured = sr.ReinhardNormalizer(white=1).estimate(image[:, :440]).statistics
    np.testing.assert_allclose(measured, [lab.mean(axis=0), lab.std(axis=0)], atol=0.05)

    measured = sr.HistogramNormalizer(white=1).estimate(image).statistics
    np.testing.assert_allclose(measured * 255, np.quantile(pixels, reference.LEVELS, 0), atol=1.3)
