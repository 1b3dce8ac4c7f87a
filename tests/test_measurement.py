import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import stainrs as sr
from stainrs.measurement import CHROMOGEN, FOREIGN, Assay, Source
from support.ihc_scenes import THRESHOLDS, at_bits, ihc_scene, true_share

HALF_A_POINT = 0.005
TINTS = [(0.95, 0.95, 0.95), (0.78, 0.74, 0.65), (0.79, 0.85, 0.79), (0.55, 0.55, 0.55)]
SOURCE = sr.estimate(at_bits(ihc_scene()[0]))
ASSAY = Assay.of("dab", THRESHOLDS, None)
GAUGE = ASSAY.gauge(SOURCE, None)
HEMATOXYLIN, DAB = sr.preset("hdab").vectors
ROWS, COLUMNS = np.indices((256, 320))


def spots(width):
    """Blurred spots of height 1, 40 pixels apart."""
    return np.exp(-((ROWS % 40 - 20) ** 2 + (COLUMNS % 40 - 20) ** 2) / (2 * width**2))[..., None]


def negative_scene():
    image, kinds = ihc_scene()
    image[kinds >= 3] = 0.95 * 10 ** (-0.15 * HEMATOXYLIN)
    return image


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
    verdicts = rng.integers(0, 3, image.shape[:2], np.uint8) * (seed % 2)
    tally = GAUGE.tally(image, mask[None] if is_masked else None, verdicts if seed % 2 else None)
    result = ASSAY.measurement(tally, Source(SOURCE), None)
    counted = sr.tissue_mask(image, profile=SOURCE, channel_axis=-1) & (verdicts != FOREIGN)
    counted = (counted | (verdicts == CHROMOGEN)) & (mask if is_masked else True)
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


def reviewed(image):
    od = -np.log(np.maximum(image / SOURCE.white, 1 / 255))
    black = (od.min(-1) > 1.3) & ~sr.tissue_mask(image, profile=SOURCE)
    chroma, mean = DAB - DAB.mean(), np.maximum(od.mean(-1), 0.01)
    hue = od @ chroma * DAB.mean() / (chroma @ chroma) / mean
    votes = np.interp(hue, (0.05, 0.25), (0, 1)) * np.interp(mean, (0.6, 1.2), (0, 1))
    votes = np.rint(63 * votes) / 63
    patches, count = ndimage.label(black)
    cross = ndimage.generate_binary_structure(2, 1) * 1.0
    sides = ndimage.convolve(np.where(black, 0, votes - 0.5), cross, mode="constant", cval=-0.5)
    is_chromogen = black & (ndimage.sum(sides - 1 / 64, patches, range(count + 1)) > 0)[patches]
    foreign = black & ~is_chromogen & ~ndimage.binary_erosion(black, border_value=1)
    level = np.rint(40 * od[..., 0].clip(0))
    slope = (level - ndimage.minimum_filter(level, 3) >= 4) & (votes < 0.5) & ~is_chromogen
    for _ in range(12):
        foreign |= slope & (ndimage.maximum_filter(level * foreign, 3) >= level + 4)
    return CHROMOGEN * is_chromogen + FOREIGN * (foreign & ~black), black


@given(seed=st.integers(0, 99), shape=st.tuples(st.integers(20, 50), st.integers(20, 50)))
def test_the_review_judges_as_numpy_does(vector_level, seed, shape):
    rng = np.random.default_rng(seed)
    amounts = np.zeros((*shape, 2))
    amounts[8, 9, 1] = 100
    amounts[rng.integers(0, shape[0], 4), rng.integers(0, shape[1], 4), [0, 0, 1, 1]] = 100
    density = ndimage.gaussian_filter(amounts, 1.5, axes=(0, 1)) @ [DAB, np.full(3, 0.3)]
    image = 0.95 * 10 ** -(density + rng.uniform(0.1, 0.2, (*shape, 1)) * HEMATOXYLIN)
    verdicts, errors = GAUGE.review(image), []
    # The logarithms differ by 1e-4, which may put a pixel on the other side of a limit.
    for factor in (1, 1 - 1e-4, 1 + 1e-4):
        expected, black = reviewed(image * factor)
        errors.append((np.where(black & (verdicts == FOREIGN), 0, verdicts) != expected).sum())
    assert min(errors) <= 2 < np.count_nonzero(expected)


@pytest.mark.parametrize("width", [1.5, 3])
@pytest.mark.parametrize("bits", [8, 12, None])
def test_the_rims_of_carbon_are_not_dab(width, bits):
    image = negative_scene() * np.exp(-3 * spots(width))
    assert sr.measure(at_bits(image, bits) if bits else image).positive_share < HALF_A_POINT


def test_dab_that_is_black_is_positive():
    amount = 12 * spots(4)
    image = at_bits(negative_scene() * 10 ** (-amount * DAB))
    is_black = image.max(-1) < 10
    result = sr.measure(image, mask=is_black)
    assert result.tissue_pixels == is_black.sum() > 1000
    assert (result.positive_share, result.flags) == (1, ("saturated stain",))


@pytest.mark.parametrize("padding", [np.s_[:30], np.s_[:100, :100], np.s_[20:236, 20:300]])
def test_padding_beside_dense_dab_is_not_dab(padding):
    image = at_bits(np.full((256, 320, 3), 0.95) * 10 ** (-1.5 * DAB))
    image[padding] = 0
    assert sr.measure(image, source=SOURCE).tissue_pixels == image.any(-1).sum()


@pytest.mark.parametrize("bits", [8, 12])
def test_navy_pen_is_not_tissue(bits):
    image, kinds = ihc_scene()
    stroke = abs(ROWS - 120 - 40 * np.sin(COLUMNS / 80)) < 20
    ink = ndimage.gaussian_filter(stroke * 1.0, 1.5)[..., None] * (2.6, 2.0, 0.7)
    image = at_bits(image * np.exp(-ink), bits)
    assert sr.measure(image, mask=stroke).tissue_pixels < 0.05 * stroke.sum()
    assert sr.measure(image).positive_share == pytest.approx(true_share(kinds[~stroke]), abs=0.01)


def test_glass_that_is_dim_and_scarce():
    image, kinds = ihc_scene(white=(0.62, 0.62, 0.52))
    is_glass = (ROWS % 50 < 10) & (COLUMNS % 50 < 14)
    image[kinds == 0] *= 10 ** (-0.5 * HEMATOXYLIN)
    image[is_glass] = (0.62, 0.62, 0.52)
    assert ASSAY.estimator.estimate(at_bits(image)).white[0] > 0.64
    result = sr.measure(at_bits(image))
    assert result.positive_share == pytest.approx((kinds[~is_glass] >= 3).mean(), abs=HALF_A_POINT)
    assert result.flags == ()


def test_glass_in_narrow_gaps_is_flagged():
    image, _ = ihc_scene()
    assert sr.measure(at_bits(image[:, ::4])).flags == ("no clear glass",)
    assert sr.measure(at_bits(image[:, ::4]), source=SOURCE).flags == ()


def test_purple_he_is_not_hdab():
    stains = sr.StainProfile([[0.62, 0.73, 0.29], [0.42, 0.78, 0.46]], white=0.95)
    image = sr.datasets.synthetic_tissue(profile=stains).image
    assert ASSAY.estimator.estimate(image).status != "unknown_staining"
    assert sr.measure(image).flags == ("unexplained staining",)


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
