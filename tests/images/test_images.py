"""The input layer and the pixel pass: every way of holding an image gives the same bytes."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from PIL import Image

import stainrs as sr
from support.strategies import DTYPES, as_dtype, images

JITTER = sr.HEDJitter("strong", seed=0)
PARAMS = JITTER.sample()


def recolor(image, **options):
    return JITTER.apply(image, PARAMS, **options)


def unaligned(image):
    memory = np.zeros(image.nbytes + 1, np.uint8)[1:].view(image.dtype).reshape(image.shape)
    memory[:] = image
    return memory


LAYOUTS = {
    "fortran": np.asfortranarray,
    "planar memory": lambda image: image.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "reversed channels": lambda image: image[..., ::-1].copy()[..., ::-1],
    "flipped": lambda image: image[::-1, ::-1].copy()[::-1, ::-1],
    "crop": lambda image: np.pad(image, [(1, 1), (2, 2), (0, 0)])[1:-1, 2:-2],
    "every other pixel": lambda image: image.repeat(2, axis=1)[:, ::2],
    "rgb of rgba": lambda image: np.dstack([image, image[..., 0]])[..., : image.shape[2]],
    "unaligned": unaligned,
    "byte-swapped": lambda image: image.astype(image.dtype.newbyteorder()),
}


@pytest.mark.usefixtures("vector_level")
class TestEveryLevel:
    @given(images(DTYPES))
    def test_memory_layout_makes_no_difference(self, image):
        for picture in (image, np.dstack([image, image[..., 1]])):
            expected = recolor(picture)
            for name, layout in LAYOUTS.items():
                arranged = layout(picture)
                result = recolor(arranged)
                assert result.dtype == arranged.dtype
                np.testing.assert_array_equal(result, expected, name)

    @given(images(DTYPES))
    def test_out_may_have_any_strides(self, image):
        expected = recolor(image)
        for name, layout in list(LAYOUTS.items())[:-2]:
            out = layout(np.zeros_like(image))
            assert recolor(image, out=out) is out
            np.testing.assert_array_equal(out, expected, name)

    @given(images(DTYPES))
    def test_channels_first_and_alpha(self, image):
        rgba = np.dstack([image, image[..., 0]])
        expected = np.dstack([recolor(image), image[..., 0]])
        np.testing.assert_array_equal(recolor(rgba), expected)
        for picture, wanted in ((image, expected[..., :3]), (rgba, expected)):
            planar = recolor(picture.transpose(2, 0, 1).copy(), channel_axis=0)
            np.testing.assert_array_equal(planar.transpose(1, 2, 0), wanted)

    @pytest.mark.parametrize("dtype", DTYPES)
    def test_tiles_join_without_seams(self, dtype, threads):
        image = as_dtype(np.random.default_rng(0).integers(0, 256, (701, 613, 3)), dtype)
        threads(1)
        whole, out = recolor(image), np.zeros_like(image)
        windows = [np.s_[y : y + 300, x : x + 67] for y in (0, 300, 600) for x in range(0, 613, 67)]
        threads(3)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda window: recolor(image[window], out=out[window]), windows))
        np.testing.assert_array_equal(out, whole)
        np.testing.assert_array_equal(recolor(image), whole)


def test_a_batch_equals_a_loop(tile):
    batch = np.stack([tile, tile[::-1], 255 - tile])
    expected = np.stack([recolor(image) for image in batch])
    np.testing.assert_array_equal(recolor(batch), expected)
    np.testing.assert_array_equal(recolor(list(batch)), expected)
    planar = batch.transpose(0, 3, 1, 2).copy()
    np.testing.assert_array_equal(recolor(planar), expected.transpose(0, 3, 1, 2))


@pytest.mark.parametrize("shape", [(0, 5, 3), (5, 0, 3), (0, 5, 5, 3), (3, 0, 7)])
def test_empty_images_come_back_empty(shape):
    assert recolor(np.zeros(shape, np.uint8)).shape == shape


def test_a_shape_that_fits_both_is_channels_last_unless_told(tile):
    image = tile[:3, :5]
    np.testing.assert_array_equal(recolor(image), recolor(tile)[:3, :5])
    told = recolor(image, channel_axis=0).transpose(1, 2, 0)
    np.testing.assert_array_equal(told, recolor(image.transpose(1, 2, 0)))


def test_out_may_overlap_the_input(tile):
    image = tile.copy()
    recolor(image[:-1], out=image[1:])
    np.testing.assert_array_equal(image[1:], recolor(tile[:-1]))


def test_a_refusal_leaves_an_image_that_is_its_own_out_alone(tile):
    image = tile / 255
    image[-1, -1] = 9
    before = image.copy()
    with pytest.raises(sr.ImageError):
        recolor(image, out=image)
    np.testing.assert_array_equal(image, before)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK"])
def test_pil_images(tile, mode):
    image = Image.fromarray(tile).convert(mode)
    result = recolor(image)
    assert result.mode == ("RGBA" if mode == "RGBA" else "RGB")
    np.testing.assert_array_equal(result, recolor(np.asarray(image.convert(result.mode))))


def test_half_precision_and_memory_maps(tile, tmp_path):
    half = recolor((tile / 255).astype(np.float16))
    assert half.dtype == np.float16
    np.testing.assert_allclose(half, recolor(tile) / 255, atol=4e-3)
    np.save(tmp_path / "tile.npy", tile)
    mapped = np.load(tmp_path / "tile.npy", mmap_mode="r")
    np.testing.assert_array_equal(recolor(mapped), recolor(tile))


def test_overshoot_is_clipped(tile):
    image = tile / 255 * 1.8 - 0.4
    np.testing.assert_array_equal(recolor(image), recolor(image.clip(0, 1)))
    np.testing.assert_array_equal(JITTER.apply(image, None), image.clip(0, 1))


@pytest.mark.parametrize("shape", [(512, 512, 3), (3, 512, 512)])
def test_contiguous_bytes_are_not_copied(shape):
    image, out = np.zeros(shape, np.uint8), np.empty(shape, np.uint8)
    tracemalloc.start()
    recolor(image, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes / 20


GOOD = np.zeros((5, 6, 3), np.uint8)
SLIDING = np.ndarray(GOOD.shape, np.uint8, bytearray(99), 0, (3, 3, 1))


@pytest.mark.parametrize(
    ("image", "options", "kind", "cause"),
    [
        (np.zeros((5, 6), np.uint8), {}, ValueError, "one channel"),
        (np.zeros((5, 6, 1), np.uint8), {}, ValueError, "3 .RGB. or 4"),
        (np.zeros((1, 1, 5, 6, 3), np.uint8), {}, ValueError, "5 axes"),
        (np.zeros((5, 6, 3), np.int64), {}, TypeError, "int64"),
        (np.zeros((5, 6, 3), bool), {}, TypeError, "bool"),
        (np.full((5, 6, 3), 200.0), {}, ValueError, "0..1"),
        (np.full((5, 6, 3), np.nan, np.float32), {}, ValueError, "NaN"),
        (Image.new("L", (5, 6)), {}, ValueError, "grey"),
        ("tile.png", {}, TypeError, "read the file"),
        (GOOD, {"channel_axis": 1}, ValueError, "channel_axis"),
        (GOOD, {"channel_axis": 0}, ValueError, "on axis 0"),
        (GOOD, {"out": np.zeros((5, 5, 3), np.uint8)}, ValueError, "shape"),
        (
            GOOD,
            {"out": SLIDING},
            ValueError,
            "sliding",
        ),
        (GOOD, {"out": np.zeros((5, 6, 3))}, TypeError, "dtype"),
        (GOOD, {"out": np.broadcast_to(np.uint8(0), (5, 6, 3))}, ValueError, "writeable"),
    ],
)
def test_a_wrong_format_is_named(image, options, kind, cause):
    with pytest.raises(kind, match=cause) as caught:
        recolor(image, **options)
    assert isinstance(caught.value, sr.StainError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
