"""The default estimator and normalizer on real images that are far from ordinary H&E."""

import numpy as np
import pytest

import stainrs as sr
from reference import estimate as reference
from reference.density import rgb_to_od
from reference.estimate import angles
from support.labs import color_gap
from support.scenes import glass, read


@pytest.fixture
def image(real_data):
    return lambda name: read(real_data / name)


def normalized(source, target, **options):
    return sr.Normalizer(**options).fit(target).transform(source)


def dab(image):
    hdab = sr.preset("hdab").with_white(sr.estimate(image).white)
    return sr.separate(image, hdab).stain("dab", units="log10")


def test_ihc_is_named_and_keeps_its_dab(real_data):
    images = [read(path) for path in sorted((real_data / "ihc").iterdir())]
    normalizer = sr.Normalizer().fit(images[-2])
    for source in images:
        assert sr.estimate(source).names == ("hematoxylin", "dab")
        source = np.hstack([source, glass((len(source), 60), 255 * sr.estimate(source).white)])
        before = dab(source)
        after = dab(normalizer.transform(source))
        assert (after > 0.2).mean() == pytest.approx((before > 0.2).mean(), rel=0.1, abs=0.002)


@pytest.mark.parametrize("stains", [None, "hdab"])
def test_negative_nuclei_take_the_targets_blue(image, stains):
    source = image("ihc/ki67-6.png")
    result = normalized(source, image("ihc/ki67-22.png"), reference=stains)
    blueness = source[..., 2].astype(int) - source[..., 0]
    red, green, blue = np.median(result[blueness > np.percentile(blueness, 97)], axis=0)
    assert red < green < blue - 8
    assert color_gap(np.array([red, green, blue]), np.array([148, 166, 187])) < 12


@pytest.mark.parametrize(
    "name", ["he/76-spleen.jpg", "he/56-testis.jpg", "mitoses/midogpp-1011.png"]
)
def test_fields_of_nuclei_have_hematoxylin(image, name):
    assert sr.estimate(image(name)).status == "ok"


def test_a_mitotic_figure_stays_dark(image):
    source = image("mitoses/midog21-slide096-2678.png")
    result = normalized(source, image("macenko-expected/example1.png"))
    before, after = (
        np.median(x) - np.percentile(x[48:80, 48:80], 8) for x in (source.mean(2), result.mean(2))
    )
    assert after > 0.7 * before


@pytest.mark.parametrize(
    ("source", "target"), [("overview/leica", "overview/aperio"), ("pap/b", "pap/a")]
)
def test_a_field_takes_the_colours_of_another_scanner(image, source, target):
    source, target = (image(f"scanners/{name}.png") for name in (source, target))
    is_dense = target.mean(axis=2) < 190
    found, wanted = (np.median(x[is_dense], axis=0) for x in (normalized(source, target), target))
    assert color_gap(found, wanted) < 10


def test_a_white_cell_turns_the_targets_purple(image):
    source, target = (
        image(f"blood/lab_{n}/images/{name}.png") for n, name in ((1, "019"), (2, "025"))
    )
    pairs = (normalized(source, target), source), (target, target)
    found, wanted = (
        np.median(x[y[..., 1] <= np.percentile(y[..., 1], 4)], axis=0) for x, y in pairs
    )
    assert color_gap(found, wanted) < 12


def test_tinted_glass_does_not_make_tissue_positive(image):
    field = image("ihc/cd31-tumour.png")
    plain = np.hstack([field, glass((len(field), 80), 250)])
    tinted = np.rint(plain * np.divide((200, 188, 165), 255)).astype(np.uint8)
    assert (dab(tinted) > 0.2).mean() == pytest.approx((dab(plain) > 0.2).mean(), abs=0.003)


@pytest.mark.parametrize("light", [np.divide((225, 175, 148), 243), 0.55])
def test_dim_glass_is_not_tissue(image, light):
    lung = image("he/118-lung.jpg")
    share = sr.tissue_mask(np.rint(lung * light).astype(np.uint8)).mean()
    assert share == pytest.approx(sr.tissue_mask(lung).mean(), abs=0.02)
    assert share < 0.46


def test_green_glass_is_found_in_the_mirror_too(image):
    field = image("ihc/ki67-green-glass.png")
    for view in (field, field[:, ::-1]):
        np.testing.assert_allclose(sr.estimate(view).white * 255, (203, 216, 204), atol=5)


@pytest.mark.parametrize(("name", "share"), [("colon-faint.png", 0.75), ("cc10-overview.jpg", 0.3)])
def test_pale_tissue_is_tissue(image, name, share):
    assert sr.tissue_mask(image(f"ihc/{name}")).mean() > share


def test_the_published_methods_give_their_authors_vectors(image):
    def published(name, solve):
        od = rgb_to_od(image(f"mitoses/{name}.png")).reshape(-1, 3)
        od = od[od.max(axis=1) < 4.6]  # both tiles have black padding
        return sorted(solve(od[np.linalg.norm(od, axis=1) > 0.3]), key=lambda vector: -vector[0])

    start = sr.preset("he").vectors
    expected = published("midogpp-856", lambda od: reference.sparse_nmf(od[::4], start, 0.1))
    found = sr.Vahadane(white=1).estimate(image("mitoses/midogpp-856.png"))
    assert angles(found.vectors, expected).max() < 2
    expected = published("midogpp-703", lambda od: reference.macenko(od, 99))
    found = sr.Macenko(white=1).estimate(image("mitoses/midogpp-703.png"))
    assert angles(found.vectors, expected).max() < 2
