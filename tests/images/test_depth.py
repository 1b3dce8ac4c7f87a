"""Data of fewer than 16 bits in uint16."""

import pickle

import numpy as np
import pytest

import stainrs as sr
from support import labs
from support.labs import angles
from support.methods import (
    ESTIMATORS,
    default_estimators,
    every_estimating_recolorer,
    every_recolorer,
    recolor,
    source_for,
)

IMAGE = labs.tissue()
every_depth = pytest.mark.parametrize("top", [255, 1023, 4095, 16383])


def scaled(image, top):
    return np.rint(image * (top / 255)).astype(np.uint16)


#: The same tissue in every way that it can be stored, by its full scale.
FORMS = {top: scaled(IMAGE, top) for top in (255, 1023, 4095, 16383, 65535)}
STORED = [(255, IMAGE), (1, IMAGE / 255), *FORMS.items()]


def tiles(image, side=16):
    height, width = image.shape[:2]
    return [
        np.s_[y : y + side, x : x + side]
        for y in range(0, height, side)
        for x in range(0, width, side)
    ]


@every_depth
@every_recolorer
def test_data_stay_in_their_range(name, top):
    for draw in range(4):
        result = recolor(name, scaled(IMAGE, top), draw)
        assert result.max() <= top
        assert np.abs(result * (255 / top) - recolor(name, IMAGE, draw)).mean() < 1.5


def test_the_depth_is_told_and_kept(tmp_path):
    assert [sr.bit_depth(image) for _, image in STORED] == [8, None, 8, 10, 12, 14, 16]
    for measure in (sr.estimate, sr.ReinhardNormalizer().estimate):
        found = [measure(image) for _, image in STORED]
        assert [own.bits for own in found] == [None, None, 8, 10, 12, 14, 16]
        for own in found:
            own.save(tmp_path / "saved.json")
            assert type(own).load(tmp_path / "saved.json").bits == own.bits
            assert pickle.loads(pickle.dumps(own)).bits == own.bits


@every_recolorer
def test_a_source_of_any_depth_gives_the_same_colours_at_any_other(name):
    expected = recolor(name, IMAGE, source=source_for(name, IMAGE))
    for _, measured in STORED:
        source = source_for(name, measured)
        for top, image in STORED:
            result = recolor(name, image, source=source) * (255 / top)
            assert np.abs(result - expected).mean() < 0.6


def test_the_keys_of_a_bank_fit_any_depth():
    for _, measured in STORED:
        mixup = sr.StainMixup(sr.StainBank.fit([measured, labs.tissue(labs.LAB_B)]), seed=0)
        expected = mixup(IMAGE, source=0, draw=1)
        for top, image in STORED:
            assert np.abs(mixup(image, source=0, draw=1) * (255 / top) - expected).max() < 1.1


def test_any_profile_gives_the_same_amounts_at_any_depth():
    for _, measured in STORED:
        own = sr.estimate(measured)
        for profile in (own, sr.preset("he").with_white(own.white), sr.preset("he")):
            expected = sr.separate(IMAGE, profile)
            density = sr.rgb_to_od(IMAGE, white=profile.white)
            error = sr.metrics.reconstruction_error(IMAGE, profile)
            for top, image in STORED:
                result = sr.separate(image, profile)
                np.testing.assert_allclose(
                    result.concentrations, expected.concentrations, atol=0.02
                )
                np.testing.assert_allclose(
                    result.residual(image), expected.residual(IMAGE), atol=0.02
                )
                assert np.abs(result.render(0) * (255 / top) - expected.render(0)).max() < 1.5
                np.testing.assert_allclose(
                    sr.rgb_to_od(image, white=profile.white), density, atol=0.02
                )
                for model in (profile, result):
                    assert sr.metrics.reconstruction_error(image, model) == pytest.approx(
                        error, rel=0.02
                    )


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_method_separates_alike_at_any_depth(name):
    expected = sr.separate(IMAGE, method=ESTIMATORS[name])
    result = sr.separate(FORMS[4095], method=ESTIMATORS[name])
    assert np.abs(result.concentrations - expected.concentrations).mean() < 0.01
    assert np.abs(result.render(0) * (255 / 4095) - expected.render(0)).mean() < 1


def test_a_given_white_point_finds_the_same_tissue_at_any_depth():
    for white in ("auto", 0.95, 0.95 * 4095 / 65535):
        expected = sr.tissue_mask(IMAGE, white=white)
        assert 0.2 < expected.mean() < 0.98
        for _, image in STORED:
            assert (sr.tissue_mask(image, white=white) != expected).mean() < 0.005


def test_metrics_are_the_same_at_any_depth():
    other, metrics = labs.tissue(labs.LAB_B), sr.metrics
    for top in FORMS:
        for _, image in STORED:
            for compare in (metrics.psnr, metrics.ssim, metrics.color_difference):
                assert compare(image, scaled(other, top)) == pytest.approx(
                    compare(IMAGE, other), rel=0.005
                )
        found, expected = (metrics.color_constancy([image]) for image in (FORMS[top], IMAGE))
        np.testing.assert_allclose(found.colors, expected.colors, atol=0.2)
        np.testing.assert_allclose(found.nmi, expected.nmi, atol=0.005)


def test_densities_are_drawn_at_the_depth_that_is_asked_for():
    white = sr.estimate(FORMS[4095]).white
    density = sr.rgb_to_od(IMAGE, white=white)
    np.testing.assert_array_equal(sr.od_to_rgb(density, white=white), IMAGE)
    for bits, top in [(None, 4095), (10, 1023), (16, 65535)]:
        drawn = sr.od_to_rgb(density, white=white, dtype=np.uint16, bits=bits)
        np.testing.assert_allclose(drawn, FORMS[top], atol=1)


