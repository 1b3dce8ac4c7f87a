import pickle

import numpy as np
import pytest
from PIL import Image

import stainrs as sr
from support.methods import every_recolorer, fitted
from support.strategies import DTYPES, as_dtype, full_scale

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardize(transform):
    return sr.Standardize(transform, mean=MEAN, std=STD)


def assert_standardized(actual, image, top, levels=1e-3):
    """`actual` is `image`, whose full scale is `top`, to within so many 8-bit levels."""
    assert actual.dtype == np.float32
    assert actual.flags.c_contiguous
    fractions = np.moveaxis(actual, -3, -1) * STD + MEAN
    np.testing.assert_allclose(fractions, image[..., :3] / top, rtol=0, atol=levels / 255)


@every_recolorer
@pytest.mark.parametrize("dtype", DTYPES)
def test_it_equals_the_separate_steps(name, dtype, tile):
    image, transform = as_dtype(tile, dtype), fitted(name)
    image[:9] = 0
    actual, expected = standardize(transform)(image, draw=1), transform(image, draw=1)
    # A level that lies half way may be rounded either way.
    assert_standardized(actual, expected, full_scale(dtype), 1.001 if dtype == np.uint8 else 0.01)
    off = np.abs(np.moveaxis(actual, 0, -1) * STD + MEAN - expected / full_scale(dtype))
    assert (off > 0.01 / 255).mean() < 1e-3


@pytest.mark.parametrize("shape", [(1, 1), (1, 65), (7, 9), (128, 160)])
def test_without_a_transform_it_only_scales(vector_level, tile, shape):
    image = tile[: shape[0], : shape[1]]
    assert_standardized(standardize(None)(image, channel_axis=-1), image, 255)


def test_every_layout_and_container_gives_the_same_floats(vector_level, tile):
    transform = standardize(sr.HEDJitter(seed=0))
    expected = transform(tile, draw=0)
    rgba = np.dstack([tile, tile[..., 0]])
    first = np.ascontiguousarray(tile.transpose(2, 0, 1))
    for image in (
        rgba,
        rgba[..., :3],
        first,
        tile[..., ::-1].copy()[..., ::-1],
        Image.fromarray(tile),
    ):
        np.testing.assert_array_equal(transform(image, draw=0), expected)


def test_each_image_of_a_batch_gets_its_own_draw_and_labels_pass(tile):
    jitter, batch = sr.HEDJitter(seed=0), np.stack([tile, tile])
    actual, label = standardize(jitter)(batch, 7, draw=[0, 1])
    assert label == 7
    assert (actual[0] != actual[1]).any()
    assert_standardized(actual, jitter(batch, draw=[0, 1]), 255)


@pytest.mark.parametrize("name", [None, "Normalizer", "HEDJitter"])
def test_twelve_bit_data_fill_the_range(tile, name):
    image, transform = (tile * (4095 / 255)).round().astype(np.uint16), name and fitted(name)
    expected = transform(image, draw=0) if transform else image
    assert_standardized(standardize(transform)(image, draw=0), expected, 4095, 0.05)


def test_out_may_be_the_input(tile):
    image = np.ascontiguousarray(as_dtype(tile, np.float32).transpose(2, 0, 1))
    assert standardize(None)(image, out=image) is image
    assert_standardized(image, tile, 255)


def test_it_pickles_and_shows_its_settings(tile):
    transform = standardize(sr.HEDJitter(seed=0))
    copy = pickle.loads(pickle.dumps(transform))
    np.testing.assert_array_equal(copy(tile, draw=0), transform(tile, draw=0))
    assert repr(copy) == f"Standardize({transform.transform!r}, mean={[*MEAN]}, std={[*STD]})"


@pytest.mark.parametrize(
    ("mean", "std", "cause"),
    [
        ((123.7, 116.3, 103.5), STD, "divide figures for 0..255"),
        (MEAN, 0, "std must be from"),
        (np.nan, STD, "mean must be from"),
        (MEAN[:2], STD, "one number or three"),
    ],
)
def test_figures_on_another_scale_are_refused(mean, std, cause):
    with pytest.raises(sr.OptionError, match=cause):
        sr.Standardize(None, mean=mean, std=std)


@pytest.mark.parametrize("transform", [np.flipud, sr.HEDJitter, standardize(None)])
def test_only_our_own_transforms_can_share_the_pass(transform):
    with pytest.raises(sr.StainTypeError, match="a normalizer, an augmenter or None"):
        standardize(transform)
