"""What the normalizers achieve, and their interface."""

import numpy as np
import pytest
from skimage.color import rgb2lab

import stainrs as sr
from reference.density import least_squares, rgb_to_od
from support import labs
from support.labs import HDAB, LAB_A, LAB_B, LAB_C, color_gap, tissue
from support.methods import NORMALIZERS, every_normalizer, fitted

every_stain_method = pytest.mark.parametrize("method", ["default", "macenko", "vahadane", "bayes"])


def amounts(image, profile):
    """The 99th percentile of each stain."""
    found = least_squares(rgb_to_od(image, profile.white), profile.vectors)
    return np.percentile(found, 99, axis=(0, 1))


@every_normalizer
@pytest.mark.parametrize("image", [tissue(LAB_A, (0.6, 1.3)), tissue(LAB_C, (1.4, 0.7))], ids="ac")
def test_the_same_tissue_from_another_lab_comes_close_to_the_target(name, image):
    target = tissue(LAB_B)
    result = NORMALIZERS[name]().fit(target).transform(image)
    assert color_gap(image, target) > 10
    is_stain_model = isinstance(fitted(name), sr.Normalizer)
    assert color_gap(result, target) < color_gap(image, target) * (0.4 if is_stain_model else 0.7)


@pytest.mark.parametrize("share", [0.03, 0.1, 0.3, 0.6])
def test_nuclei_and_cytoplasm_get_the_same_colors_at_any_share(share):
    def typical(image, is_nucleus):
        return np.array([np.median(image[part], axis=0) for part in (is_nucleus, ~is_nucleus)])

    target, (image, is_nucleus) = labs.cells(0.25, LAB_B), labs.cells(share, LAB_C)
    result = sr.Normalizer().fit(target[0]).transform(image)
    assert color_gap(typical(result, is_nucleus), typical(*target)) < 1.5


def test_stroma_is_not_darkened_to_the_nuclei_of_a_dark_target():
    result = sr.Normalizer().fit(tissue(LAB_B, (1.8, 1.6))).transform(labs.stroma())
    assert rgb2lab(result)[..., 0].min() > rgb2lab(labs.stroma())[..., 0].min() - 5


def test_a_target_without_nuclei_does_not_wash_them_out():
    result = sr.Normalizer().fit(tissue(gains=(0, 1))).transform(tissue())
    assert labs.dark_blue_share(result) > 0.8 * labs.dark_blue_share(tissue())


@every_stain_method
@pytest.mark.parametrize(
    ("match_strength", "expected"), [("auto", (1, 0.6)), (True, (1, 1.5)), (False, (0.7, 0.6))]
)
def test_a_chromogen_keeps_its_strength_unless_told(method, match_strength, expected):
    normalizer = sr.Normalizer(method, match_strength=match_strength).fit(tissue(HDAB, (1, 1.5)))
    result = normalizer.transform(tissue(HDAB, (0.7, 0.6)))
    np.testing.assert_allclose(amounts(result, HDAB), amounts(tissue(HDAB, expected), HDAB), 0.12)


@every_stain_method
def test_dab_is_not_turned_into_eosin(method):
    result = sr.Normalizer(method).fit(tissue()).transform(tissue(HDAB))
    assert amounts(result, HDAB)[1] == pytest.approx(amounts(tissue(HDAB), HDAB)[1], rel=0.05)


def test_a_negative_control_stays_negative():
    normalizer = sr.Normalizer().fit(tissue(HDAB, (1, 2)))
    assert amounts(normalizer.transform(tissue(HDAB, (0.7, 0.02))), HDAB)[1] < 0.06


def test_every_pixel_keeps_its_dab_when_the_targets_hematoxylin_leans_towards_it():
    mixed = labs.draw(labs.concentrations() @ [[1, 0.4], [0, 1]], HDAB)
    image = tissue(HDAB, (0.7, 0.15))
    result = sr.Normalizer(white=0.97).fit(mixed).transform(image)
    before, after = (sr.separate(x, HDAB).stain("dab") for x in (image, result))
    np.testing.assert_allclose(after, before, atol=0.03)
    assert amounts(result, HDAB)[0] > 1.2 * amounts(image, HDAB)[0]


@pytest.mark.parametrize(
    ("white", "expected"),
    [
        ((242, 244, 240), (242, 244, 240)),
        ((226, 221, 225), 235),
        ((250, 228, 200), (250, 228, 200)),
    ],
    ids=["clear", "greyish", "tinted"],
)
def test_glass_takes_the_targets_white_unless_that_would_only_dull_it(white, expected):
    target = tissue(sr.StainProfile(LAB_B.vectors, white=np.divide(white, 255)))
    target = labs.beside(target, labs.glass(labs.SHAPE, white))
    result = sr.Normalizer().fit(target).transform(labs.with_glass(tissue()))
    np.testing.assert_allclose(result[:, -100:].mean(axis=(0, 1)), expected, atol=2)