@pytest.mark.parametrize("top", [4095, 16383, 65535])
@every_estimating_recolorer
def test_dark_tiles_of_a_slide_join(name, top):
    slide = FORMS[top].copy()
    source = source_for(name, slide)
    for row, divisor in enumerate([3, 5, 8, 20, 100]):
        slide[16 * row : 16 * (row + 1), :64] //= divisor
    slide[:16, 64:80], slide[16:32, 64:80], slide[35, 70] = 0, 65535, (0, 30000, 0)
    whole = recolor(name, slide, source=source)
    for tile in tiles(slide):
        np.testing.assert_array_equal(recolor(name, slide[tile], source=source), whole[tile])


def test_given_bits_settle_what_the_pixels_cannot():
    # A quarter of the light at 16 bits is, value for value, the whole of it at 14.
    image, he = FORMS[16383], sr.preset("he")
    dim = (image / 65535).astype(np.float32)
    np.testing.assert_allclose(sr.rgb_to_od(image, bits=16), sr.rgb_to_od(dim), atol=1e-4)
    assert (
        sr.separate(image, he, bits=16).stain(0).min() > sr.separate(image, he).stain(0).min() + 1
    )
    normalizer = sr.Normalizer().fit(labs.tissue(labs.LAB_B))
    np.testing.assert_allclose(normalizer(image, bits=16) / 65535, normalizer(dim), atol=1e-3)


@pytest.mark.parametrize(
    "measure", [sr.rgb_to_od, lambda image, **bits: sr.separate(image, sr.preset("he"), **bits)]
)
def test_amounts_of_an_image_too_dark_to_tell_ask_for_the_bits(measure):
    dark = scaled(IMAGE / 255 * (60, 20, 60), 65535)
    with pytest.raises(sr.ImageError, match="pass bits="):
        measure(dark)
    measure(dark, bits=16)


@default_estimators
@pytest.mark.parametrize("level", [40000, 65535])
@pytest.mark.parametrize("hidden_by", ["mask", "alpha"])
def test_hidden_pixels_do_not_decide_the_depth(name, level, hidden_by):
    image, is_shown = FORMS[4095].copy(), np.ones(labs.SHAPE, bool)
    is_shown[:40] = False
    expected = ESTIMATORS[name].estimate(image, mask=is_shown)
    image[:40] = level
    if hidden_by == "alpha":
        image, is_shown = np.dstack([image, is_shown * np.uint16(65535)]), None
    profile = ESTIMATORS[name].estimate(image, mask=is_shown)
    assert (profile.bits, profile.status) == (12, "ok")
    assert angles(profile, expected).max() < 1
    amounts = sr.separate(image, sr.preset("he"), mask=is_shown).concentrations
    np.testing.assert_allclose(
        amounts[40:], sr.separate(IMAGE, sr.preset("he")).concentrations[40:], atol=0.02
    )


@every_depth
def test_white_padding_does_not_decide_the_depth(top):
    padded = np.pad(FORMS[top], ((0, 300), (0, 0), (0, 0)), constant_values=65535)
    for images in (padded, [FORMS[top], padded[-100:]]):
        profile = sr.estimate(images)
        assert (2**profile.bits - 1, profile.status) == (top, "ok")
    assert angles(sr.estimate(padded), sr.estimate(padded.clip(0, top))).max() < 0.5


@every_depth
@default_estimators
@pytest.mark.parametrize("extra", ["black", "masked", "dark"])
def test_one_odd_tile_does_not_decide_the_depth(name, top, extra):
    estimate, tile = ESTIMATORS[name].estimate, scaled(IMAGE, top)
    other = {"black": tile * 0, "masked": tile, "dark": tile // 5}[extra]
    masks = [np.full(labs.SHAPE, True), np.full(labs.SHAPE, extra != "masked")]
    pooled, alone = estimate([tile, other], mask=masks), estimate(tile)
    assert pooled.status == "ok"
    np.testing.assert_array_equal(pooled.white, alone.white)
    # The Bayesian fit still hears the noise of a dark tile, as it does at any depth.
    assert angles(pooled, alone).max() < (3 if extra == "dark" else 1)


@pytest.mark.parametrize(("share", "level"), [(0.001, 4200), (0.05, 4200), (0.001, 65535)])
def test_twelve_bits_may_overshoot(share, level):
    tile = scaled(IMAGE, 4095)
    expected = sr.estimate(tile)
    tile[np.random.default_rng(0).random(labs.SHAPE) < share] = level
    assert angles(sr.estimate(tile), expected).max() < 1


@pytest.mark.parametrize("color", [(20, 25, 60), (15, 60, 35), (60, 30, 15)])
def test_a_dark_tile_is_not_taken_for_fewer_bits(color):
    tile = scaled(IMAGE / 255 * color, 65535)
    np.testing.assert_array_equal(sr.estimate(tile).white, 1)


@every_depth
def test_a_smear_without_white_shows_its_depth(top):
    assert 2 ** sr.bit_depth(scaled(IMAGE / 255 * (220, 130, 170), top)) - 1 == top


def test_a_tile_of_pen_alone_keeps_its_depth():
    profile = sr.estimate(scaled(np.full((64, 64, 3), (40, 150, 90)), 4095))
    assert profile.status == "blank"
    np.testing.assert_allclose(profile.white, 4095 / 65535)


def test_a_mask_of_dark_pixels_does_not_decide_the_depth():
    image, is_nucleus = labs.cells(0.3)
    image = np.where(is_nucleus[..., None], image // 3, image)
    assert sr.estimate(scaled(image, 65535), mask=is_nucleus).white.min() == 1
