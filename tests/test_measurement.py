import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stainrs as sr
from support.ihc_scenes import THRESHOLDS, at_bits, ihc_scene, true_share

HALF_A_POINT = 0.005
TINTS = [(0.95, 0.95, 0.95), (0.78, 0.74, 0.65), (0.79, 0.85, 0.79), (0.55, 0.55, 0.55)]
SOURCE = sr.estimate(at_bits(ihc_scene()[0]))


@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 70), st.sampled_from([3, 4])),
    seed=st.integers(0, 99),
    is_masked=st.booleans(),
    step=st.sampled_from([1, -1, 2]),
)
def test_the_kernel_counts_as_numpy_does(vector_level, shape, seed, is_masked, step):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, shape, np.uint8)[:, ::step]
    image[..., 3:] &= 1
    mask = rng.random(image.shape[:2]) < 0.7 if is_masked else None
    result = sr.measure(image, "dab", THRESHOLDS, source=SOURCE, mask=mask, channel_axis=-1)
    counted = sr.tissue_mask(image, profile=SOURCE, channel_axis=-1) & (mask if is_masked else True)
    density = -np.log10(np.maximum(image[counted][:, :3] / 255 / SOURCE.white, 1 / 255))
    dab = density @ np.linalg.pinv(sr.preset("hdab").vectors)[:, 1]
    # The mask takes its logarithms otherwise, so a pixel at the very edge of tissue may differ.
    assert abs(result.tissue_pixels - len(dab)) <= 1
    if result.tissue_pixels == len(dab) > 0:
        shares = np.histogram(dab, [*THRESHOLDS, np.inf])[0] / len(dab)
        found = (result.weak_share, result.moderate_share, result.strong_share)
        # For bytes the logarithm is right to 1e-4, which may move a pixel that near a threshold.
        slack = (np.abs(dab[:, None] - THRESHOLDS) < 2e-4).sum() / len(dab) + 1e-9
        assert found == pytest.approx(shares, abs=slack)
        assert result.positive_share == pytest.approx(shares.sum(), abs=slack)
        assert result.h_score == pytest.approx(shares @ [100, 200, 300], abs=100 * slack)
        assert result.mean_density == pytest.approx(dab.mean(), abs=2e-4)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16, None])
@pytest.mark.parametrize("white", TINTS)
def test_known_shares_at_any_depth_and_tint(bits, white):
    image, kinds = ihc_scene(white=white)
    result = sr.measure(at_bits(image, bits) if bits else image, "DAB", THRESHOLDS, mpp=0.5)
    assert result.flags == ()
    assert result.positive_share == pytest.approx(true_share(kinds), abs=HALF_A_POINT)
    assert result.strong_share == pytest.approx((kinds == 5).sum() / (kinds > 0).sum(), abs=0.005)
    assert result.tissue_mm2 == pytest.approx((kinds > 0).sum() * 0.25e-6, rel=0.01)


@pytest.mark.parametrize("white", TINTS)
def test_normalizing_keeps_the_share(white):
    image, kinds = ihc_scene(white=white)
    stains = sr.StainProfile([[0.72, 0.64, 0.27], [0.3, 0.56, 0.77]], white=0.9)
    target = sr.datasets.synthetic_tissue(profile=stains).image
    normalized = sr.Normalizer(reference="hdab").fit(target).transform(at_bits(image))
    share = sr.measure(normalized).positive_share
    assert share == pytest.approx(true_share(kinds), abs=HALF_A_POINT)


@pytest.mark.parametrize(
    "colour",
    [(0, 0, 0), (255, 255, 255), (24, 23, 22), (60, 60, 60), (30, 140, 90), (30, 70, 190)],
    ids=["black padding", "white padding", "carbon", "thin carbon", "green pen", "blue pen"],
)
def test_what_is_not_tissue_is_in_neither_count(colour):
    image, kinds = ihc_scene(white=(0.9, 0.9, 0.88))
    image = at_bits(image)
    image[:48], kinds[:48] = colour, 0
    result = sr.measure(image)
    assert result.tissue_pixels == pytest.approx((kinds > 0).sum(), rel=0.01)
    assert result.positive_share == pytest.approx(true_share(kinds), abs=HALF_A_POINT)


@pytest.mark.parametrize("colour", [(45, 14, 4), (22, 3, 1)])
def test_dense_dab_is_positive_and_flagged(colour):
    image, kinds = ihc_scene()
    image = at_bits(image)
    image[kinds == 5] = colour
    result = sr.measure(image)
    assert result.positive_share == pytest.approx(true_share(kinds), abs=HALF_A_POINT)
    assert result.flags == ("saturated stain",)


def test_pen_is_left_out_beside_a_bluish_hematoxylin():
    stains = sr.StainProfile([[0.8, 0.55, 0.22], [0.27, 0.57, 0.78]], white=0.95)
    image = sr.datasets.synthetic_tissue(profile=stains).image
    image[:24] = (30, 140, 90)
    assert sr.measure(image, mask=np.indices(image.shape[:2])[0] < 24).tissue_pixels == 0


def test_pale_tissue_counts_beside_much_dense_dab():
    image, kinds = ihc_scene()
    image[kinds == 1] = 0.95 * 10 ** (-0.045 * sr.preset("hdab").vectors[0])
    image[kinds >= 3] = 0.95 * 10 ** (-1.2 * sr.preset("hdab").vectors[1])
    result = sr.measure(at_bits(image))
    assert result.positive_share == pytest.approx(true_share(kinds), abs=HALF_A_POINT)


def test_flags(tile):
    image, kinds = ihc_scene()
    assert "no glass found" in sr.measure(at_bits(image)[kinds > 1][None, :]).flags
    assert sr.measure(at_bits(image), mask=kinds < 0) == sr.Measurement(
        0, None, flags=("no tissue",)
    )
    assert "unexplained staining" in sr.measure(tile).flags
    assert sr.measure(tile, "eosin").flags == ()


def test_a_source_of_another_depth():
    image, kinds = ihc_scene()
    share = sr.measure(at_bits(image, 12), source=SOURCE).positive_share
    assert share == pytest.approx(true_share(kinds), abs=HALF_A_POINT)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stain": "dba"}, "one of hematoxylin"),
        ({"profile": "he"}, "no stain 'dab'"),
        ({"threshold": 20}, "log10"),
        ({"threshold": "0.2"}, "a number"),
        ({"threshold": float("nan")}, "log10"),
        ({"threshold": (0.2, 0.4)}, "three rising"),
        ({"threshold": (0.2, 0.6, 0.4)}, "three rising"),
        ({"mpp": 0}, "mpp"),
        ({"source": "hdab"}, "source"),
    ],
)
def test_wrong_options(tile, options, cause):
    with pytest.raises(sr.StainError, match=cause):
        sr.measure(tile, **options)