def test_a_red_chromogen_is_known_by_its_name():
    stains = sr.StainProfile(LAB_A.vectors, names=["hematoxylin", "Fast Red"])
    normalizer = sr.Normalizer(reference=stains).fit(tissue(gains=(1, 2)))
    result = normalizer.transform(tissue())
    assert amounts(result, LAB_A)[1] == pytest.approx(amounts(tissue(), LAB_A)[1], rel=0.1)


@every_stain_method
def test_typed_in_profiles_swap_vectors_in_any_order(method):
    target = sr.StainProfile(LAB_B.vectors[::-1], white=LAB_B.white)
    result = sr.Normalizer(method).fit(target).transform(tissue(), source=LAB_A)
    assert np.abs(result.astype(int) - tissue(LAB_B)).mean() < 1


def test_reinhard_and_histogram_match_their_statistics():
    target, image = tissue(LAB_B, seed=1), tissue(LAB_C, (1.3, 0.8))
    for normalizer, tolerance in [(sr.ReinhardNormalizer(), 1), (sr.HistogramNormalizer(), 0.02)]:
        result = normalizer.estimate(normalizer.fit(target).transform(image))
        # The lightest quantile borders on glass, so its pixels are not the same afterwards.
        assert np.abs(result.statistics - normalizer.target.statistics)[:12].max() < tolerance


@every_normalizer
def test_a_twelve_bit_target_does_not_darken_bytes(name):
    target = np.rint(tissue(LAB_B, seed=5) * (4095 / 255)).astype(np.uint16)
    result = NORMALIZERS[name]().fit(target).transform(tissue())
    assert color_gap(result, fitted(name).transform(tissue())) < 1


@every_normalizer
def test_several_targets_are_pooled_as_summaries_are(name):
    normalizer, targets = NORMALIZERS[name](), [tissue(LAB_B), tissue(LAB_C)]
    first, second = (normalizer.summarize(image, index=i) for i, image in enumerate(targets))
    assert normalizer.fit(iter(targets)).target == normalizer.from_summary(first.merge(second))
    assert normalizer.target != normalizer.estimate(targets[0])


@every_normalizer
def test_an_estimate_serves_as_target_and_as_source(name):
    normalizer = NORMALIZERS[name]().fit(fitted(name).target)
    result = normalizer.transform(tissue(), source=normalizer.estimate(tissue()))
    np.testing.assert_array_equal(result, fitted(name).transform(tissue()))


@every_normalizer
def test_lists_and_batches_take_a_source_or_mask_for_each_image(name):
    normalizer, batch = fitted(name), np.stack([tissue(), tissue(LAB_C)])
    masks = np.zeros(batch.shape[:3], bool)
    masks[0, :80], masks[1, 80:] = True, True
    sources = normalizer.estimate_each(batch, mask=masks)
    expected = [normalizer.transform(x, source=own) for x, own in zip(batch, sources, strict=True)]
    assert not np.array_equal(expected, normalizer.transform(batch))
    for images in (batch, list(batch)):
        np.testing.assert_array_equal(normalizer.transform(images, source=sources), expected)
        np.testing.assert_array_equal(normalizer.transform(images, mask=masks), expected)
        with pytest.raises(sr.ImageError, match="1 items, but there are 2"):
            normalizer.transform(images, source=sources[:1])


@every_normalizer
def test_only_the_default_takes_a_source_of_another_method(name):
    for other in NORMALIZERS:
        source = fitted(other).target
        if name == "Normalizer" and isinstance(source, sr.StainProfile):
            result = fitted(name).transform(tissue(), source=fitted(other).estimate(tissue()))
            assert color_gap(result, fitted(name).transform(tissue())) < 1
        elif source.method != fitted(name).target.method:
            with pytest.raises(sr.StainError, match=r"estimate\(\)"):
                fitted(name).transform(tissue(), source=source)


@every_normalizer
def test_it_must_be_fitted_and_a_failed_fit_changes_nothing(name, tmp_path):
    normalizer = NORMALIZERS[name]()
    with pytest.raises(sr.NotFittedError, match="fit"):
        normalizer.transform(tissue())
    with pytest.raises(sr.NotFittedError):
        normalizer.save(tmp_path / "unfitted.json")
    target = normalizer.fit(tissue()).target
    with pytest.raises(sr.NoTissueError):
        normalizer.fit(labs.BLANKS["white"])
    assert normalizer.target is target


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "reinhard"}, "must be one of"),
        ({"method": sr.Macenko}, "name or an estimator"),
        ({"match_strength": "yes"}, "True or False"),
        ({"white": 240}, "240/255"),
        ({"method": sr.Macenko(), "white": 0.9}, "estimator itself"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(sr.StainError, match=cause):
        sr.Normalizer(**options)
