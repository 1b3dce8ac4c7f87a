"""The same rules on real images.

``STAINRS_TEST_CROPS=10000`` runs more random crops than the usual 200.
"""

import os

import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2lab

import stainrs as sr
from support import labs
from support.methods import (
    ESTIMATORS,
    NORMALIZERS,
    default_normalizers,
    every_estimator,
    every_recolorer,
    recolor,
)


def read(path):
    image = Image.open(path)
    return np.array(image if image.mode == "RGBA" else image.convert("RGB"))


@pytest.fixture(scope="module")
def crops(real_data):
    """Crops of 1 to 128 pixels a side, the same number from each folder."""
    count = int(os.environ.get("STAINRS_TEST_CROPS", 200))
    rng = np.random.default_rng(0)
    pictures = sorted(real_data.glob("**/*.[pj][np]g"))
    folders = {path.parent: [] for path in pictures if path.parent.name != "masks"}
    for path in pictures:
        folders.get(path.parent, []).append(path)
    groups = list(folders.values())
    chosen = [str(rng.choice(groups[index % len(groups)])) for index in range(count)]
    result = []
    for path, repeats in zip(*np.unique(chosen, return_counts=True), strict=True):
        image = read(path)
        for _ in range(repeats):
            size = np.minimum(rng.integers(1, 129, 2), image.shape[:2])
            top, left = rng.integers(image.shape[:2] - size + 1)
            result.append(image[top : top + size[0], left : left + size[1]] / np.float32(255))
    return result


@pytest.fixture(scope="module")
def tiles(real_data):
    """H&E tiles from five hospitals."""
    return [read(path) for path in sorted(real_data.glob("camelyon17/center_*/*"))]


@every_estimator
@pytest.mark.filterwarnings("ignore::stainrs.ConvergenceWarning")
def test_any_crop_can_be_separated(name, crops):
    for crop in crops:
        result = sr.separate(crop, method=ESTIMATORS[name], channel_axis=-1)
        assert np.isfinite(result.concentrations).all()
        assert np.isfinite(result.profile.vectors).all()


@every_recolorer
def test_any_crop_can_be_recolored(name, crops):
    for draw, crop in enumerate(crops):
        result = recolor(name, crop, draw, channel_axis=-1)
        assert 0 <= result.min() <= result.max() <= 1


@default_normalizers
@pytest.mark.parametrize("addition", ["glass", *labs.PENS])
def test_glass_and_pen_do_not_change_normalized_tissue(name, addition, tiles):
    normalizer = NORMALIZERS[name]().fit(tiles[3])
    shifts = []
    for tile in tiles:
        more = labs.with_glass(tile) if addition == "glass" else labs.with_pen(tile, addition)
        result = normalizer.transform(more)[::3, : tile.shape[1] : 3]
        is_tissue = sr.tissue_mask(tile)[::3, ::3]
        alone = normalizer.transform(tile)[::3, ::3]
        shifts.append(labs.color_gap(result[is_tissue], alone[is_tissue]))
    # The largest are tiles whose own glass is far dimmer than what is put beside them.
    assert np.median(shifts) < 1
    assert max(shifts) < 4


@default_normalizers
def test_a_tile_without_nuclei_gains_none(name, real_data, tiles):
    image = read(real_data / "awkward/very-low-nuclei-score-level0.png")[..., :3]
    for target in tiles:
        result = NORMALIZERS[name]().fit(target).transform(image)
        assert labs.dark_blue_share(result[::4, ::4]) < 0.01


@default_normalizers
def test_glass_stays_neutral_and_light(name, real_data, tiles):
    image = read(real_data / "awkward/low-nuclei-score-level1.png")[..., :3]
    is_glass = rgb2lab(image[::4, ::4])[..., 0] > 93
    for target in tiles:
        result = NORMALIZERS[name]().fit(target).transform(image)[::4, ::4]
        lightness, *chroma = rgb2lab(result[is_glass]).mean(axis=0)
        assert lightness > 88
        assert np.hypot(*chroma) < 4


@pytest.fixture(scope="module")
def monuseg(real_data):
    return [read(path)[..., :3] for path in sorted(real_data.glob("nuclei/images/*"))]


def test_solid_nuclei_stay_purple_for_a_target_with_pale_ones(monuseg):
    image = monuseg[21][:256, :256]
    result = rgb2lab(sr.Normalizer().fit(monuseg[18]).transform(image))
    lightness, a, b = result[image[..., 0] < 40].mean(axis=0)
    assert lightness < 60
    assert -b > 0.6 * a


def test_cytoplasm_beside_blood_is_not_taken_for_nuclei(monuseg):
    image = monuseg[2][768:864, 96:192]
    result = sr.Normalizer().fit(monuseg[11]).transform(image)
    assert labs.dark_blue_share(result) < labs.dark_blue_share(image) + 0.01


def test_crowded_dark_nuclei_are_not_pen(monuseg):
    for image in monuseg:
        is_navy = (image[..., 0] < 50) & (image[..., 2] > 50)
        assert (is_navy & ~sr.tissue_mask(image)).mean() < 0.001
