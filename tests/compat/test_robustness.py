"""What the drop-in modules do with awkward input, and the faults of the tools that they lack."""

import pickle
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
from agreement import fitted, seeded

import stainrs as sr
from stainrs.compat import monai, skimage, stain_mixup, staintools, torchstain
from stainrs.compat.histomicstk.preprocessing import (
    augmentation,
    color_conversion,
    color_deconvolution,
    color_normalization,
)
from stainrs.compat.tiatoolbox import exceptions, stainaugment, stainnorm

HED = skimage.rgb_from_hed


class Function:
    """A function of an image and its target, in the form of the other normalizers."""

    def __init__(self, call):
        self.call = call

    def fit(self, target):
        self.target = target

    def transform(self, image):
        return self.call(image, self.target)

    def __repr__(self):
        return self.call.__name__


def by_deconvolution(image, target):
    return color_normalization.deconvolution_based_normalization(image, im_target=target)


def by_statistics(image, target):
    return color_normalization.reinhard(image, *color_conversion.lab_mean_std(target))


def by_monai(image, _):
    return monai.NormalizeHEStains()(image)


NORMALIZERS = {
    "histomicstk macenko": lambda: Function(by_deconvolution),
    "histomicstk reinhard": lambda: Function(by_statistics),
    "monai macenko": lambda: Function(by_monai),
    "staintools macenko": lambda: staintools.StainNormalizer("macenko"),
    "staintools vahadane": lambda: staintools.StainNormalizer("vahadane"),
    "staintools reinhard": staintools.ReinhardColorNormalizer,
    "tiatoolbox macenko": stainnorm.MacenkoNormalizer,
    "tiatoolbox vahadane": stainnorm.VahadaneNormalizer,
    "tiatoolbox ruifrok": stainnorm.RuifrokNormalizer,
    "tiatoolbox three stains": lambda: stainnorm.CustomNormalizer(HED),
    "tiatoolbox reinhard": stainnorm.ReinhardNormalizer,
    "torchstain macenko": lambda: torchstain.normalizers.MacenkoNormalizer("numpy"),
    "torchstain reinhard": torchstain.normalizers.ReinhardNormalizer,
    "torchstain modified": lambda: torchstain.normalizers.ReinhardNormalizer(method="modified"),
}
each_normalizer = pytest.mark.parametrize("name", NORMALIZERS)


def normalize(normalizer, image):
    result = (getattr(normalizer, "transform", None) or normalizer.normalize)(image)
    return result[0] if isinstance(result, tuple) else result


def make(name, target):
    return fitted(target, NORMALIZERS[name]())[0]


@each_normalizer
def test_layout_threads_and_pickling_change_nothing(name, tile, threads):
    image = np.tile(tile, (5, 4, 1))
    image[:3, :3] = 0
    original = image.copy()
    normalizer = make(name, tile)
    threads(1)
    expected = normalize(normalizer, image)
    np.testing.assert_array_equal(image, original)
    threads(3)
    copy = pickle.loads(pickle.dumps(normalizer))
    assert repr(copy) == repr(normalizer)
    for view in (image, np.asfortranarray(image), image[..., ::-1].copy()[..., ::-1]):
        np.testing.assert_array_equal(normalize(copy, view), expected)


@each_normalizer
@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (1, 1), (40, 40)])
@pytest.mark.parametrize("color", [0, 128, 255, (200, 100, 150)])
def test_flat_images_give_an_image_or_a_blank_error(name, tile, shape, color):
    image, normalizer = np.full((*shape, 3), color, np.uint8), make(name, tile)
    try:
        result = normalize(normalizer, image)
    except sr.NoTissueError:
        assert any(method in name for method in ("macenko", "vahadane", "tiatoolbox reinhard"))
    else:
        assert result.shape == image.shape
        assert (result == result[:1, :1]).all()


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("staintools macenko", staintools.TissueMaskException),
        ("staintools vahadane", staintools.TissueMaskException),
        ("tiatoolbox macenko", ValueError),
        ("tiatoolbox vahadane", ValueError),
        ("tiatoolbox reinhard", ZeroDivisionError),
        ("torchstain macenko", np.linalg.LinAlgError),
    ],
)
def test_glass_raises_the_tools_error(name, error, tile):
    with pytest.raises(error) as raised:
        normalize(make(name, tile), np.full_like(tile, 245))
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), sr.NoTissueError)


