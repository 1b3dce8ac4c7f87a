import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import stainrs as sr
from reference import metrics as reference
from stainrs import _core, metrics
from support.strategies import DTYPES, as_dtype, images, profiles, seeds

WANG = {"gaussian_weights": True, "use_sample_covariance": False}
WINDOWS = [{}, WANG, {"win_size": 3}, {"gaussian_weights": True, "sigma": 0.8}]
PAIRWISE = [metrics.psnr, metrics.ssim, metrics.color_difference]


def disturbed(image, amount=0.1, seed=0):
    noise = np.random.default_rng(seed).normal(0, amount * 255, image.shape)
    return (image + noise).clip(0, 255).astype(np.uint8)


def random_mask(image, seed):
    mask = np.random.default_rng(seed).random(image.shape[:2]) < 0.6
    mask[0, 0] = True
    return mask


@st.composite
def pairs(draw):
    """A smooth or noisy picture and a disturbed copy, of sizes around the edges of tiles."""
    shape = draw(st.sampled_from([11, 12, 39, 43, 75])), draw(st.sampled_from([11, 23, 263, 267]))
    seed, amounts = draw(seeds), st.sampled_from([0.003, 0.05, 1])
    dtypes = [draw(st.sampled_from(DTYPES)) for _ in range(2)]
    # A darker uint16 image is one of fewer bits.
    level = draw(st.integers(80 if np.uint16 in dtypes else 0, 255))
    a = disturbed(np.full((*shape, 3), level), draw(amounts), seed)
    b = disturbed(a, draw(amounts), seed + 1)
    return tuple(map(as_dtype, (a, b), dtypes, strict=True))


@given(pairs(), st.sampled_from(WINDOWS))
def test_ssim_is_scikit_images(vector_level, pair, settings):
    expected = reference.ssim(*pair, **settings)
    assert metrics.ssim(*pair, **settings) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("settings", [*WINDOWS, {"win_size": 127}], ids=str)
def test_ssim_of_flat_images_where_rounding_does_not_average_out(vector_level, settings):
    side = settings.get("win_size", 11)
    levels = np.mgrid[255:0:-3, 0:255:7].reshape(2, -1)[:, :: 1 if side < 100 else 23]
    a, b = np.broadcast_to(levels[..., None, None, None], (*levels.shape, side, side, 3))
    x, y = levels / 255
    expected = (2 * x * y + 1e-4) / (x * x + y * y + 1e-4)
    actual = metrics.ssim(a.astype(np.uint8), b.astype(np.uint8), **settings)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("settings", [{}, WANG], ids=str)
def test_ssim_of_real_stain_images(real_data, settings):
    image = np.array(Image.open(min((real_data / "nuclei/images").iterdir())))[:400, :600, :3]
    a, b = (sr.separate(image, sr.preset(name)).render("eosin") for name in ("he", "he_qupath"))
    expected = reference.ssim(a, b, **settings)
    assert metrics.ssim(a, b, **settings) == pytest.approx(expected, abs=1e-5)


@given(images(DTYPES), seeds)
def test_psnr_is_scikit_images(vector_level, image, seed):
    other = np.random.default_rng(seed).integers(0, 256, image.shape, np.uint8)
    mask = random_mask(image, seed)
    assert metrics.psnr(image, other) == pytest.approx(reference.psnr(image, other), abs=1e-4)
    expected = reference.psnr(image[mask], other[mask])
    assert metrics.psnr(image, other, mask=mask) == pytest.approx(expected, abs=1e-4)


def test_psnr_of_black_and_white_does_not_overflow(vector_level):
    black = np.zeros((300, 300, 3), np.uint8)
    assert metrics.psnr(black, ~black) == 0


@pytest.mark.parametrize("dtype", DTYPES)
def test_equal_images(tile, dtype):
    image = as_dtype(tile, dtype)
    assert [metric(image, image) for metric in PAIRWISE] == [np.inf, 1, 0]


@pytest.mark.parametrize(
    ("convert", "data_range", "channel_axis"),
    [
        (lambda image: image.astype(np.uint16) * 16, 4095, -1),
        (lambda image: image.astype(float), 255, -1),
        (lambda image: image[..., 1], 255, None),
        (lambda image: image[..., 1] / 64 - 1000, 4, None),
    ],
    ids=["12 bits", "floats to 255", "grey", "a map far from zero"],
)
def test_data_range_and_maps(tile, convert, data_range, channel_axis):
    a, b = convert(tile), convert(disturbed(tile))
    expected = structural_similarity(a, b, data_range=data_range, channel_axis=channel_axis)
    assert metrics.ssim(a, b, data_range=data_range) == pytest.approx(expected, abs=1e-5)
    expected = peak_signal_noise_ratio(a, b, data_range=data_range)
    assert metrics.psnr(a, b, data_range=data_range) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("formula", reference.DELTA_E)
