"""The estimators against their formulas, and which stains they report."""

import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stainrs as sr
from reference import estimate as reference
from reference.density import least_squares, rgb_to_od
from reference.estimate import angles
from support import strategies
from support.scenes import HE, glass, render, scattered

every = pytest.mark.parametrize("estimator", [sr.DefaultEstimator, sr.Macenko, sr.Vahadane])
# Small enough that the sample is every pixel.
shapes = st.tuples(st.integers(15, 45), st.integers(15, 45))


@settings(max_examples=8)
@given(shapes, strategies.seeds, st.integers(1, 3), st.sampled_from([0.03, 0.1, 0.25]))
def test_vahadane_reaches_the_minimum(vector_level, shape, seed, count, sparsity):
    hed = sr.preset("hed")
    truth = sr.StainProfile(hed.vectors[:count], names=hed.names[:count])
    image = render(scattered([1 / count] * count, shape, seed), truth, noise=0.02)
    od = rgb_to_od(image).reshape(-1, 3)
    profile = sr.Vahadane(reference=truth, sparsity=sparsity, white=1).estimate(image)
    expected = reference.sparse_nmf(od, truth.vectors, sparsity)
    assert angles(profile.vectors, expected).max() < 0.1


@settings(max_examples=15)
@given(shapes, strategies.seeds, strategies.whites, st.sampled_from([90, 99, 100]))
def test_macenko_and_its_measurements_follow_the_formulas(vector_level, shape, seed, white, q):
    image = render(scattered([0.3, 0.7], shape, seed), white=white, noise=0.02)
    od = rgb_to_od(image, white).reshape(-1, 3)
    profile = sr.Macenko(percentile=q, white=white).estimate(image)
    expected = sorted(reference.macenko(od, q), key=lambda vector: -vector[0])
    assert angles(profile.vectors, expected).max() < 0.05
    concentrations = least_squares(od, profile.vectors)
    np.testing.assert_allclose(profile.strength, np.percentile(concentrations, 99, 0), atol=2e-3)
    residual = np.linalg.norm(od - concentrations @ profile.vectors) / np.linalg.norm(od)
    assert dict(profile.diagnostics) == {
        "tissue_pixels": len(od),
        "tissue_fraction": 1,
        "angle": pytest.approx(angles(*profile.vectors)),
        "residual": pytest.approx(residual, abs=1e-3),
        "unexplained": pytest.approx(0, abs=0.01),
        "white_is_measured": False,
    }


