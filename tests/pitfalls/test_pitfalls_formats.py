"""How an image is held must never matter: dtype, layout, alpha, tiling, threads and processes."""

import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stainrs as sr
from support import labs
from support.labs import angles, tissue
from support.methods import (
    ESTIMATORS,
    NORMALIZERS,
    WITHOUT_ESTIMATE,
    default_estimators,
    every_estimator,
    every_recolorer,
    fitted,
    recolor,
    source_for,
)
from support.strategies import as_dtype, full_scale

IMAGE = tissue()
WIDTH = IMAGE.shape[1]
LARGE = np.tile(IMAGE, (4, 4, 1))


class Subclass(np.ndarray):
    pass


def _memory_map(image, folder):
    np.save(folder / "image.npy", image)
    return np.load(folder / "image.npy", mmap_mode="r")


LAYOUTS = {
    "fortran": lambda image, _: np.asfortranarray(image),
    "negative strides": lambda image, _: image[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "gaps": lambda image, _: np.repeat(image, 2, axis=1)[:, ::2],
    "subclass": lambda image, _: image.view(Subclass),
    "memory map": _memory_map,
}
MISFITS = {
    "0..255": (IMAGE.astype(np.float32), "0..1"),
    "nan": (np.where(np.arange(WIDTH)[:, None] == 77, np.nan, IMAGE / 255), "NaN"),
    "grey": (IMAGE[..., 0], "one channel"),
    "two channels": (IMAGE[..., :2], "channels"),
    "five axes": (IMAGE[None, None], "axes"),
    "integers": (IMAGE.astype(np.int64), "uint8"),
}
every_misfit = pytest.mark.parametrize(("misfit", "cause"), MISFITS.values(), ids=MISFITS)
every_dtype = pytest.mark.parametrize("dtype", [np.uint16, np.float32, np.float64])


def with_extremes(image):
    image = image.copy()
    image[0, :4] = [(0, 0, 0), (255, 255, 255), (0, 255, 0), (255, 0, 255)]
    return image


def with_transparency(image):
    """`image`, followed by transparent black and by transparent colour."""
    opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    hidden = np.zeros_like(opaque)
    hidden[::2, :, :3] = (150, 90, 40)
    return labs.beside(opaque, hidden)


@every_estimator
@every_dtype
def test_concentrations_do_not_depend_on_the_dtype(name, dtype):
    image = with_extremes(IMAGE)
    expected = sr.separate(image, method=ESTIMATORS[name]).concentrations
    actual = sr.separate(as_dtype(image, dtype), method=ESTIMATORS[name]).concentrations
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=2e-3)


@every_recolorer
@every_dtype
def test_colors_do_not_depend_on_the_dtype(name, dtype):
    image = with_extremes(IMAGE)
    result = recolor(name, as_dtype(image, dtype))
    assert result.dtype == dtype
    np.testing.assert_allclose(result * (255 / full_scale(dtype)), recolor(name, image), atol=1)


@pytest.mark.parametrize("white", [1, 240 / 255, (0.98, 0.9, 0.8)], ids=str)
def test_density_is_finite_and_round_trips(white):
    levels = np.arange(256, dtype=np.uint8).repeat(3).reshape(16, 16, 3)
    density = sr.rgb_to_od(levels, white=white)
    assert np.isfinite(density).all()
    np.testing.assert_array_equal(sr.od_to_rgb(density, white=white), np.maximum(levels, 1))


@default_estimators
def test_a_dim_lamp_and_twelve_bits_give_the_same_stains(name):
    estimate = ESTIMATORS[name].estimate
    image = labs.with_glass(IMAGE)
    for other in (image * (0.8 / 255), np.rint(image * (4095 / 255)).astype(np.uint16)):
        assert angles(estimate(other), estimate(image)).max() < 1


@every_recolorer
def test_reversed_channels_round_alike(name, vector_level):
    colors = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    view = np.ascontiguousarray(colors[..., ::-1])[..., ::-1]
    options = {} if name in WITHOUT_ESTIMATE else {"source": source_for(name, IMAGE)}
    assert np.array_equal(recolor(name, view, **options), recolor(name, colors, **options))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_alpha_that_overshoots_is_clipped(dtype):
    image = np.dstack([IMAGE / 255, np.full(IMAGE.shape[:2], 1.2)]).astype(dtype)
    assert (recolor("Normalizer", image)[..., 3] == 1).all()


