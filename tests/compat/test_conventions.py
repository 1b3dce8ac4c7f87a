"""The drop-in modules against plain NumPy, which needs none of the tools."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from reference import compat as reference
from reference import density
from stainrs import _core, datasets, files, tissue_mask
from stainrs.compat import stain_mixup, staintools, torchstain
from stainrs.compat.histomicstk.preprocessing import (
    color_conversion,
    color_deconvolution,
    color_normalization,
)
from stainrs.compat.tiatoolbox.tools import stainextract, stainnorm
from stainrs.compat.tiatoolbox.utils.misc import contrast_enhancer
from support import strategies
from support.checks import assert_same_picture

lengths = st.lists(st.floats(0.5, 2), min_size=3, max_size=3)


def matrix_of(profile, lengths):
    return profile.vectors * np.array(lengths)[: profile.n_stains, None]


@given(strategies.images(), strategies.profiles(), lengths, st.sampled_from([0, 0.01, 0.3]))
def test_concentrations(vector_level, image, profile, lengths, sparsity):
    matrix, od = matrix_of(profile, lengths), reference.staintools_density(image)
    lasso = staintools.get_concentrations(image, matrix, sparsity)
    np.testing.assert_allclose(lasso, density.nonnegative(od, matrix, sparsity), atol=2e-4)
    signed = stainnorm.StainNormalizer.get_concentrations(image, matrix)
    np.testing.assert_allclose(signed, density.least_squares(od, matrix), atol=2e-4)


@given(strategies.images(), strategies.profiles(), lengths)
def test_mixup_truncates(vector_level, image, profile, lengths):
    source = matrix_of(profile, lengths)
    blend = 0.3 * source + 0.7 * source[::-1]
    blend /= np.linalg.norm(blend, axis=1, keepdims=True)
    amounts = density.nonnegative(reference.staintools_density(image), source, 0.01)
    expected = reference.truncated(1.2 * amounts @ blend, image.shape)
    actual = stain_mixup.stain_mixup(image, source, source[::-1], [1.2, 1.2], 0.3)
    assert_same_picture(actual, expected)
    assert (actual != expected).sum() <= 1 + image.size / 100


@given(strategies.images(), st.floats(0, 1.1), st.floats(0, 100))
def test_lightness(vector_level, image, threshold, q):
    for stretch, seen in {None: image, 2: reference.stretched(image, 2)}.items():
        mask = np.empty(image.shape[:2], bool)
        _core.compat.darker_than(image, threshold, stretch, mask)
        np.testing.assert_array_equal(mask, reference.byte_lab(seen)[..., 0] / 255 < threshold)
    expected = np.percentile(reference.byte_lab(image)[..., 0], q)
    assert _core.compat.lightness_percentile(image, q) == pytest.approx(expected)


@given(strategies.images())
def test_byte_lab(vector_level, image):
    planes = staintools.ReinhardColorNormalizer.lab_split(image)
    levels = np.dstack(planes) * [2.55, 1, 1] + [0, 128, 128]
    assert np.abs(levels - reference.byte_lab(image)).mean() < 0.05 + 2 / image.size


def test_lab_planes_merge_back(vector_level, tile):
    normalizer = staintools.ReinhardColorNormalizer()
    merged = normalizer.merge_back(*normalizer.lab_split(tile))
    assert np.abs(merged.astype(int) - tile).mean() < 0.6


@pytest.mark.parametrize("q", [0, 1, 37.5, 99, 100])
def test_percentile_rules(q):
    rows = np.random.default_rng(0).normal(size=(2, 1013)).astype(np.float32)
    for nearest, method in {False: "linear", True: "nearest"}.items():
        expected = np.percentile(rows.astype(float), q, axis=1, method=method)
        np.testing.assert_allclose(_core.compat.percentiles(rows, q, nearest), expected)


@given(st.integers(20, 128), st.integers(20, 160), st.floats(90, 100))
def test_macenko_on_masked_pixels(vector_level, tile, height, width, percentile):
    image = tile[:height, :width]
    od = reference.staintools_density(image)
    for actual, seen in [
        (staintools.MacenkoStainExtractor.get_stain_matrix(image, 0.8, percentile), image),
        (
            stainextract.MacenkoExtractor(0.8, percentile).get_stain_matrix(image),
            reference.stretched(image, 2),
        ),
    ]:
        is_tissue = reference.byte_lab(seen)[..., 0].ravel() / 255 < 0.8
        np.testing.assert_allclose(actual, reference.macenko(od[is_tissue], percentile), atol=1e-3)


@given(st.integers(40, 128), st.integers(40, 160), st.sampled_from(["u1", "i8", "f4", "f8"]))
def test_classic_macenko(vector_level, tile, height, width, dtype):
    image = tile[:height, :width].astype(dtype)
    normalizer = torchstain.normalizers.MacenkoNormalizer("numpy")
    od = reference.torchstain_density(image)
    amounts = density.least_squares(od, reference.macenko(od[od.min(axis=1) >= 0.15], 1))
    amounts *= normalizer.maxCRef / np.percentile(amounts, 99, axis=0)
    for actual, kept in zip(normalizer.normalize(image), ([1, 1], [1, 0], [0, 1]), strict=True):
        expected = reference.truncated(amounts * kept @ normalizer.HERef.T, image.shape, 240)
        assert_same_picture(actual, expected)


def test_the_outputs_of_the_classic_script(real_data):
    def read(name):
        return np.asarray(Image.open(real_data / "macenko-expected" / f"{name}.png"))[..., :3]

    results = torchstain.normalizers.MacenkoNormalizer("numpy").normalize(read("example1"))
    for actual, name in zip(results, ["norm1", "norm1_H", "norm1_E"], strict=True):
        assert_same_picture(actual, read(name))


def test_contrast(tile):
    np.testing.assert_array_equal(contrast_enhancer(tile, 7, 93), reference.stretched(tile, 7))


@given(strategies.images(), st.lists(st.floats(100, 255), min_size=3, max_size=3))
def test_colour_spaces_of_histomicstk(vector_level, image, glass):
    sda = reference.sda(image, np.array(glass))
    np.testing.assert_allclose(color_conversion.rgb_to_sda(image, glass), sda, atol=1e-3)
    levels = color_conversion.sda_to_rgb(sda, glass)
    np.testing.assert_allclose(levels, np.minimum(image, glass), atol=1e-3)
    lab = reference.ruderman(image)
    np.testing.assert_allclose(color_conversion.rgb_to_lab(image), lab, atol=2e-5)
    np.testing.assert_allclose(color_conversion.lab_to_rgb(lab), image, atol=1e-2)
    np.testing.assert_allclose(color_conversion.rgb_to_hsi(image), reference.hsi(image), 1e-6, 1e-6)


@given(st.integers(40, 128), st.integers(40, 160), st.floats(1, 40), st.sampled_from([0, 0.03]))
def test_uncentred_macenko(vector_level, tile, height, width, least, share):
    sda = reference.sda(tile[:height, :width], 255)
    w = color_deconvolution.separate_stains_macenko_pca(sda, least, share, 1 - share)
    expected = reference.uncentred_macenko(sda.reshape(-1, 3), least, [share, 1 - share])
    np.testing.assert_allclose(sorted(w.T[:2].tolist(), reverse=True), expected, atol=2e-3)
    np.testing.assert_allclose(w[:, 2] @ w, [0, 0, 1], atol=1e-12)


@settings(max_examples=8)
@given(st.integers(50, 150), st.integers(1, 3), st.sampled_from([0, 0.05, 0.2]))
def test_xu(vector_level, side, count, beta):
    start = np.array(list(color_deconvolution.stain_color_map.values())[:count])
    amounts = np.random.default_rng(side).gamma(0.4, 40, (side, side, count))
    sda = amounts @ (start + 0.1)
    w = color_deconvolution.separate_stains_xu_snmf(sda, start.T, beta)
    np.testing.assert_allclose(w.T, reference.xu(sda.reshape(-1, 3), start, beta), atol=2e-3)


def test_the_statistics_of_a_slide_leave_out_its_glass(tmp_path):
    scene = np.full((1024, 1024, 3), (238, 232, 241), np.uint8)
    scene[256:768, 256:768] = tissue = datasets.synthetic_tissue((512, 512)).image
    files.write_image(tmp_path / "scan.tif", scene)
    glass = color_normalization.background_intensity(tmp_path / "scan.tif", sample_fraction=0.1)
    np.testing.assert_allclose(glass, (238, 232, 241), atol=1.5)
    expected = color_conversion.lab_mean_std(tissue, ~tissue_mask(tissue))
    actual = color_normalization.reinhard_stats(tmp_path / "scan.tif", 0.1)
    np.testing.assert_allclose(actual, expected, atol=0.02)
