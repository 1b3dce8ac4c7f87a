import numpy as np
import pytest
from agreement import (
    assert_same_attributes,
    assert_same_kind,
    assert_small_mean_difference,
    assert_within_one_level,
    fitted,
)

from stainrs.compat.tiatoolbox.tools import stainaugment, stainextract, stainnorm
from stainrs.compat.tiatoolbox.utils import misc, transforms
from support import peers

their_stainaugment, their_stainextract, their_stainnorm = (
    peers.require(f"tiatoolbox.tools.stain{job}") for job in ("augment", "extract", "norm")
)
their_misc, their_transforms = (
    peers.require(f"tiatoolbox.utils.{n}") for n in ("misc", "transforms")
)
BOTH = (stainnorm, their_stainnorm)
CUSTOM = np.array([[1.2, 1.5, 0.6], [0.2, 0.8, 0.55]])


def results(pairs, tolerance, *arguments):
    for image, target in pairs:
        normalizers = fitted(target, *(tool.get_normalizer(*arguments) for tool in BOTH))
        assert type(normalizers[0]).__name__ == type(normalizers[1]).__name__
        assert_same_attributes(*normalizers, tolerance)
        yield [normalizer.transform(image.copy()) for normalizer in normalizers]


@pytest.mark.parametrize("arguments", [("Macenko",), ("ruifrok",), ("custom", CUSTOM)])
def test_matrix_methods(pairs, arguments):
    assert_within_one_level(results(pairs, 5e-3, *arguments))


def test_reinhard(pairs):
    assert_small_mean_difference(results(pairs, 0.02, "reinhard"))


def test_macenko_options_and_a_tile_that_is_mostly_glass(tile):
    # With under 2% of tissue, the contrast is stretched between the extremes.
    sparse = np.full_like(tile, 240)
    sparse[:2] = tile[:2].clip(max=240)
    for image in (tile, sparse):
        extractors = (tool.MacenkoExtractor(0.7, 95) for tool in (stainextract, their_stainextract))
        matrices = [extractor.get_stain_matrix(image.copy()) for extractor in extractors]
        np.testing.assert_allclose(*matrices, atol=1e-4)


def test_concentrations_of_three_stains(tile):
    matrix = np.vstack([CUSTOM, [0.27, 0.57, 0.78]])
    actual, expected = (t.StainNormalizer.get_concentrations(tile.copy(), matrix) for t in BOTH)
    assert_same_kind(actual, expected)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_matrix_files(tmp_path):
    np.save(tmp_path / "stains.npy", CUSTOM)
    np.savetxt(tmp_path / "stains.csv", CUSTOM, delimiter=",", header="r,g,b", comments="")
    for path in tmp_path.iterdir():
        matrices = [tool.get_normalizer("custom", path).extractor.stain_matrix for tool in BOTH]
        np.testing.assert_allclose(*matrices)


@pytest.mark.parametrize("method", ["macenko", "vahadane", "reinhard"])
def test_a_blank_raises_what_the_tool_raises(tile, method):
    ours, theirs = fitted(tile, *(tool.get_normalizer(method) for tool in BOTH))
    blank = np.full_like(tile, 250)
    with pytest.raises((ValueError, ZeroDivisionError)) as expected:
        theirs.transform(blank)
    with pytest.raises(expected.type):
        ours.transform(blank)


@pytest.mark.parametrize(
    "arguments",
    [("other",), ("custom",), ("macenko", CUSTOM), ("custom", CUSTOM.T), ("custom", "stains.txt")],
)
def test_errors_have_the_same_names(arguments):
    with pytest.raises(Exception) as expected:  # noqa: PT011
        their_stainnorm.get_normalizer(*arguments)
    with pytest.raises(Exception) as actual:  # noqa: PT011
        stainnorm.get_normalizer(*arguments)
    assert expected.typename in [base.__name__ for base in actual.type.__mro__]


@pytest.mark.parametrize("background", [True, False])
@pytest.mark.parametrize("matrix", [None, np.vstack([CUSTOM, [0.27, 0.57, 0.78]])])
def test_augmentor_makes_the_same_draws(pairs, matrix, background, monkeypatch):
    def run(tool):
        # The tool makes an unseeded generator for each draw.
        monkeypatch.setattr(np.random, "default_rng", lambda: generator)
        generator = np.random.Generator(np.random.PCG64(0))
        augmentor = tool.StainAugmentor("Macenko", matrix, p=0.7, augment_background=background)
        return augmentor, [augmentor(image.copy().clip(1)) for image, _ in pairs[::3] * 2]

    augmentors, images = zip(*map(run, (stainaugment, their_stainaugment)), strict=True)
    assert_same_attributes(*augmentors, tolerance=5e-3)
    assert augmentors[0].alpha == pytest.approx(augmentors[1].alpha)
    assert_within_one_level(zip(*images, strict=True))


@pytest.mark.parametrize("percentiles", [(), (10, 60), (50, 50)])
def test_contrast_and_masks_are_equal(pairs, percentiles):
    for image, _ in pairs[::4]:
        for part in (image, image[:7, :5, 1]):
            enhanced = [tool.contrast_enhancer(part, *percentiles) for tool in (misc, their_misc)]
            np.testing.assert_array_equal(*enhanced, strict=True)
        masks = [tool.get_luminosity_tissue_mask(image, 0.8) for tool in (misc, their_misc)]
        np.testing.assert_array_equal(*masks, strict=True)


def test_densities():
    levels = np.arange(256, dtype=np.uint8)
    actual, expected = (tool.rgb2od(levels.copy()) for tool in (transforms, their_transforms))
    np.testing.assert_allclose(actual, expected, atol=2e-6, strict=True)
    assert_within_one_level([[t.od2rgb(expected - 0.1) for t in (transforms, their_transforms)]])


@pytest.mark.parametrize("matrix", [CUSTOM, CUSTOM[::-1], CUSTOM * [-1, 1, 1], CUSTOM * [0, 1, 1]])
def test_the_helpers_of_the_extractors(matrix):
    for name, arguments in {
        "vectors_in_correct_direction": [matrix.T],
        "h_and_e_in_right_order": matrix,
        "dl_output_for_h_and_e": [matrix],
    }.items():
        helpers = [getattr(tool, name) for tool in (stainextract, their_stainextract)]
        np.testing.assert_array_equal(*(helper(*np.array(arguments)) for helper in helpers))