@every_estimator
def test_estimates_do_not_depend_on_the_layout(name, tmp_path):
    estimate = ESTIMATORS[name].estimate
    expected = estimate(IMAGE)
    assert estimate(IMAGE.transpose(2, 0, 1).copy()) == expected
    for layout, arrange in LAYOUTS.items():
        assert estimate(arrange(IMAGE, tmp_path)) == expected, layout


@every_recolorer
def test_colors_do_not_depend_on_the_layout(name, tmp_path):
    expected = recolor(name, IMAGE)
    channels_first = recolor(name, IMAGE.transpose(2, 0, 1).copy())
    np.testing.assert_array_equal(channels_first, expected.transpose(2, 0, 1))
    for layout, arrange in LAYOUTS.items():
        np.testing.assert_array_equal(recolor(name, arrange(IMAGE, tmp_path)), expected, layout)


@every_recolorer
def test_the_input_is_never_changed_but_may_be_the_output(name):
    image = with_extremes(IMAGE)
    expected = recolor(name, image)
    np.testing.assert_array_equal(image, with_extremes(IMAGE))
    assert recolor(name, image, out=image) is image
    np.testing.assert_array_equal(image, expected)


@default_estimators
def test_transparent_pixels_are_not_tissue(name):
    estimate = ESTIMATORS[name].estimate
    assert angles(estimate(with_transparency(IMAGE)), estimate(IMAGE)).max() < 1.5


@every_recolorer
def test_alpha_is_kept(name):
    image = with_transparency(IMAGE)
    result = recolor(name, image)
    np.testing.assert_array_equal(result[..., 3], image[..., 3])
    assert labs.color_gap(result[:, :WIDTH, :3], recolor(name, IMAGE)) < 2


@every_estimator
@every_misfit
def test_estimators_name_a_wrong_format(name, misfit, cause):
    with pytest.raises(sr.StainError, match=cause):
        ESTIMATORS[name].estimate(misfit)


@every_recolorer
@every_misfit
def test_recolorers_name_a_wrong_format(name, misfit, cause):
    for source in (None, source_for(name, IMAGE)):
        with pytest.raises(sr.StainError, match=cause) as caught:
            recolor(name, misfit, source=source)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@every_recolorer
def test_with_a_source_tiles_equal_the_whole(name):
    image = labs.with_pen(labs.with_glass(IMAGE), "black")
    source = source_for(name, image)
    rows = np.array_split(image, [1, 50])
    tiles = [np.array_split(row, [7, 150, 400], axis=1) for row in rows]
    results = [np.hstack(recolor(name, row, source=source, channel_axis=-1)) for row in tiles]
    np.testing.assert_array_equal(np.vstack(results), recolor(name, image, source=source))


@every_recolorer
def test_offsets_may_pass_four_gibibytes(name, tmp_path):
    # The file is sparse, so only the rows that are written take room.
    huge = np.memmap(tmp_path / "huge", np.uint8, "w+", shape=(len(IMAGE), 2**25 // 3, 3))
    window = huge[:, :WIDTH]
    window[:] = IMAGE
    assert window.strides[0] * (len(window) - 1) > 2**32
    np.testing.assert_array_equal(recolor(name, window, out=window), recolor(name, IMAGE))


@every_estimator
def test_estimates_repeat_on_any_number_of_threads_and_after_pickling(name, threads):
    threads(1)
    expected = ESTIMATORS[name].estimate(LARGE)
    threads(3)
    assert pickle.loads(pickle.dumps(ESTIMATORS[name])).estimate(LARGE) == expected


@every_recolorer
def test_bytes_repeat_on_any_number_of_threads_and_in_threads_that_share_it(name, threads):
    threads(1)
    expected = recolor(name, LARGE)
    threads(3)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(recolor, [name] * 2, [LARGE] * 2):
            np.testing.assert_array_equal(result, expected)


@every_recolorer
def test_a_pickled_copy_does_the_same(name):
    copy = pickle.loads(pickle.dumps(fitted(name)))
    result = copy.transform(IMAGE) if name in NORMALIZERS else copy(IMAGE, draw=0)
    np.testing.assert_array_equal(result, recolor(name, IMAGE))
    assert repr(copy) == repr(fitted(name))
    assert " at 0x" not in repr(copy)


def _on_two_threads(name):
    sr.set_num_threads(2)
    return recolor(name, LARGE)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is Linux's default only")
@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")
@every_recolorer
def test_a_forked_child_does_not_hang(name, threads):
    expected = _on_two_threads(name)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(_on_two_threads, [name]).get(60), expected)
