"""The sample behind an estimate: layouts, masks, and merging."""

import pickle
from functools import reduce

import numpy as np
import pytest

import stainrs as sr
from reference.estimate import angles
from support import strategies
from support.scenes import HE, glass, render, scattered

VAHADANE = sr.Vahadane()


@pytest.fixture(scope="module")
def tiles():
    return np.stack([render(scattered([0.3, 0.7], (64, 80), seed)) for seed in range(40)])


def merged(summaries):
    return reduce(lambda a, b: a.merge(b), summaries)


@pytest.mark.parametrize("dtype", strategies.DTYPES)
def test_dtype_and_layout_make_no_difference(tile, dtype):
    image = strategies.as_dtype(tile, dtype)
    opaque = np.full_like(image[..., :1], strategies.full_scale(dtype))
    views = [
        image,
        np.asfortranarray(image),
        image.transpose(2, 0, 1).copy(),
        image[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        np.dstack([image, opaque]),
        image[None],
    ]
    found, expected = sr.estimate(image), sr.estimate(tile)
    assert all(sr.estimate(view) == found for view in views)
    for name in ("vectors", "white", "strength", "diagnostics"):
        np.testing.assert_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("shape", [(1, 4001), (4001, 1), (2, 2000), (61, 61), (60, 64)])
def test_a_small_image_is_sampled_whole(shape):
    concentrations = scattered([0.5, 0.5], shape)
    concentrations[np.random.default_rng(0).random(shape) < 0.4] = 0
    profile = sr.Vahadane(white=1).estimate(render(concentrations))
    assert profile.diagnostics["tissue_pixels"] == concentrations.any(axis=-1).sum()


@pytest.mark.parametrize("shape", [(224, 224), (356, 256), (572, 572), (576, 576), (700, 333)])
def test_the_sample_covers_the_image_evenly(shape):
    tissue, estimator = render(scattered([0.5, 0.5], shape)), sr.Vahadane(white=1)
    rng = np.random.default_rng(0)
    for index in range(10):
        squares = rng.random((shape[0] // 8 + 1, shape[1] // 8 + 1)) < 0.4
        is_tissue = squares.repeat(8, 0).repeat(8, 1)[: shape[0], : shape[1]]
        summary = estimator.summarize(tissue | np.uint8(255) * ~is_tissue[..., None], index=index)
        found = estimator.from_summary(summary).diagnostics["tissue_fraction"]
        # Two standard errors of a random sample of this size.
        assert found == pytest.approx(is_tissue.mean(), abs=0.01)


def test_pixels_outside_the_mask_have_no_effect(tile):
    mask = np.zeros(tile.shape[:2], bool)
    mask[20:100, 30:] = True
    noise = np.random.default_rng(0).integers(256, size=tile.shape, dtype=np.uint8)
    profile = sr.estimate(tile, mask=mask)
    assert sr.estimate(np.where(mask[..., None], tile, noise), mask=mask) == profile
    assert angles(profile.vectors, sr.estimate(tile[20:100, 30:]).vectors).max() < 1
    assert sr.estimate(tile, mask=np.zeros_like(mask)).status == "blank"


def test_a_tiny_mask_on_a_large_image_is_enough(tile):
    image, mask = np.tile(tile, (8, 8, 1)), np.zeros((1024, 1280), bool)
    mask[:40, :40] = True
    found = sr.estimate(image, mask=mask).diagnostics["tissue_pixels"]
    assert found == pytest.approx(sr.tissue_mask(tile)[:40, :40].sum(), rel=0.05)


def test_order_grouping_and_threads_make_no_difference(tiles, threads):
    expected = VAHADANE.estimate(tiles)
    parts = [VAHADANE.summarize(tile, index=index) for index, tile in enumerate(tiles)]
    parts = pickle.loads(pickle.dumps(parts))
    assert VAHADANE.from_summary(merged(parts[::-1])) == expected
    assert VAHADANE.from_summary(merged(parts[::2]).merge(merged(parts[1::2]))) == expected
    assert VAHADANE.estimate(iter([tiles[:7], *tiles[7:]])) == expected
    for count in (1, 3):
        threads(count)
        assert VAHADANE.estimate(tiles) == expected


def test_a_summary_stays_small_and_counts_everything(tiles):
    few, many = (VAHADANE.summarize([tiles] * repeats) for repeats in (1, 25))
    assert len(pickle.dumps(many)) <= len(pickle.dumps(few)) + 16
    found = VAHADANE.from_summary(many).diagnostics["tissue_pixels"]
    assert found == pytest.approx(25 * tiles[..., 0].size, rel=0.02)


def test_images_count_by_their_area():
    def uniform(strength, side):
        return render(strength * (scattered([0.5, 0.5], (side, side)) > 0.1))

    # The dense image holds the 99th percentile only if it is over 2% of the area.
    large = uniform(0.6, 400)
    assert sr.estimate([large, uniform(1.5, 40)]).strength.max() < 0.8
    assert sr.estimate([large, uniform(1.5, 80)]).strength.min() > 1.3


def test_blank_images_leave_the_vectors_alone(tile):
    estimator = sr.Vahadane(white=0.97)
    pooled = estimator.estimate([tile, glass((512, 512), 247), np.zeros_like(tile)])
    np.testing.assert_array_equal(pooled.vectors, estimator.estimate(tile).vectors)


def test_glass_on_one_tile_gives_the_white_of_all():
    tissue = render(scattered([0.3, 0.7]), white=230 / 255)
    profile = sr.estimate([tissue, glass((64, 64), 230), tissue])
    np.testing.assert_allclose(profile.white * 255, 230, atol=1)
    assert angles(profile.vectors, HE.vectors).max() < 6  # the default lies a little outside


def test_each_is_a_loop(tiles, threads):
    threads(2)
    masks = np.random.default_rng(0).random(tiles.shape[:-1]) < 0.8
    expected = [VAHADANE.estimate(tile, mask=mask) for tile, mask in zip(tiles, masks, strict=True)]
    assert VAHADANE.estimate_each(tiles, mask=masks) == expected