@pytest.mark.parametrize(
    "name", ["staintools reinhard", "torchstain reinhard", "histomicstk reinhard"]
)
def test_reinhard_leaves_a_flat_image_alone(name, tile):
    glass = np.full_like(tile, 245)
    assert np.abs(normalize(make(name, tile), glass) - glass.astype(int)).max() <= 1


def test_a_speck_of_tissue_on_white_is_not_divided_by_zero(tile):
    image = np.full_like(tile, 255)
    image[:10, :10] = tile[60:70, 60:70]
    result = make("staintools macenko", tile).transform(image)
    assert (result[10:] == 255).all()
    assert abs(result[:10, :10].mean() - image[:10, :10].mean()) < 20


def test_negative_absorbance_saturates(tile):
    normalizer = make("staintools macenko", tile)
    normalizer.stain_matrix_target[:, 2] = -0.5
    assert (normalizer.transform(tile)[..., 2] == 255).all()


def test_merge_back_leaves_its_planes_alone(tile):
    planes = stainnorm.ReinhardNormalizer.lab_split(tile)
    stainnorm.ReinhardNormalizer.merge_back(*planes)
    np.testing.assert_array_equal(planes, stainnorm.ReinhardNormalizer.lab_split(tile))


def test_augmentors_follow_the_global_seed_and_can_spare_the_glass(tile):
    augmentor = staintools.StainAugmentor("macenko", augment_background=False)
    classic = torchstain.augmentors.MacenkoAugmentor("numpy")
    fitted(tile, augmentor, classic)
    for draw in (augmentor.pop, classic.augment):
        np.testing.assert_array_equal(seeded(draw), seeded(draw))
        assert (draw() != draw()).mean() > 0.5
    is_changed = (augmentor.pop() != augmentor.pop()).any(axis=-1).ravel()
    assert not is_changed[~augmentor.tissue_mask].any()


def test_several_numpy_targets(tile):
    single = make("torchstain macenko", tile)
    for mode in ("avg-post", "avg-pre", "concat"):
        multi = torchstain.normalizers.MultiMacenkoNormalizer("numpy", norm_mode=mode)
        multi.fit(iter([tile, tile[::-1]]))
        np.testing.assert_allclose(multi.HERef, single.HERef, atol=1e-3)
        np.testing.assert_allclose(multi.maxCRef, single.maxCRef, atol=1e-2)


