"""What an image shows must never break a method: blank tiles, glass, pen, one stain, DAB."""

import numpy as np
import pytest
from skimage.color import rgb2hsv, rgb2lab

import stainrs as sr
from reference.density import least_squares, rgb_to_od
from support import labs
from support.labs import BLANKS, LAB_A, LAB_B, angles, color_gap, dark_blue_share, tissue
from support.methods import (
    ESTIMATORS,
    NORMALIZERS,
    default_augmenters,
    default_estimators,
    default_normalizers,
    default_recolorers,
    every_augmenter,
    every_estimating_recolorer,
    every_estimator,
    every_normalizer,
    every_recolorer,
    recolor,
)

every_blank = pytest.mark.parametrize("blank", BLANKS.values(), ids=BLANKS)
every_addition = pytest.mark.parametrize("addition", ["glass", *labs.PENS])
WIDTH = labs.SHAPE[1]


def surrounded(image, addition):
    return labs.with_glass(image) if addition == "glass" else labs.with_pen(image, addition)


@every_estimator
@every_blank
def test_a_blank_tile_gives_finite_numbers(name, blank):
    result = sr.separate(blank, method=ESTIMATORS[name])
    assert np.isfinite(result.concentrations).all()
    assert np.isfinite(result.profile.vectors).all()


@default_estimators
@every_blank
def test_a_blank_tile_is_called_blank(name, blank):
    assert ESTIMATORS[name].estimate(blank).status == "blank"


@every_recolorer
@every_blank
def test_a_blank_tile_gives_finite_colors(name, blank):
    assert np.isfinite(recolor(name, blank / 255)).all()


@every_estimating_recolorer
@every_blank
def test_a_blank_tile_comes_back_unchanged(name, blank):
    np.testing.assert_array_equal(recolor(name, blank), blank)


@every_recolorer
def test_a_blank_tile_in_a_batch_disturbs_no_other(name):
    batch = np.stack([tissue(), BLANKS["white"], tissue(LAB_B)])
    np.testing.assert_array_equal(recolor(name, batch), [recolor(name, image) for image in batch])


@every_normalizer
@every_blank
def test_a_blank_target_is_refused_with_the_amount_of_tissue(name, blank):
    with pytest.raises(sr.NoTissueError, match=r"about \d+ of its pixels are tissue"):
        NORMALIZERS[name]().fit(blank)


def test_a_bank_never_draws_a_blank():
    alone = sr.StainMixup(sr.StainBank.fit([tissue(LAB_B)]), seed=0)
    among_blanks = sr.StainMixup(sr.StainBank.fit([tissue(LAB_B), *BLANKS.values()]), seed=0)
    for draw in range(20):
        np.testing.assert_array_equal(among_blanks(tissue(), draw=draw), alone(tissue(), draw=draw))


@default_estimators
@pytest.mark.parametrize("profile", [LAB_A, LAB_B, labs.HDAB], ids=["a", "b", "hdab"])
def test_vectors_are_non_negative_and_named_after_what_is_there(name, profile):
    estimate = ESTIMATORS[name].estimate(tissue(profile))
    assert (estimate.status, estimate.names) == ("ok", profile.names)
    assert (estimate.vectors >= 0).all()


@default_estimators
@every_addition
def test_glass_and_pen_do_not_move_an_estimate(name, addition):
    estimate = ESTIMATORS[name].estimate
    assert angles(estimate(surrounded(tissue(), addition)), estimate(tissue())).max() < 1.5


@default_estimators
def test_blood_and_a_fold_leave_the_stains_recognisable(name):
    image = tissue().copy()
    image[:2] = (200, 30, 40)
    image[40:50] = image[40:50].astype(int) * image[60:70] // 247
    estimate = ESTIMATORS[name].estimate(image)
    assert (estimate.status, estimate.names) == ("ok", LAB_A.names)
    assert angles(estimate, LAB_A).max() < 12


@every_normalizer
@every_addition
def test_glass_and_pen_do_not_change_normalized_tissue(name, addition):
    result = recolor(name, surrounded(tissue(), addition))[:, :WIDTH]
    assert color_gap(result, recolor(name, tissue())) < 2


@every_normalizer
@pytest.mark.parametrize("gains", [(1, 1), (0.5, 0.5), (1.5, 0.6)], ids=str)
def test_normalized_glass_is_neutral_and_light(name, gains):
    result = rgb2lab(recolor(name, labs.with_glass(tissue(gains=gains)))[:, WIDTH:])
    lightness, *chroma = result.mean(axis=(0, 1))
    assert lightness > 93
    assert np.hypot(*chroma) < 2


@default_augmenters
def test_augmented_glass_is_neutral_and_light(name):
    for draw in range(10):
        result = recolor(name, labs.with_glass(tissue()), draw)[::4, WIDTH::4]
        lightness, *chroma = rgb2lab(result).mean(axis=(0, 1))
        assert lightness > 93
        assert np.hypot(*chroma) < 2


