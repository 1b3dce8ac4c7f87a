"""The protocol that normalizers and augmenters share, and users' own subclasses."""

import pickle

import numpy as np
import pytest
from PIL import Image

import stainrs as sr
from support import labs
from support.methods import every_normalizer, every_recolorer, fitted, recolor, source_for

TILE, OTHER = labs.tissue(), labs.tissue(labs.LAB_C)


class Darker(sr.Augmenter):
    estimator = sr.Vahadane()

    def draw_params(self, uniform):
        return 1 + uniform()

    def color_map(self, gain, source):
        return sr.density_map(gain * np.eye(3), white=source.white)


class WhiteBalance(sr.BaseNormalizer):
    def color_map(self, source, target):
        return sr.density_map(np.eye(3), white=source.white, target_white=target.white)


@every_normalizer
def test_a_normalizer_is_a_transform(name):
    normalizer, source, mask = fitted(name), source_for(name, OTHER), TILE[..., 0] > 99
    np.testing.assert_array_equal(normalizer([TILE, OTHER]), normalizer.transform([TILE, OTHER]))
    expected = normalizer.transform(TILE, source=source)
    for image, same, label in (
        normalizer(TILE, mask, 3, source=source),
        normalizer((TILE, mask, 3), source=source),
    ):
        assert (same is mask, label) == (True, 3)
        np.testing.assert_array_equal(image, expected)
    keyed = pickle.loads(pickle.dumps(normalizer.on("image", source="slide")))
    np.testing.assert_array_equal(keyed({"image": TILE, "slide": source})["image"], expected)


@every_recolorer
def test_outputs_may_be_the_other_images_of_a_list(name):
    expected = recolor(name, [TILE, OTHER])
    pair = [TILE.copy(), OTHER.copy()]
    recolor(name, pair, out=pair[::-1])
    np.testing.assert_array_equal(pair[::-1], expected)
    # Each result covers half of the next image.
    height, strip = len(TILE), np.concatenate([TILE, TILE, OTHER])
    parts = [strip[:height], strip[-height:]]
    outputs = [strip[3 * height // 2 :][:height], strip[:height]]
    np.testing.assert_array_equal(recolor(name, parts, out=outputs), expected)
    with pytest.raises(sr.ImageError, match="same out"):
        recolor(name, pair, out=[pair[0], pair[0]])


def test_the_byte_that_pads_a_pil_pixel_is_no_alpha():
    image = Image.merge("RGB", Image.fromarray(TILE).split())
    cleared = Image.frombytes("RGB", image.size, np.dstack([TILE, 0 * TILE[..., 0]]), "raw", "RGBX")
    for own in (image, cleared):
        result = fitted("Normalizer")(own)
        assert result.mode == "RGB"
        np.testing.assert_array_equal(result, fitted("Normalizer")(TILE))


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(16)])
def test_an_augmenter_in_a_few_lines(scale):
    darker, white = Darker(seed=0), sr.estimate(TILE).white
    expected = sr.od_to_rgb(darker.sample(1) * sr.rgb_to_od(TILE, white=white), white=white)
    np.testing.assert_allclose(darker(TILE * scale, draw=1) / scale, expected, atol=1.5)
    first, second = darker(np.stack([TILE, TILE]) * scale)
    assert (first != second).any()
    assert repr(darker) == "Darker(p=1.0, seed=0)"


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(16)])
def test_a_normalizer_in_a_few_lines(scale, tmp_path):
    balance = WhiteBalance().fit(sr.preset("he").with_white(0.8))
    expected = TILE * (0.8 / sr.estimate(TILE).white)
    np.testing.assert_allclose(balance(TILE * scale) / scale, expected, atol=1)
    with pytest.raises(sr.StainTypeError, match="pickle"):
        balance.save(tmp_path / "balance.json")


def test_flags_take_what_stands_for_true_or_false():
    he = sr.preset("he")
    for yes in (1, np.True_):
        assert sr.separate(TILE, he, nonnegative=yes).concentrations.min() == 0
        assert sr.Normalizer(match_strength=yes).match_strength is True
    bank = fitted("StainMixup").bank
    for call in (
        lambda: sr.separate(TILE, he, nonnegative="no"),
        lambda: sr.StainMixup(bank, other_domains="False"),
        lambda: sr.metrics.ssim(TILE, TILE, gaussian_weights=2),
    ):
        with pytest.raises(sr.StainTypeError, match="True or False"):
            call()
