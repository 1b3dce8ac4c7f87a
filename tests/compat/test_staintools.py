import importlib

import numpy as np
import pytest
from agreement import (
    assert_same_attributes,
    assert_same_kind,
    assert_small_mean_difference,
    assert_within_one_level,
    fitted,
    seeded,
)
from PIL import Image

from stainrs.compat import stain_mixup, tiatoolbox
from stainrs.compat import staintools as ours
from support import peers

theirs = peers.require("staintools")
BOTH = (ours, theirs)
NESTED = {
    "get_concentrations": "miscellaneous.get_concentrations",
    "LuminosityThresholdTissueLocator": "tissue_masks.luminosity_threshold_tissue_locator",
}


def their(name):
    module = importlib.import_module(f"staintools.{NESTED[name]}") if name in NESTED else theirs
    return getattr(module, name)


def test_macenko(pairs):
    def results():
        for image, target in pairs:
            normalizers = fitted(target, *(tool.StainNormalizer("Macenko") for tool in BOTH))
            assert_same_attributes(*normalizers, tolerance=5e-3)
            yield [normalizer.transform(image.copy()) for normalizer in normalizers]

    assert_within_one_level(results())


def test_macenko_options(tile):
    matrices = [tool.MacenkoStainExtractor.get_stain_matrix(tile.copy(), 0.7, 95) for tool in BOTH]
    np.testing.assert_allclose(*matrices, atol=1e-4)


def test_vahadane(pairs):
    extractors = {
        "staintools": ours.VahadaneStainExtractor.get_stain_matrix,
        "tiatoolbox": tiatoolbox.stainextract.VahadaneExtractor().get_stain_matrix,
        "stain_mixup": stain_mixup.get_stain_matrix,
    }
    # StainTools takes a second for each.
    images = [image for image, _ in pairs[::5]]
    expected = [theirs.VahadaneStainExtractor.get_stain_matrix(image.copy()) for image in images]
    for name, extract in extractors.items():
        cosines = np.sum(np.array([extract(image) for image in images]) * expected, axis=-1)
        median = np.median(np.degrees(np.arccos(cosines.clip(max=1))))
        print(f"{name}: a median of {median:.2f} degrees from StainTools on {len(images)} images")
        assert median < 1.5


@pytest.mark.parametrize("background", [True, False])
def test_augmentor_makes_the_same_draws(pairs, background):
    def results():
        for image, _ in pairs[::3]:
            made = (tool.StainAugmentor("macenko", 0.3, 0.1, background) for tool in BOTH)
            augmentors = fitted(image, *made)
            assert_same_attributes(*augmentors, tolerance=5e-3)
            yield [seeded(augmentor.pop) for augmentor in augmentors]

    assert_within_one_level(results())


def test_reinhard(pairs):
    def results():
        for image, target in pairs:
            normalizers = fitted(target, *(tool.ReinhardColorNormalizer() for tool in BOTH))
            assert_same_attributes(*normalizers, tolerance=0.02)
            yield [normalizer.transform(image) for normalizer in normalizers]

    assert_small_mean_difference(results())


def test_lab_planes(tile):
    classes = [tool.ReinhardColorNormalizer for tool in BOTH]
    assert_small_mean_difference(zip(*(each.lab_split(tile) for each in classes), strict=True))
    planes = np.array(classes[1].lab_split(tile)) * 1.13
    assert_small_mean_difference([[each.merge_back(*planes.copy()) for each in classes]])


def test_luminosity_standardizer(pairs):
    assert_small_mean_difference(
        [tool.LuminosityStandardizer.standardize(image) for tool in BOTH] for image, _ in pairs
    )


@pytest.mark.parametrize("threshold", [0.6, 0.8, 0.85, 2])
def test_tissue_masks_are_equal(pairs, threshold):
    noise = np.random.default_rng(0).integers(0, 256, (300, 300, 3), np.uint8)
    for image in [noise, *(image for image, _ in pairs)]:
        actual = ours.LuminosityThresholdTissueLocator.get_tissue_mask(image, threshold)
        expected = their("LuminosityThresholdTissueLocator").get_tissue_mask(image, threshold)
        assert_same_kind(actual, expected)
        np.testing.assert_array_equal(actual, expected)