@default_normalizers
@pytest.mark.parametrize(
    "image", [tissue(), tissue(labs.HDAB), labs.stroma()], ids=["he", "hdab", "stroma"]
)
def test_an_image_normalized_to_itself_comes_back(name, image):
    normalizer = NORMALIZERS[name]().fit(image)
    np.testing.assert_allclose(normalizer.transform(image).astype(int), image, rtol=0, atol=1)


@pytest.mark.parametrize("top", [np.uint8(255), np.uint16(4095), np.float32(1)], ids=repr)
@pytest.mark.parametrize("axis", [-1, 0])
def test_black_padding_stays_black_in_a_much_paler_staining(vector_level, top, axis):
    dark = labs.beside(tissue(gains=(1.8, 1.8)), labs.glass((WIDTH, 9), 3))
    image = np.moveaxis((dark / 255 * top).astype(top.dtype), -1, axis).copy()
    pale = tissue(LAB_B, (0.5, 0.5))
    mixup = sr.StainMixup(sr.StainBank.fit(pale))
    kinds = sr.Normalizer, sr.ReinhardNormalizer, sr.HistogramNormalizer
    results = [kind().fit(pale).transform(image) for kind in kinds]
    for result in [*results, mixup.apply(image, mixup.sample(0)._replace(weight=1))]:
        brightest = result.max(axis) / top
        assert brightest[:, WIDTH:].max() < 0.05
        assert brightest[:, :WIDTH].min() > 0.1


@default_recolorers
def test_colors_outside_the_stains_are_kept(name):
    image = tissue().copy()
    image[:2, :2] = (60, 170, 70)
    red, green, blue = recolor(name, image)[0, 0].astype(int)
    assert green > max(red, blue) + 40


@every_augmenter
def test_augmentation_varies_hue_and_lightness_both_ways_within_bounds(name):
    image = labs.draw(labs.concentrations(), between_labs())
    results = np.array([recolor(name, image, draw)[::4, ::4] for draw in range(60)])
    means = results.mean(axis=(1, 2)) / 255
    change = rgb2lab(means)[:, 0] - rgb2lab(image.mean(axis=(0, 1)) / 255)[0]
    assert -30 < change.min() < 0 < change.max() < 30
    assert np.ptp((rgb2hsv(means)[:, 0] + 0.5) % 1) > 0.01


def between_labs():
    return sr.StainProfile(LAB_B.vectors + labs.LAB_C.vectors, white=0.965)


@pytest.mark.parametrize(
    "make",
    [
        lambda: sr.StainMixup(sr.StainBank.fit([tissue(LAB_B)]), mix=0, delta=0),
        lambda: sr.StainJitter(sigma=0, delta=0),
        lambda: sr.HEDJitter(strength=0),
        lambda: sr.HSVJitter(hue=0, saturation=0, value=0),
    ],
    ids=["StainMixup", "StainJitter", "HEDJitter", "HSVJitter"],
)
def test_augmentation_of_zero_strength_is_the_identity(make):
    image = labs.with_pen(tissue(), "green")
    np.testing.assert_array_equal(make()(image), image)


@default_estimators
@pytest.mark.parametrize(("gains", "absent"), [((0, 1), "hematoxylin"), ((1, 0), "eosin")])
def test_a_single_stain_is_reported(name, gains, absent):
    estimate = ESTIMATORS[name].estimate(tissue(gains=gains))
    assert (estimate.status, estimate.missing) == ("missing_stain", (absent,))


@default_recolorers
@pytest.mark.parametrize("image", [tissue(gains=(0, 1)), labs.stroma()], ids=["eosin", "stroma"])
def test_a_tile_without_nuclei_gains_none(name, image):
    assert dark_blue_share(tissue()) > 0.02
    for draw in range(5):
        assert dark_blue_share(recolor(name, image, draw)) <= dark_blue_share(image) + 0.001


@default_normalizers
def test_a_hematoxylin_control_gains_no_eosin(name):
    result = recolor(name, tissue(gains=(1, 0)))
    hematoxylin, eosin = least_squares(rgb_to_od(result, LAB_B.white), LAB_B.vectors).mean((0, 1))
    assert eosin < 0.2 * hematoxylin


@default_estimators
@pytest.mark.parametrize("share", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("noise", [0, 4])
def test_stains_keep_their_order_at_any_share_of_nuclei(name, share, noise):
    image = labs.cells(share)[0] + np.random.default_rng(0).normal(0, noise, (*labs.SHAPE, 3))
    estimate = ESTIMATORS[name].estimate(image.clip(0, 255).astype(np.uint8))
    assert estimate.names == LAB_A.names
    assert (estimate.vectors @ LAB_A.vectors.T).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1, 2, 3], [2, 4, 6]], "singular"),
        ([[1, np.nan, 0], [0, 1, 0]], "NaN"),
        (LAB_A.vectors.T, "transpose"),
    ],
)
def test_a_typed_in_matrix_is_refused_with_the_cause(matrix, cause):
    with pytest.raises(sr.ProfileError, match=cause):
        sr.StainProfile(matrix)


def test_a_typed_in_matrix_is_rescaled():
    np.testing.assert_allclose(sr.StainProfile(LAB_A.vectors * [[2], [9]]).vectors, LAB_A.vectors)
