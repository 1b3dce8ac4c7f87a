import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stainrs as sr
from reference import density as reference
from stainrs import _core
from stainrs.images.inputs import Images
from support.checks import assert_same_picture
from support.strategies import DTYPES, images, profiles, whites

pytestmark = pytest.mark.usefixtures("vector_level")


@given(images(DTYPES), whites)
def test_density_matches_the_reference(image, white):
    expected = reference.rgb_to_od(image, white)
    np.testing.assert_allclose(sr.rgb_to_od(image, white=white), expected, atol=2e-6)


@given(images([np.float32, np.float64]), whites, st.sampled_from(DTYPES))
def test_intensity_matches_the_reference(image, white, dtype):
    od = image * 9 - 2
    actual = sr.od_to_rgb(od, white=white, dtype=dtype)
    assert_same_picture(actual, reference.od_to_rgb(od.astype(float), white, dtype))


@pytest.mark.parametrize(("dtype", "top"), [(np.uint8, 255), (np.uint16, 4095), (np.uint16, 65535)])
@pytest.mark.parametrize("glass", [1, 240 / 255])
def test_every_level_above_the_floor_survives_a_round_trip(dtype, top, glass):
    white = glass * top / np.iinfo(dtype).max
    levels = np.arange(np.ceil(top * glass / 255), top + 1).astype(dtype)
    image = np.stack([levels] * 3, axis=-1)[None]
    back = sr.od_to_rgb(sr.rgb_to_od(image, white=white), white=white, dtype=dtype)
    np.testing.assert_array_equal(back, image)


def test_huge_densities_saturate():
    assert sr.od_to_rgb(np.array([[[-1e20, 1e20, 0]]])).tolist() == [[[255, 0, 255]]]


@given(images(DTYPES), profiles())
def test_least_squares_matches_the_reference(image, profile):
    expected = reference.least_squares(reference.rgb_to_od(image, profile.white), profile.vectors)
    np.testing.assert_allclose(sr.separate(image, profile).concentrations, expected, atol=3e-5)


@given(images(), profiles(), st.sampled_from([0, 0.01, 0.1]))
def test_nonnegative_concentrations_match_the_reference(image, profile, sparsity):
    pipeline = _core.Pipeline.unmix(profile.native, True, sparsity)
    actual = Images(image).to_floats(pipeline, profile.n_stains)
    od = reference.rgb_to_od(image, profile.white)
    assert actual.min() >= 0
    np.testing.assert_allclose(
        actual, reference.nonnegative(od, profile.vectors, sparsity), atol=1e-4
    )
