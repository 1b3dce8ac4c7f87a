"""Estimates on real images."""

import numpy as np
import pytest
from skimage.data import immunohistochemistry

import stainrs as sr
from reference.density import rgb_to_od
from reference.estimate import angles, nmf_objective
from support.scenes import read


def pictures(folder, pattern="**/*"):
    paths = [path for path in sorted(folder.glob(pattern)) if "masks" not in path.parts]
    return {path.name: read(path) for path in paths if path.suffix in (".png", ".jpg", ".jpeg")}


@pytest.fixture(scope="module")
def he(real_data):
    return pictures(real_data / "nuclei") | pictures(real_data / "camelyon17", "center_*/*")


@pytest.mark.parametrize("method", ["default", "macenko", "vahadane"])
def test_he_is_found_with_nuclei_in_the_first_stain(he, method):
    for name, image in he.items():
        profile = sr.estimate(image, method)
        assert (profile.names, profile.status) == (("hematoxylin", "eosin"), "ok"), name
        pixels = image[::8, ::8]
        darkest = pixels.sum(axis=-1) <= np.percentile(pixels.sum(axis=-1), 5)
        first, second = sr.separate(pixels, profile).concentrations[darkest].mean(axis=0)
        # In sheets of dark nuclei, the authors' methods take the nuclei's purple for eosin.
        assert first > second or method != "default", name


def test_vahadane_matches_the_objective_of_spams(real_data, he):
    spams = pytest.importorskip("spams")
    for name in (path.name for path in (real_data / "nuclei" / "images").iterdir()):
        od = rgb_to_od(he[name][sr.tissue_mask(he[name], white=1)][::23])
        od = od[(np.linalg.norm(od, axis=1) > 0.3) & (od.max(axis=1) < 4.6)]
        options = {"mode": 2, "posAlpha": True, "posD": True, "verbose": False, "numThreads": 1}
        theirs = spams.trainDL(np.asfortranarray(od.T), K=2, lambda1=0.1, iter=300, **options).T
        ours = sr.Vahadane(white=1).estimate(he[name]).vectors
        assert nmf_objective(od, ours) < 1.002 * nmf_objective(od, theirs), name


def test_awkward_images(real_data):
    images = pictures(real_data / "awkward")
    for name, image in images.items():
        is_empty = name.startswith(("almost-white", "no-tissue", "liver"))
        assert (sr.estimate(image).status == "blank") == is_empty, name
    assert sr.estimate(images["very-low-nuclei-score-level0.png"]).missing == ("hematoxylin",)
    inked = images["medium-nuclei-score-green-pen-level1.png"]
    assert angles(sr.estimate(inked).vectors, sr.estimate(inked[330:]).vectors).max() < 3


def test_weak_dab_keeps_its_area(real_data):
    for name, image in pictures(real_data / "other-stains", "dab-*").items():
        profile = sr.estimate(image)
        assert profile.names[1] == "dab", name
        fixed = sr.StainProfile(sr.preset("hdab").vectors, white=profile.white)
        ours, theirs = ((sr.separate(image, p).stain(1) > 0.3).mean() for p in (profile, fixed))
        assert ours == pytest.approx(theirs, rel=0.2), name


@pytest.mark.parametrize("lab", ["lab_1", "lab_2", "bccd"])
def test_the_tinted_glass_of_smears_is_measured(real_data, lab):
    profiles = sr.Vahadane().estimate_each(pictures(real_data / "blood" / lab).values())
    assert np.mean([profile.diagnostics["white_is_measured"] for profile in profiles]) > 0.95


def test_random_crops_never_fail(real_data, he):
    folders = (pictures(real_data / name) for name in ("awkward", "other-stains", "blood/bccd"))
    images = [image for folder in (he, *folders) for image in folder.values()]
    estimators = [
        sr.Macenko(),
        sr.Vahadane(),
        *(sr.DefaultEstimator(n_stains=n) for n in (1, 2, 3)),
    ]
    rng = np.random.default_rng(0)
    for _ in range(3000):
        image = images[rng.integers(len(images))]
        (y, x), (height, width) = rng.integers(image.shape[:2]), rng.integers(1, 129, 2)
        for estimator in estimators:
            profile = estimator.estimate(image[y : y + height, x : x + width], channel_axis=-1)
            strength = () if profile.strength is None else profile.strength
            assert np.isfinite([*strength, *profile.diagnostics.values()]).all()
            assert profile.vectors.min() >= 0


@pytest.mark.parametrize("method", ["vahadane", "macenko", "bayes"])
def test_hematoxylin_is_always_bluer_than_eosin(real_data, method):
    for name, image in pictures(real_data / "camelyon17").items():
        hematoxylin, eosin = sr.estimate(image, method).vectors
        assert hematoxylin[0] > eosin[0], name


def test_hematoxylin_under_dab_stays_blue():
    red, _, blue = sr.estimate(immunohistochemistry()).vectors[0]
    assert red > 1.5 * blue
