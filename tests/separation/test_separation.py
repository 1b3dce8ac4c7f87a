"""What `separate` returns, whatever the method."""

import pickle

import numpy as np
import pytest
from PIL import Image

import stainrs as sr
from reference import density as reference
from support.checks import assert_same_picture

HE = sr.StainProfile(sr.preset("he").vectors, names=["hematoxylin", "eosin"], white=0.96)


@pytest.mark.parametrize("name", ["he", "hed"])
def test_known_stains_give_the_true_concentrations(name):
    image, truth = sr.datasets.synthetic_tissue((96, 96), profile=sr.preset(name))
    for nonnegative in (False, True):
        result = sr.separate(image, sr.preset(name), nonnegative=nonnegative)
        assert np.abs(result.concentrations - truth).mean() < 0.015
        assert (result.concentrations.min() >= 0) == nonnegative


@pytest.mark.parametrize("method", ["macenko", "bayes", sr.Vahadane(white=1)])
@pytest.mark.parametrize("smooth", [None, False, True])
def test_a_method_gives_what_its_profile_does(tile, method, smooth):
    result = sr.separate(tile, method, smooth=smooth)
    is_smooth = method == "bayes" if smooth is None else smooth
    known = sr.separate(tile, sr.estimate(tile, method), smooth=is_smooth)
    for same in known, sr.separate(tile, method=method, smooth=smooth):
        np.testing.assert_array_equal(result.concentrations, same.concentrations)
    assert (result.posterior is not None) == is_smooth


def test_a_notebook_shows_each_stain(tile):
    html = sr.separate(np.stack([tile, tile]))._repr_html_()
    assert html.count("<img") == 2
    assert "<figcaption>eosin</figcaption>" in html


def test_render_is_equation_38_in_the_inputs_form(tile):
    result = sr.separate(tile, HE)
    eosin = result.render("Eosin")
    amount = result.stain(1)[..., None]
    assert_same_picture(eosin, reference.od_to_rgb(amount.clip(0) * HE.vectors[1], 0.96))
    planar = pickle.loads(pickle.dumps(sr.separate(tile.transpose(2, 0, 1)[None], HE)))
    np.testing.assert_array_equal(planar.render(1), eosin.transpose(2, 0, 1)[None])
    assert sr.separate(Image.fromarray(tile), HE).render(1) == Image.fromarray(eosin)


def test_a_negative_amount_is_drawn_as_glass():
    image = reference.od_to_rgb(np.full((4, 4, 2), [1.5, -0.1]) @ HE.vectors, 0.96)
    assert (sr.separate(image, HE).render("eosin") == 245).all()


def test_stains_and_residual_add_up_to_the_density(tile):
    result = sr.separate(tile, HE)
    total = result.concentrations @ HE.vectors + result.residual(tile)
    np.testing.assert_allclose(total, reference.rgb_to_od(tile, 0.96), atol=1e-5)
    np.testing.assert_allclose(result.stain(0, units="log10") * np.log(10), result.stain(0), 1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda tile: sr.separate(tile, HE.vectors), "StainProfile"),
        (lambda tile: sr.separate(tile, HE, method="bayes"), "either"),
        (lambda tile: sr.separate(tile, "macenko", method="bayes"), "either"),
        (lambda tile: sr.separate(tile, "hdab"), "preset"),
        (lambda tile: sr.separate(tile, smooth="no"), "smooth"),
        (lambda tile: sr.separate(tile, method="pca"), "vahadane"),
        (lambda tile: sr.separate(tile, HE).stain("dab"), "eosin"),
        (lambda tile: sr.separate(tile, HE).stain(0, units="od"), "log10"),
        (lambda tile: sr.separate(tile, HE).residual(tile[1:]), "size"),
        (lambda tile: sr.separate(tile, mask=np.ones((2, 2))), "mask"),
    ],
)
def test_misuse_is_named(call, cause, tile):
    with pytest.raises(sr.StainError, match=cause):
        call(tile)
