"""The default model, on known stains."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import stainrs as sr
from reference import smoothing as reference
from reference.density import od_to_rgb, rgb_to_od
from stainrs.separation import HALO
from support.strategies import DTYPES, as_dtype, images, seeds, sides, whites

HE, HDAB = sr.preset("he"), sr.preset("hdab")


def smooth(image, profile=HE, **options):
    return sr.separate(image, profile, smooth=True, channel_axis=-1, **options)


def rms(values):
    return np.sqrt(np.mean(values**2))


def noisy(profile, noise, shape=(128, 160)):
    """Tissue with so much white noise in its density, and its true concentrations."""
    maps = sr.datasets.synthetic_tissue(shape, profile=profile).concentrations + 0.1
    density = maps @ profile.vectors + np.random.default_rng(0).normal(0, noise, (*shape, 3))
    return od_to_rgb(density, profile.white, np.float32), maps


def compressed(image, quality):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def assert_is_the_reference(image, profile, mask=None):
    result = smooth(image, profile, mask=mask)
    chromogens = np.array([name == "dab" for name in profile.names])
    density = rgb_to_od(image, profile.white)
    expected = reference.smooth(
        density, profile.vectors, chromogens, True if mask is None else mask
    )
    np.testing.assert_allclose(result.concentrations, expected.concentrations, rtol=0, atol=2e-3)
    if profile.n_stains > 1:  # one stain does not say which hue is the weakest
        posterior = result.posterior
        np.testing.assert_allclose(1 / posterior.alpha, expected.prior_variance, 1e-2, 1e-6)
        for name in "beta", "correlation_area", "concentration_variance":
            np.testing.assert_allclose(getattr(posterior, name), getattr(expected, name), 1e-2)


@st.composite
def stainings(draw):
    hed, rows = sr.preset("hed"), draw(st.permutations(range(3)))[: draw(st.integers(1, 3))]
    names = [hed.names[row] for row in rows]
    return sr.StainProfile(hed.vectors[rows], names=names, white=draw(whites))


@given(stainings(), sides, sides, seeds, st.sampled_from(DTYPES), st.sampled_from([1, 0.7]))
def test_tissue_equals_the_reference(vector_level, profile, rows, columns, seed, dtype, share):
    image = sr.datasets.synthetic_tissue((rows, columns), profile=profile, seed=seed).image
    mask = np.random.default_rng(seed).random((rows, columns)) < share
    assert_is_the_reference(as_dtype(compressed(image, 80), dtype), profile, mask)


@given(stainings(), images())
def test_any_colours_equal_the_reference(vector_level, profile, image):
    assert_is_the_reference(image, profile)


@pytest.mark.parametrize("shape", [(521, 463), (3, 2001), (2001, 2)])
def test_several_tasks_equal_the_reference(tile, shape):
    assert_is_the_reference(np.resize(tile, (*shape, 3)), HE)


@pytest.mark.parametrize("stains", ["he", "hed"])
def test_tiles_with_a_halo_join_to_the_last_bit(vector_level, stains):
    profile = sr.preset(stains)
    image = compressed(sr.datasets.synthetic_tissue((300, 500), profile=profile).image, 70).copy()
    image[90:110, 200:260] = 0
    whole = smooth(image, profile).concentrations
    for top, left, side in (0, 0, 37), (101, 213, 64), (243, 241, 1), (250, 433, 67):
        above, before = min(top, HALO), min(left, HALO)
        tile = image[top - above : top + side + HALO, left - before : left + side + HALO]
        part = smooth(tile, profile).concentrations[above : above + side, before : before + side]
        np.testing.assert_array_equal(part, whole[top : top + side, left : left + side])


def test_the_default_is_its_own_profile_smoothed(tile):
    result = sr.separate(tile)
    again = smooth(tile, result.profile)
    np.testing.assert_array_equal(again.concentrations, result.concentrations)
    assert again.posterior.noise == result.posterior.noise


def test_each_pixel_keeps_its_total_and_nothing_is_negative(tile):
    image = compressed(tile, 50)
    maps, alone = smooth(image).concentrations, sr.separate(image, HE).concentrations
    assert alone.min() < -0.05
    assert maps.min() == 0
    np.testing.assert_allclose(maps.sum(axis=-1), alone.sum(axis=-1).clip(0), atol=1e-5)


@pytest.mark.parametrize("beyond", ["mask", "black", "transparent"])
def test_smoothing_stops_at_an_edge_as_at_the_images(tile, beyond):
    image = compressed(tile, 70)
    wide, mask = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]), None
    match beyond:
        case "mask":
            mask = np.broadcast_to(np.arange(160) < 100, image.shape[:2])
        case "black":
            wide[:, 100:, :3] = 3
        case "transparent":
            wide[:, 100:, 3] = 0
    inside = smooth(wide, mask=mask).concentrations[:, :100]
    np.testing.assert_array_equal(inside, smooth(image[:, :100]).concentrations)


@pytest.mark.parametrize("noise", [0.008, 0.02, 0.06])
@pytest.mark.parametrize("stains", ["he", "hdab", "hed"])
def test_the_posterior_tells_the_noise_and_the_error(stains, noise):
    profile = sr.preset(stains)
    image, maps = noisy(profile, noise)
    result = smooth(image, profile)
    error, posterior = result.concentrations - maps, result.posterior
    if profile.n_stains == 2 or noise > 0.05:  # the finest detail of a third stain passes for noise
        assert posterior.noise == pytest.approx(noise, rel=0.1)
        assert rms(error) < rms(sr.separate(image, profile).concentrations - maps)
    assert posterior.correlation_area < 1.2
    ratio = error.std(axis=(0, 1)) / np.sqrt(posterior.concentration_variance)
    assert ((ratio > (0.5 if stains == "hed" else 0.7)) & (ratio < 1.4)).all()


def test_compression_is_smoothed_more_than_a_clean_scan():
    clean = sr.datasets.synthetic_tissue(profile=HE).image
    scans = clean, compressed(clean, 98), compressed(clean, 50)
    results = [smooth(scan) for scan in scans]
    alone = [sr.separate(scan, HE, nonnegative=True).concentrations for scan in scans]
    changes = [rms(x.concentrations - own) for x, own in zip(results, alone, strict=True)]
    assert changes[0] < 0.01 < 0.03 < changes[2]
    assert results[0].posterior.noise < results[1].posterior.noise < results[2].posterior.noise
    assert results[0].posterior.correlation_area < 1.5 < 10 < results[2].posterior.correlation_area


def test_black_dab_is_not_hematoxylin_but_weak_dab_hides_none():
    def hematoxylin(h, dab):
        image = od_to_rgb(np.full((16, 16, 2), [h, dab]) @ HDAB.vectors)
        return [x.stain(0).mean() for x in (sr.separate(image, HDAB), smooth(image, HDAB))]

    alone, smoothed = hematoxylin(0, 11)
    assert alone > 1.5
    assert smoothed < alone / 2
    assert hematoxylin(0.8, 0.7) == pytest.approx([0.8, 0.8], abs=0.02)


def test_each_image_of_a_batch_has_its_own_depth(tile):
    batch = np.stack([tile * np.uint16(257), np.rint(tile * (4095 / 255)).astype(np.uint16)])
    for maps in smooth(batch).concentrations:
        np.testing.assert_allclose(maps, smooth(tile).concentrations, atol=5e-3)
