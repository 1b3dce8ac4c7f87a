"""Glass, pen and padding."""

import numpy as np
import pytest
from hypothesis import given

import stainrs as sr
from reference.density import rgb_to_od
from reference.estimate import angles
from support import strategies
from support.scenes import PENS, glass, render, scattered, stroke, surround


@given(strategies.images(strategies.DTYPES), strategies.whites)
def test_tissue_is_what_is_dense_and_not_black(vector_level, image, white):
    od = rgb_to_od(image, white)
    (red, green, _), least, most = np.moveaxis(od, -1, 0), od.min(-1), od.max(-1)
    is_not_black = np.maximum(1.3 - least, most - 1.12 * least)
    is_not_pen = np.minimum(0.6 * green + 0.15, 0.8) - (red - green)
    margins = np.stack([od.mean(-1) - 0.03, 3 - least, is_not_black, is_not_pen])
    is_clear = (abs(margins) > 0.005).all(axis=0)
    mask = sr.tissue_mask(image, profile=sr.preset("he").with_white(white), channel_axis=-1)
    np.testing.assert_array_equal(mask[is_clear], (margins > 0).all(axis=0)[is_clear])


def test_a_batch_is_a_loop(tile):
    batch = np.stack([tile, stroke(tile, PENS["green"])[0], glass(tile.shape[:2])])
    expected = [sr.tissue_mask(image) for image in batch]
    np.testing.assert_array_equal(sr.tissue_mask(batch.transpose(0, 3, 1, 2)), expected)


@pytest.mark.parametrize(
    "color", [(255, 255, 255), (240, 238, 243), (200, 202, 198), (252, 226, 200), (250, 250, 160)]
)
def test_white_is_measured_on_glass(color):
    tissue = render(scattered([0.3, 0.7]), white=np.divide(color, 255))
    profile = sr.estimate(surround(tissue, color, factor=1.15))
    assert profile.diagnostics["white_is_measured"]
    np.testing.assert_allclose(profile.white * 255, color, atol=1.2)


@pytest.mark.parametrize("stain", [(0, 0.2), (0.3, 0), (0.1, 0.1)])
def test_pale_tissue_is_not_glass(stain):
    concentrations = scattered([0.3, 0.7])
    concentrations[:48] = stain
    profile = sr.estimate(render(concentrations))
    assert not profile.diagnostics["white_is_measured"]
    assert (profile.white == 1).all()


def test_white_padding_is_not_glass(tile):
    padded = surround(surround(tile, 235, factor=1.2), 255, noise=0)
    assert sr.estimate(padded).white.max() < 0.98


@pytest.mark.parametrize("white", ["auto", 0.97 * 4095 / 65535])
def test_twelve_bits_in_sixteen(tile, white):
    profile = sr.DefaultEstimator(white=white).estimate(
        (tile / 255 * 4095).round().astype(np.uint16)
    )
    expected = sr.estimate(tile)
    assert angles(profile.vectors, expected.vectors).max() < 0.5
    np.testing.assert_allclose(profile.white * 65535 / 4095, expected.white, atol=0.01)


def assert_same_stains(profile, expected):
    assert (profile.names, profile.status) == (expected.names, expected.status)
    assert angles(profile.vectors, expected.vectors).max() < 1.5
    np.testing.assert_allclose(profile.strength, expected.strength, rtol=0.08)


@pytest.mark.parametrize("method", ["default", "macenko", "vahadane"])
@pytest.mark.parametrize(("color", "noise"), [(247, 1.5), (0, 0), (3, 3)])
@pytest.mark.parametrize("factor", [2.25, 4.5])
def test_glass_and_padding_do_not_move_an_estimate(tile, method, color, noise, factor):
    profile = sr.estimate(surround(tile, color, factor, noise), method)
    assert_same_stains(profile, sr.estimate(tile, method))


def test_transparent_pixels_are_not_tissue(tile):
    image = np.dstack([tile, np.full(tile.shape[:2], 255, np.uint8)])
    image[:, 100:] = (200, 20, 20, 0)
    assert not sr.tissue_mask(image)[:, 100:].any()
    assert sr.estimate(image) == sr.estimate(tile, mask=image[..., 3])


@pytest.mark.parametrize("pen", PENS)
@pytest.mark.parametrize("is_opaque", [False, True])
def test_pen_is_not_tissue(vector_level, tile, pen, is_opaque):
    image, is_inked = stroke(tile, PENS[pen], is_opaque=is_opaque)
    mask = sr.tissue_mask(image)
    assert not mask[is_inked].any()
    assert mask.sum() > 0.75 * sr.tissue_mask(tile)[~is_inked].sum()
    assert_same_stains(sr.estimate(image), sr.estimate(tile, mask=~is_inked))
    assert sr.estimate(stroke(glass((128, 128)), PENS[pen])[0]).status == "blank"


def test_navy_is_pen_where_it_is_solid_and_nuclei_where_it_has_gaps(vector_level, tile):
    image = tile.copy()
    image[:, :40] = tile[:, :40] * (np.array([30, 40, 100]) / 255)
    assert not sr.tissue_mask(image)[:, :40].any()
    assert_same_stains(sr.estimate(image), sr.estimate(tile[:, 40:]))
    image[::16] = image[1::16] = tile[0]
    assert sr.tissue_mask(image)[:, :40].mean() > 0.9


def test_a_grey_line_on_a_small_tile_of_glass_is_blank():
    image = glass((96, 96))
    image[:, 40:45] = 90
    image[:40, 40:45] = 150
    assert sr.estimate(image).status == "blank"


@pytest.mark.parametrize("dye", [(0.87, 0.46, 0.16), (0.95, 0.25, 0.2)], ids=["blue", "green"])
def test_an_expected_stain_is_not_pen(dye):
    known = sr.StainProfile([(0.2, 0.85, 0.48), dye])
    image, concentrations = sr.datasets.synthetic_tissue(profile=known)
    assert sr.tissue_mask(image, reference=known)[concentrations[..., 1] > 0.4].all()
    profile = sr.Vahadane(reference=known).estimate(image)
    assert profile.status == "ok"
    assert angles(profile.vectors, known.vectors).max() < 8


@pytest.mark.parametrize("corner", [(0, 0), (700, 333), (1872, 1840)])
def test_a_small_mask_is_probed_like_a_crop(tile, corner):
    image = np.full((2000, 2000, 3), 90, np.uint8)
    mask = np.zeros(image.shape[:2], bool)
    window = np.s_[corner[0] : corner[0] + 128, corner[1] : corner[1] + 160]
    image[window], mask[window] = tile, True
    estimate = sr.Vahadane(white=0.97).estimate
    masked, cropped = estimate(image, mask=mask), estimate(tile)
    np.testing.assert_array_equal(masked.vectors, cropped.vectors)
    pixels = cropped.diagnostics["tissue_pixels"]
    assert masked.diagnostics["tissue_pixels"] == pixels
    assert masked.diagnostics["tissue_fraction"] == pytest.approx(pixels / mask.size)