def test_color_difference_of_single_pixels(vector_level, formula):
    a, far = np.random.default_rng(0).integers(0, 256, (2, 3000, 1, 1, 3), np.uint8)
    far[:100] = far[:100, ..., :1]
    for b in (far, disturbed(a, 0.02)):
        expected = reference.color_differences(a, b, formula).ravel()
        errors = np.abs(metrics.color_difference(a, b, formula=formula) - expected)
        # scikit-image's greys have a chroma of up to 0.005, which CIEDE2000 takes the root of.
        assert errors[:100].max() < 0.25
        assert errors[100:].max() < 0.02


def test_ciede2000_itself_is_exact_on_all_hues(vector_level):
    a, b = np.random.default_rng(0).uniform((0, -90, -90), (100, 90, 90), (2, 4000, 1, 1, 3))
    a[:50, ..., 1:] = b[25:75, ..., 1:] = 0
    b[2000:] = a[2000:] + b[2000:] / 20
    as_is = _core.metrics.unbounded()
    actual = _core.metrics.mean_difference((a, as_is), (b, as_is), None, "ciede2000")
    np.testing.assert_allclose(actual, reference.DELTA_E["ciede2000"](a, b).ravel(), atol=2e-4)


def test_color_difference_is_the_mean_under_the_mask(tile):
    other, mask = disturbed(tile), random_mask(tile, 0)
    expected = reference.color_differences(tile, other, "ciede2000")[mask].mean()
    assert metrics.color_difference(tile, other, mask=mask) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("metric", PAIRWISE)
def test_layouts_batches_and_threads_change_nothing(tile, threads, metric):
    a = np.tile(tile, (4, 4, 1))
    b = disturbed(a)
    threads(1)
    expected = metric(a, b)
    threads(3)
    assert metric(a, b) == expected
    assert metric(np.stack([a, a]), np.stack([b, a])).tolist() == [expected, metric(a, a)]
    expected = pytest.approx(expected, abs=1e-5)
    assert metric(Image.fromarray(a).convert("RGBA"), np.asfortranarray(b)) == expected
    assert metric(a.transpose(2, 0, 1).copy(), b[::-1].copy()[::-1]) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_memory_does_not_grow_with_the_image():
    script = """
import resource, numpy as np, stainrs as sr
sr.set_num_threads(2)
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
before = peak()
for shape in (3000, 3000, 3), (7, 1_000_000, 3), (1_000_000, 7, 3):
    image = np.broadcast_to(np.uint8([200, 90, 170]), shape)
    sr.metrics.ssim(image, image), sr.metrics.psnr(image, image)
print(peak() - before)
"""
    kilobytes = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert int(kilobytes.stdout) < 8000


@pytest.mark.parametrize("metric", PAIRWISE)
def test_unusable_pairs_are_refused(tile, metric):
    for a, b, cause in [
        (tile, tile[1:], "one size"),
        (tile, tile[None], "one size"),
        (tile, tile[..., 0], "one channel"),
        (tile, tile.astype(float), "0..1"),
        (tile, np.full(tile.shape, np.nan), "NaN"),
        (tile[:0], tile[:0], "empty|does not fit"),
    ]:
        with pytest.raises(sr.ImageError, match=cause):
            metric(a, b)


def test_unusable_options_are_refused(tile):
    ssim, huge = partial(metrics.ssim, tile, tile), np.full((8, 8), 1e25)
    for call, cause in [
        (partial(ssim, win_size=8), "odd"),
        (partial(ssim, win_size=10**6 + 1), "3 to 127"),
        (partial(ssim, gaussian_weights=True, sigma=0), "sigma"),
        (partial(ssim, gaussian_weights=True, win_size=7), "11 pixels wide"),
        (partial(ssim, data_range=0), "data_range"),
        (partial(metrics.ssim, tile[:6], tile[:6]), "does not fit"),
        (partial(metrics.psnr, tile, tile / 255, data_range=255), "cannot fit both"),
        (partial(metrics.psnr, tile, tile, mask=np.zeros(tile.shape[:2])), "mask is empty"),
        (partial(metrics.psnr, huge, -huge, data_range=1), "too large"),
        (partial(metrics.ssim, huge, -huge, data_range=1), "too large"),
        (partial(metrics.color_difference, tile, tile, formula="cie94"), "'cie76'"),
        (partial(metrics.vector_distance, sr.preset("he"), sr.preset("hed")), "2 stains"),
        (partial(metrics.reconstruction_error, tile, "he"), "StainProfile"),
        (
            partial(metrics.reconstruction_error, tile[1:], sr.separate(tile, sr.preset("he"))),
            "size",
        ),
    ]:
        with pytest.raises(sr.StainError, match=cause):
            call()