@each_normalizer
def test_wrong_images_are_refused(name, tile):
    normalizer = make(name, tile)
    for wrong in (tile[..., 0], tile[None], tile.transpose(2, 0, 1), tile * np.nan, "tile.png"):
        with pytest.raises((sr.ImageError, sr.StainTypeError)):
            normalize(normalizer, wrong)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: staintools.StainNormalizer("macenko").fit(x / 255), AssertionError),
        (lambda x: staintools.read_image("no such file.png"), AssertionError),
        (lambda x: staintools.StainNormalizer("other"), sr.OptionError),
        (lambda x: staintools.StainNormalizer("macenko").transform(x), sr.NotFittedError),
        (lambda x: staintools.StainAugmentor("macenko").pop(), sr.NotFittedError),
        (lambda x: staintools.get_concentrations(x, HED[[0, 0]]), sr.ProfileError),
        (lambda x: staintools.get_concentrations(x, HED[:2].T), sr.ProfileError),
        (lambda x: staintools.ReinhardColorNormalizer.merge_back(x, x, x), sr.ImageError),
        (lambda x: stainnorm.RuifrokNormalizer().fit(x * 2.0), sr.ImageError),
        (lambda x: stainnorm.get_normalizer("other"), exceptions.MethodNotSupportedError),
        (lambda x: stainnorm.get_normalizer("custom"), sr.OptionError),
        (lambda x: stainnorm.get_normalizer("custom", "a.txt"), exceptions.FileNotSupportedError),
        (lambda x: torchstain.normalizers.MacenkoNormalizer("tensorflow"), sr.OptionError),
        (lambda x: torchstain.normalizers.MacenkoNormalizer("numpy").fit(x, 0), sr.OptionError),
        (lambda x: torchstain.normalizers.MultiMacenkoNormalizer("numpy").fit([]), sr.ImageError),
        (lambda x: torchstain.normalizers.ReinhardNormalizer().normalize(x), sr.NotFittedError),
        (lambda x: stainaugment.StainAugmentor("reinhard"), sr.OptionError),
        (lambda x: stainaugment.StainAugmentor().augment(), sr.NotFittedError),
        (lambda x: color_conversion.rgb_to_sda(x, 1), sr.OptionError),
        (lambda x: color_conversion.lab_mean_std(x, x[..., 0] >= 0), sr.NoTissueError),
        (lambda x: color_conversion.lab_mean_std(x, x[..., 0].T > 0), sr.ImageError),
        (lambda x: color_deconvolution.color_deconvolution(x, HED[:2]), sr.ProfileError),
        (lambda x: color_deconvolution.color_deconvolution(x, HED[[0, 0]].T), sr.ProfileError),
        (lambda x: color_deconvolution.color_deconvolution_routine(x / 255), sr.ImageError),
        (lambda x: color_deconvolution.stain_unmixing_routine(x, ["dab", "ink"]), sr.OptionError),
        (lambda x: color_deconvolution.separate_stains_xu_snmf(x - 99.0), sr.ImageError),
        (lambda x: color_normalization.reinhard(x, [1, 2], [1, 2]), sr.OptionError),
        (
            lambda x: color_normalization.background_intensity("a", invert_image=True),
            sr.OptionError,
        ),
        (lambda x: augmentation.rgb_perturb_stain_concentration(x, sigma1=-1), sr.OptionError),
        (lambda x: monai.NormalizeHEStains()(x / 255), sr.ImageError),
        (lambda x: monai.NormalizeHEStainsd([]), sr.OptionError),
        (lambda x: skimage.rgb2hed(x[..., :2]), sr.ImageError),
        (lambda x: skimage.rgb2hed(x * np.nan), sr.ImageError),
        (lambda x: skimage.combine_stains(x, HED * np.nan), sr.ProfileError),
        (lambda x: stain_mixup.stain_mixup(x, HED, HED[:2]), sr.ProfileError),
        (lambda x: stain_mixup.stain_mixup(x, HED, -HED, alpha=0.5), sr.ProfileError),
        (lambda x: stain_mixup.get_stain_matrix(x | 255), sr.NoTissueError),
    ],
)
def test_mistakes_raise_stain_errors(tile, call, error):
    with pytest.raises(error) as raised:
        call(tile)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), sr.StainError)


def test_nothing_heavy_is_imported():
    code = (
        "import sys\n"
        "from stainrs.compat import skimage, stain_mixup, staintools, tiatoolbox, torchstain\n"
        "from stainrs.compat import histomicstk, monai\n"
        "torchstain.normalizers.MacenkoNormalizer('numpy')\n"
        "heavy = {'torch', 'cv2', 'skimage', 'scipy', 'spams', 'matplotlib'}\n"
        "assert not heavy & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_xu_needs_no_start_and_takes_a_mask(tile):
    is_left = np.broadcast_to(np.arange(tile.shape[1]) < 60, tile.shape[:2])
    masked = color_deconvolution.stain_unmixing_routine(tile, None, "xu_snmf", mask_out=is_left)
    cropped = color_deconvolution.rgb_separate_stains_xu_snmf(tile[:, 60:], None)
    np.testing.assert_allclose(masked, cropped, atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(masked, axis=0), [1, 1, 1])


def test_monai_gives_hematoxylin_second_so_a_turned_target_keeps_nuclei_blue(tile):
    usual = monai.NormalizeHEStains()
    turned = monai.NormalizeHEStains(
        target_he=usual.target_he[:, ::-1], max_cref=usual.max_cref[::-1]
    )
    expected = torchstain.normalizers.MacenkoNormalizer("numpy").normalize(tile)[0].astype(int)
    assert np.abs(turned(tile) - expected).mean() < 1 < 10 < np.abs(usual(tile) - expected).mean()


def test_copies_of_tiatoolboxs_augmentor_draw_apart_unless_it_is_given_a_generator(tile):
    def changes(copy):
        return [copy.augment() is copy.augment() for _ in range(64)]

    (augmentor,) = fitted(tile[:40, :40], stainaugment.StainAugmentor(stain_matrix=HED, p=0.3))
    assert changes(deepcopy(augmentor)) != changes(deepcopy(augmentor))
    augmentor.rng, augmentor.p = np.random.default_rng(0), 1
    np.testing.assert_array_equal(deepcopy(augmentor).augment(), deepcopy(augmentor).augment())