@every
@pytest.mark.parametrize("nuclei", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("noise", [0.005, 0.04])
@pytest.mark.parametrize(
    "truth", [HE, sr.preset("he"), sr.preset("hdab")], ids=["he", "pure", "dab"]
)
def test_stains_are_named_and_ordered(estimator, nuclei, noise, truth):
    profile = estimator().estimate(render(scattered([nuclei, 1 - nuclei]), truth, noise=noise))
    assert (profile.names, profile.status) == (truth.names, "ok")
    assert angles(profile.vectors, truth.vectors).max() < 9
    assert (profile.vectors >= 0).all()


@every
@pytest.mark.parametrize("name", ["he", "hdab"])
def test_the_reference_sets_order_and_names(estimator, name):
    known = sr.preset(name)
    image = render(scattered([0.3, 0.7]), known)
    backwards = sr.StainProfile(known.vectors[::-1], names=["second", "first"])
    profile = estimator(reference=backwards).estimate(image)
    assert (profile.names, profile.status) == (("second", "first"), "ok")
    np.testing.assert_allclose(
        profile.vectors[::-1], estimator().estimate(image).vectors, atol=1e-5
    )


@pytest.mark.parametrize("present", [0, 1])
@pytest.mark.parametrize(("truth", "name"), [(HE, "he"), (sr.preset("hdab"), "hdab")])
def test_a_missing_stain_keeps_the_reference_vector(present, truth, name):
    image = render(scattered([1], (64, 64)) * np.eye(2)[present], truth, noise=0.02)
    profile, absent = sr.DefaultEstimator(reference=name).estimate(image), 1 - present
    assert (profile.status, profile.missing) == ("missing_stain", (truth.names[absent],))
    np.testing.assert_array_equal(profile.vectors[absent], sr.preset(name).vectors[absent])
    assert angles(profile.vectors[present], truth.vectors[present]) < 9
    assert profile.strength[absent] < 0.15


def test_weak_dab_is_neither_inflated_nor_explained_away():
    hdab, rng = sr.preset("hdab"), np.random.default_rng(0)
    dab = 0.35 * (rng.random((96, 96)) < 0.2)
    image = render(np.dstack([rng.uniform(0.6, 1.4, dab.shape), dab]), hdab)
    profile = sr.estimate(image)
    assert profile.missing == ("dab",)
    assert np.abs(sr.separate(image, profile).stain("dab") - dab).mean() < 0.02


def test_ample_dab_is_not_missing_though_never_pure():
    hdab, concentrations = sr.preset("hdab"), scattered([1, 0])
    concentrations[:20, :, 1] = 0.9 * concentrations[:20, :, 0]
    profile = sr.estimate(render(concentrations, hdab))
    assert (profile.names, profile.status) == (hdab.names, "ok")
    assert angles(profile.vectors, hdab.vectors).max() < 1


def test_one_and_three_stains():
    hed = sr.preset("hed")
    for row, name in enumerate(hed.names):
        image = render(scattered(np.eye(3)[row]), hed)
        assert sr.DefaultEstimator(n_stains=1).estimate(image).names == (name,)
    image = sr.datasets.synthetic_tissue(profile=hed).image
    profile = sr.DefaultEstimator(n_stains=3).estimate(image)
    assert (profile.names, profile.status) == (hed.names, "ok")
    assert angles(profile.vectors, hed.vectors).max() < 8


def test_a_third_stain_is_not_invented(tile):
    profile = sr.DefaultEstimator(n_stains=3).estimate(tile)
    assert profile.missing == ("dab",)
    assert angles(profile.vectors[:2], HE.vectors).max() < 12


@every
@pytest.mark.parametrize("level", [0, 60, 200, 243, 255])
@pytest.mark.parametrize("shape", [(0, 5), (1, 1), (5, 6), (100, 100)])
def test_images_without_tissue_are_blank(estimator, level, shape):
    profile = estimator(reference="hdab").estimate(glass(shape, level))
    assert (profile.status, profile.strength) == ("blank", None)
    np.testing.assert_array_equal(profile.vectors, sr.preset("hdab").vectors)


def test_specks_on_glass_are_blank(tile):
    image = glass((256, 256))
    image[:10, :10] = tile[:10, :10]
    assert sr.estimate(image).status == "blank"


@given(
    strategies.images(strategies.DTYPES),
    strategies.profiles(),
    st.sampled_from([0, 0.1, 10]),
    st.booleans(),
)
def test_any_colours_give_a_sound_profile(image, known, sparsity, is_flat):
    image = np.broadcast_to(image[:1, :1], image.shape) if is_flat else image
    for estimator in (
        sr.DefaultEstimator(),
        sr.DefaultEstimator(reference=known),
        sr.Macenko(),
        sr.Vahadane(reference=known, sparsity=sparsity),
    ):
        profile = estimator.estimate(image, channel_axis=-1)
        assert (profile.vectors >= 0).all()
        assert np.isfinite(list(profile.diagnostics.values())).all()
        assert pickle.loads(pickle.dumps(profile)) == profile


def test_estimators_are_values(tile):
    estimator = sr.Vahadane(reference="hdab", white=0.95, sparsity=0.2)
    profile = estimator.estimate(tile)
    copy = pickle.loads(pickle.dumps(estimator))
    assert (copy, copy.estimate(tile)) == (estimator, profile)
    assert "sparsity=0.2" in repr(estimator)
    assert dataclasses.replace(estimator, white="auto").estimate(tile) != profile


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sr.Macenko(reference="hed"), "two stains"),
        (lambda: sr.Macenko(percentile=1), "percentile"),
        (lambda: sr.Vahadane(n_stains=4), "n_stains"),
        (lambda: sr.Vahadane(n_stains=3, reference="he"), "only 2"),
        (lambda: sr.Vahadane(sparsity=float("nan")), "sparsity"),
        (lambda: sr.Vahadane(white=240), "240/255"),
        (lambda: sr.Vahadane(white="glass"), "auto"),
        (lambda: sr.Vahadane(reference=np.eye(3)), "StainProfile"),
        (lambda: sr.estimate(glass((8, 8)), "nmf"), "vahadane"),
        (lambda: sr.estimate(glass((8, 8)), sr.Vahadane), "estimator"),
        (lambda: sr.estimate(glass((8, 8)).astype(float)), "0..1"),
        (lambda: sr.estimate(iter([])), "no images"),
        (lambda: sr.Vahadane().from_summary(None), "summarize"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(sr.StainError, match=message):
        make()


def test_stains_that_coincide_are_not_called_measured():
    amounts = np.full((100, 100, 2), 0.5)
    amounts[:15], amounts[-15:] = (1, 0), (0, 1)
    image = sr.od_to_rgb(amounts @ sr.preset("he").vectors)
    assert sr.Macenko().estimate(image).status == "ok"
    # Both quartiles fall on the mixture.
    assert sr.Macenko(percentile=75).estimate(image).status == "missing_stain"