@given(profiles(n_stains=[3]), profiles(n_stains=[3]))
def test_vector_distance_and_angle(p, q):
    cosines = (p.vectors * q.vectors).sum(axis=1).clip(max=1)
    distances, angles = np.sqrt(2 - 2 * cosines), np.degrees(np.arccos(cosines))
    np.testing.assert_allclose(metrics.vector_distance(p, 3 * q.vectors), distances, atol=1e-7)
    np.testing.assert_allclose(metrics.vector_angle(p, q), angles, atol=1e-5)


def test_stains_pair_by_name_and_else_by_row():
    he = sr.preset("he")
    reordered = sr.StainProfile(he.vectors[::-1], names=["Eosin", "Hematoxylin"])
    assert metrics.vector_distance(he, reordered).tolist() == [0, 0]
    assert metrics.vector_distance(he, reordered.vectors).min() > 0.6


@given(images(DTYPES), profiles(), seeds)
def test_reconstruction_error(vector_level, image, profile, seed):
    density, mask = sr.rgb_to_od(image, white=profile.white), random_mask(image, seed)
    signed, clamped = (sr.separate(image, profile, nonnegative=flag) for flag in (False, True))
    for model, result in (profile, signed), (clamped, clamped):
        residual = (density - result.concentrations @ profile.vectors)[mask]
        actual = metrics.reconstruction_error(image, model, mask=mask)
        assert actual == pytest.approx(np.sqrt(np.mean(residual**2)), abs=1e-5)


@given(images(DTYPES), seeds)
def test_normalized_median_intensity(vector_level, image, seed):
    mask = random_mask(image, seed)
    expected = reference.normalized_median_intensity(image, mask)
    actual = metrics.normalized_median_intensity(image, mask=mask)
    assert actual == pytest.approx(expected, abs=1e-12 if image.dtype == np.uint8 else 1e-4)


@pytest.fixture(scope="module")
def cohort():
    tiles = [sr.datasets.synthetic_tissue((64, 80), seed=seed).image for seed in range(4)]
    return [(255 * (tile / 255) ** (1 + n / 4)).astype(np.uint8) for n, tile in enumerate(tiles)]


@pytest.mark.parametrize("formula", reference.DELTA_E)
def test_color_constancy(cohort, formula):
    tissues = [(image, sr.tissue_mask(image)) for image in cohort]
    nmi = np.array([reference.normalized_median_intensity(*tissue) for tissue in tissues])
    colors = np.array([reference.lab(image)[mask].mean(axis=0) for image, mask in tissues])

    for target, center in (None, colors.mean(axis=0)), (cohort[1], colors[1]):
        result = metrics.color_constancy(iter(cohort), target=target, formula=formula)
        expected = reference.DELTA_E[formula](colors, np.broadcast_to(center, colors.shape))
        np.testing.assert_allclose(result.color_differences, expected, atol=0.02)
        assert result.color_difference == pytest.approx(expected.mean(), abs=0.02)
    np.testing.assert_allclose(result.nmi, nmi)
    np.testing.assert_allclose(metrics.normalized_median_intensity(np.stack(cohort)), nmi)
    assert result.nmi_sd == pytest.approx(nmi.std(ddof=1))
    assert result.nmi_cv == pytest.approx(nmi.std(ddof=1) / nmi.mean())
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_blank_images_are_left_out_of_a_cohort(cohort):
    blank = np.full_like(cohort[0], 244)
    blank[30:34, 30:34] = 180, 120, 170
    result = metrics.color_constancy(np.stack([blank, *cohort[:2], blank * 0, *cohort[2:]]))
    assert result.indices.tolist() == [1, 2, 4, 5]
    assert repr(result) == repr(metrics.color_constancy(cohort))
    assert metrics.color_constancy([blank, cohort[0]]).nmi_cv == 0
    for measure in metrics.color_constancy, metrics.normalized_median_intensity:
        with pytest.raises(sr.NoTissueError):
            measure(blank)
