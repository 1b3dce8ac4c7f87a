"""The default estimator and normalizer on other stainings, lights and foreign colours."""

import itertools
import warnings

import numpy as np
import pytest
from skimage.color import rgb2lab

import stainrs as sr
from reference.density import rgb_to_od
from support import labs
from support.labs import HDAB, LAB_A, LAB_B, angles, color_gap, tissue
from support.scenes import glass, render, scattered

SILVER = sr.StainProfile([[0.05, 0.35, 0.93], [0.5, 0.3, 0.8]])


def specks(image, density, share=0.05):
    """`image` with square specks of this density, and where they are."""
    cells = np.random.default_rng(0).random((len(image) // 4, image.shape[1] // 4)) < share
    where = cells.repeat(4, 0).repeat(4, 1)
    return np.where(where[..., None], sr.od_to_rgb(np.array([[density]])), image), where


def dab(image):
    return sr.separate(image, sr.preset("hdab").with_white(sr.estimate(image).white)).stain("dab")


@pytest.mark.parametrize(
    "light", [(134, 134, 134), (225, 175, 148), (201, 215, 201), (200, 215, 240)], ids=str
)
def test_the_light_changes_neither_tissue_nor_stains(light):
    image = labs.beside(tissue(), glass((160, 40), 247))
    lit = np.rint(image * np.divide(light, 247)).astype(np.uint8)
    np.testing.assert_allclose(sr.estimate(lit).white * 255, light, atol=1.5)
    assert (sr.tissue_mask(lit) == sr.tissue_mask(image)).mean() > 0.99
    assert angles(sr.estimate(lit), sr.estimate(image)).max() < 1.5


@pytest.mark.parametrize("flip", [np.s_[::-1], np.s_[:, ::-1]], ids=["rows", "columns"])
def test_a_mirror_image_has_the_same_estimate(flip):
    image = tissue()[:151, :158]
    own, mirrored = sr.estimate(image), sr.estimate(image[flip])
    np.testing.assert_allclose(mirrored.white, own.white, atol=1e-4)
    np.testing.assert_allclose(mirrored.native.tones[0], own.native.tones[0], atol=1e-3)


def test_uneven_glass_is_blank():
    shade = np.linspace(1, 0.9, 200)[:, None, None]
    assert sr.estimate(np.rint(glass((200, 200)) * shade).astype(np.uint8)).status == "blank"


def test_a_faded_section_is_tissue_and_is_restored_without_its_noise():
    faded = labs.with_glass(tissue(gains=(0.25, 0.25)))
    is_stained = labs.concentrations().sum(axis=-1) > 0.4
    assert sr.tissue_mask(faded)[:, :160][is_stained].mean() > 0.98
    result = sr.Normalizer().fit(tissue(LAB_B)).transform(faded)
    assert color_gap(result[:, :160], tissue(LAB_B)) < 0.25 * color_gap(
        faded[:, :160], tissue(LAB_B)
    )
    assert result[:, 200:].std(axis=(0, 1)).max() < 1.25 * faded[:, 200:].std(axis=(0, 1)).max()


@pytest.mark.parametrize(
    "density", [(0.6, 0.9, 1.2), (2.3, 2.3, 2.3), (0.25, 2.1, 1.8)], ids=["brown", "black", "red"]
)
def test_foreign_colour_steers_nothing_and_keeps_its_hue(density):
    image, where = specks(tissue(), density)
    assert sr.estimate(image).names == LAB_A.names
    assert angles(sr.estimate(image), sr.estimate(tissue())).max() < 3
    normalizer = sr.Normalizer().fit(tissue(LAB_B))
    result = normalizer.transform(image)
    assert color_gap(result[~where], normalizer.transform(tissue())[~where]) < 1.5
    before, after = (rgb_to_od(x[where][0]) for x in (image, result))
    assert before @ after / np.linalg.norm(before) / np.linalg.norm(after) > np.cos(np.radians(15))


def test_carbon_on_ihc_stays_black_and_changes_nothing():
    clean = tissue(HDAB, (1.4, 0.5))
    image, where = specks(clean, (2.3, 2.3, 2.3))
    azure = sr.StainProfile([[0.78, 0.56, 0.27], HDAB.vectors[1]], white=0.95)
    normalizer = sr.Normalizer().fit(tissue(azure, (0.7, 1)))
    result = normalizer.transform(image)
    lightness, *chroma = rgb2lab(result[where][0])
    assert lightness < 20
    assert np.hypot(*chroma) < 8
    assert color_gap(result[~where], normalizer.transform(clean)[~where]) < 1
    assert not sr.tissue_mask(image)[where].any()


@pytest.mark.parametrize("reference", [None, "hdab"])
@pytest.mark.parametrize("gains", [(0.6, 0.4), (1.5, 1.6)], ids=["weak", "strong"])
def test_each_pixel_keeps_its_chromogen(reference, gains):
    image = labs.with_glass(tissue(HDAB, gains))
    azure = sr.StainProfile([[0.78, 0.56, 0.27], HDAB.vectors[1]], white=(0.87, 0.86, 0.82))
    result = sr.Normalizer(reference=reference).fit(tissue(azure)).transform(image)
    assert color_gap(result[:, :160], image[:, :160]) > 5
    assert np.percentile(np.abs(dab(result) - dab(image)), 99) < 0.03


@pytest.mark.parametrize(
    ("source", "target"),
    [(LAB_A, HDAB), (HDAB, LAB_A), (SILVER, LAB_A)],
    ids=["he", "dab", "other"],
)
def test_another_staining_changes_little_and_is_said(source, target):
    normalizer = sr.Normalizer().fit(tissue(target))
    with pytest.warns(sr.StainingWarning, match="but the target hematoxylin and") as caught:
        result = normalizer.transform(tissue(source))
    assert caught[0].filename == __file__
    assert color_gap(result, tissue(source)) < 1


def test_an_unknown_staining_is_not_called_he_and_ends_no_run():
    result = sr.separate(tissue(SILVER))
    assert (result.profile.status, result.profile.names) == ("unknown_staining", SILVER.names)
    assert result.profile.diagnostics["unexplained"] > 0.6
    with pytest.warns(sr.StainingWarning, match="neither H&E nor H-DAB"):
        np.testing.assert_array_equal(result.stain("hematoxylin"), result.stain(0))
    assert sr.DefaultEstimator(reference=SILVER).estimate(tissue(SILVER)).status == "ok"


@pytest.mark.parametrize("end", [(0.02, 1), (1, 0.02)], ids=["without nuclei", "without eosin"])
def test_the_result_is_continuous_while_a_stain_fades_away(end):
    # Each step takes 1% of the stain. A switch between two rules would move the result all at once.
    normalizer, probe = sr.Normalizer().fit(tissue(LAB_B)), tissue()[::4, ::4]
    with warnings.catch_warnings(action="ignore", category=sr.StainingWarning):
        results = [
            normalizer.transform(
                probe, source=sr.estimate(labs.draw(labs.concentrations() * gains))
            )
            for gains in np.geomspace((1, 1), end, 400)
        ]
    steps = [color_gap(a, b) for a, b in itertools.pairwise(results)]
    assert max(steps) < 0.25 * max(color_gap(result, probe) for result in results)


def test_roles_come_from_names_or_colours_unless_they_are_given():
    assert sr.preset("hed").roles == ("nuclear", "counterstain", "chromogen")
    assert sr.StainProfile(HDAB.vectors).roles == ("nuclear", "chromogen")
    given = sr.StainProfile(LAB_A.vectors, roles=["nuclear", "chromogen"])
    assert sr.DefaultEstimator(reference=given).estimate(tissue()).roles == given.roles
    with pytest.raises(sr.ProfileError, match="role"):
        sr.StainProfile(LAB_A.vectors, roles=["nuclear", "pink"])


def test_a_solver_of_ones_own_gets_the_tissue_and_its_vectors_are_named():
    seen = []

    def solver(densities):
        seen.append(densities)
        return HDAB.vectors[::-1] * 3

    image = labs.with_glass(render(scattered([0.5, 0.5]), HDAB, 247 / 255))
    profile = sr.estimate(image, solver)
    assert (profile.names, profile.method) == (HDAB.names, "custom")
    np.testing.assert_allclose(profile.vectors, HDAB.vectors)
    assert np.linalg.norm(seen[0], axis=1).min() > 0.3
    assert sr.estimate(labs.BLANKS["white"], solver).status == "blank"
    assert len(seen) == 1
    with pytest.raises(sr.ProfileError, match="1 vectors"):
        sr.estimate(image, lambda densities: densities[:1])


def test_bytes_and_twelve_bits_pool():
    deep = np.rint(tissue(LAB_B) * (4095 / 255)).astype(np.uint16)
    mixed, plain = (sr.estimate([tissue(), other]) for other in (deep, tissue(LAB_B)))
    assert angles(mixed, plain).max() < 0.3


@pytest.mark.parametrize("level", [15, 30])
def test_noisy_black_pen_is_not_tissue(level):
    image = tissue().copy()
    image[40:70] = glass((30, 160), level, noise=level / 9)
    assert not sr.tissue_mask(image)[40:70].any()