def test_concentrations_of_rows_of_any_length(tile):
    matrix = np.array([[1.3, 1.4, 0.58], [0.05, 0.7, 0.08]])
    actual = ours.get_concentrations(tile, matrix, 0.05)
    expected = their("get_concentrations")(tile.copy(), matrix, 0.05)
    assert_same_kind(actual, expected)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_stain_mixup_is_the_lasso_of_spams_redrawn(pairs):
    """The package is not on PyPI; StainTools calls SPAMS in the same way."""

    def results():
        for image, target in pairs[::3]:
            source, other = map(stain_mixup.get_stain_matrix, (image, target))
            blend = 0.6 * source + 0.4 * other
            blend /= np.linalg.norm(blend, axis=1, keepdims=True)
            amounts = their("get_concentrations")(image.copy(), source.astype(float))
            amounts *= np.random.RandomState(0).uniform(0.95, 1.05, 2)
            expected = (255 * np.exp(-amounts @ blend)).astype(np.uint8).reshape(image.shape)
            yield seeded(stain_mixup.stain_mixup, image, source, other), expected

    assert_within_one_level(results())


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_read_image(tile, tmp_path, mode):
    path = str(tmp_path / "tile.png")
    Image.fromarray(tile).convert(mode).save(path)
    actual, expected = (tool.read_image(path) for tool in BOTH)
    assert_same_kind(actual, expected)
    np.testing.assert_array_equal(actual, expected)


def helpers(module, name):
    paths = (f"{prefix}staintools.{module}" for prefix in ("stainrs.compat.", ""))
    return [getattr(importlib.import_module(path), name) for path in paths]


def test_densities(tile):
    module = "miscellaneous.optical_density_conversion"
    for levels in (tile, tile * 1.0, np.arange(256)):
        actual, expected = (f(levels.copy()) for f in helpers(module, "convert_RGB_to_OD"))
        np.testing.assert_allclose(actual, expected, atol=2e-6, strict=True)
        assert_within_one_level([[f(expected) for f in helpers(module, "convert_OD_to_RGB")]])
    for convert in helpers(module, "convert_OD_to_RGB"):
        with pytest.raises(AssertionError, match="Negative"):
            convert(-expected)


def test_small_helpers(tile):
    for module, name, arguments in [
        ("miscellaneous.miscellaneous_functions", "get_sign", [-2.5, 0, 3]),
        ("miscellaneous.miscellaneous_functions", "normalize_matrix_rows", [tile[0] * 1.0]),
        ("preprocessing.input_validation", "is_image", [tile, tile[0], tile.tolist()]),
        ("preprocessing.input_validation", "is_uint8_image", [tile, tile * 1.0, None]),
    ]:
        for argument in arguments:
            np.testing.assert_allclose(*(f(argument) for f in helpers(module, name)))


def test_plots(tile, tmp_path):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    images, titles = [tile, tile / 510, tile[::2]], ["a", "b", "c"]
    sheets = []
    for tool in BOTH:
        path = tmp_path / tool.__name__ / "sheet.png"
        with pyplot.rc_context():
            tool.plot_image_list(images, 2, save_name=str(path), title_list=titles, show=False)
        sheets.append(np.asarray(Image.open(path)))
    assert_within_one_level([sheets])

    pyplot.figure()
    ours.plot_image(tile, show=False)
    assert pyplot.gca().images[0].get_array().shape == tile.shape
    pyplot.figure()
    ours.plot_row_colors(np.array([[255, 0, 0], [0, 0, 255]]))
    assert [bar.get_facecolor() for bar in pyplot.gca().patches] == [(1, 0, 0, 1), (0, 0, 1, 1)]
    pyplot.close("all")
