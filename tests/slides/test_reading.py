"""A file's metadata decides what its pixels mean, on one level as on many."""

import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import stainrs as sr
from processes import START_METHODS
from stainrs import slides
from stainrs.files import read_image, write_image
from stainrs.files.read import read_picture
from stainrs.files.write import encode
from stainrs.slides.formats import is_slide
from support.slide_files import (
    drop_tile,
    overwrite,
    scale,
    section,
    write_scn,
    write_slide,
    write_svs,
)

one_level_and_many = pytest.mark.parametrize("shrink", [0, 2])


def read(path):
    """What both readers make of a file."""
    with slides.open_slide(path) as slide:
        pixels = slide.read(0, 0, *slide.shape)
    assert np.array_equal(read_image(path)[..., :3], pixels)
    return pixels


def distance(first, second):
    return np.abs(first.astype(int) - second).mean()


def refused(path, cause):
    for reader in (read_image, lambda path: slides.open_slide(path).read(0, 0, 9999, 9999)):
        with pytest.raises(sr.FileFormatError, match=f"{path.name}.*{cause}"):
            reader(path)


def ycbcr(image):
    return np.asarray(Image.fromarray(image).convert("YCbCr"))


@one_level_and_many
@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw", "photometric": "ycbcr"},
        {"compression": "jpeg2000", "photometric": "ycbcr"},
        {"compression": 33004, "software": False},  # as libvips writes it
    ],
)
def test_ycbcr_becomes_rgb(tmp_path, image, shrink, options):
    path = write_slide(tmp_path / "in.tif", ycbcr(image), shrink=shrink, **options)
    assert distance(read(path), image) < 1


def test_ycbcr_follows_its_own_range_and_coefficients(tmp_path, image):
    luma = image @ [0.2126, 0.7152, 0.0722]
    blue, red = (image[..., 2] - luma) / 1.8556, (image[..., 0] - luma) / 1.5748
    video = np.dstack([16 + luma * 219 / 255, 128 + blue * 112 / 127, 128 + red * 112 / 127])
    tags = [
        (529, 5, 3, (2126, 10000, 7152, 10000, 722, 10000), False),
        (532, 5, 6, (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1), False),
    ]
    stored = video.round().astype(np.uint8)
    path = write_slide(tmp_path / "in.tif", stored, photometric="ycbcr", extratags=tags)
    assert distance(read(path), image) < 0.6


@pytest.mark.parametrize("software", ["OME Bio-Formats 7.3.1", "another"])
def test_jpeg_planes_tagged_as_ycbcr(tmp_path, image, software):
    stored = np.moveaxis(image if "Bio-Formats" in software else ycbcr(image), -1, 0)
    options = {"tile": (256, 256), "photometric": "rgb", "planarconfig": "separate"}
    options |= {"compression": "jpeg", "software": software, "metadata": None}
    with tifffile.TiffWriter(tmp_path / "in.tif") as writer:
        writer.write(stored, **options)
        writer.write(stored[:, ::2, ::2], subfiletype=1, **options)
    with tifffile.TiffFile(tmp_path / "in.tif", mode="r+") as file:
        for page in file.pages:
            page.tags["PhotometricInterpretation"].overwrite(6)
    assert distance(read(tmp_path / "in.tif"), image) < 2.5
    smaller = slides.open_slide(tmp_path / "in.tif").read(0, 0, 999, 999, level=1)
    assert distance(smaller, image[::2, ::2]) < 2.5


@one_level_and_many
@pytest.mark.parametrize("tile", [(48, 112), None])
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("uint8", {"compression": "packbits"}),
        ("uint8", {"compression": "zstd", "predictor": True}),
        ("uint8", {"compression": "webp"}),
        ("uint16", {"compression": "lzw", "predictor": True, "byteorder": ">"}),
        ("uint16", {"bitspersample": 12}),
        ("uint16", {"compression": "png"}),
    ],
)
def test_lossless_codecs(tmp_path, shrink, tile, dtype, options):
    image = section((101, 203)).astype(dtype) * (16 if dtype == "uint16" else 1)
    options = {"photometric": "rgb", "metadata": None, "tile": tile, "rowsperstrip": 16, **options}
    with tifffile.TiffWriter(
        tmp_path / "in.tif", byteorder=options.pop("byteorder", "<")
    ) as writer:
        writer.write(image, **options)
        if shrink:
            writer.write(image[::2, ::2], subfiletype=1, **options)
    assert np.array_equal(read(tmp_path / "in.tif"), image)


@one_level_and_many
@pytest.mark.parametrize(
    "channels",
    [{"Name": ["Blue", "green", "R"]}, {"Color": [0x0000FFFF, 0x00FF00FF, 0xFF0000FF - 2**32]}],
)
def test_ome_channels_are_put_in_order(tmp_path, image, shrink, channels):
    planes = np.moveaxis(image[..., ::-1], -1, 0)
    options = {"tile": (256, 256), "photometric": "minisblack"}
    with tifffile.TiffWriter(tmp_path / "in.ome.tif") as writer:
        metadata = {"axes": "CYX", "Channel": channels}
        writer.write(planes, subifds=shrink // 2, metadata=metadata, **options)
        if shrink:
            writer.write(planes[:, ::2, ::2], subfiletype=1, **options)
    assert np.array_equal(read(tmp_path / "in.ome.tif"), image)
    if shrink:
        smaller = slides.open_slide(tmp_path / "in.ome.tif").read(0, 0, 999, 999, level=1)
        assert np.array_equal(smaller, image[::2, ::2])


def test_imagej_channels_follow_their_colours(tmp_path, tile):
    order = [1, 2, 0]
    tables = [np.outer(np.eye(3)[colour], np.arange(256)).astype(np.uint8) for colour in order]
    planes, metadata = np.moveaxis(tile[..., order], -1, 0), {"axes": "CYX", "LUTs": tables}
    tifffile.imwrite(tmp_path / "in.tif", planes, imagej=True, metadata=metadata)
    assert np.array_equal(read(tmp_path / "in.tif"), tile)


@pytest.mark.parametrize("second", [(601, 1043), (300, 521), (400, 300)])
@pytest.mark.parametrize("size", [{}, {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}])
def test_a_second_scene_is_not_dropped(tmp_path, image, second, size):
    with tifffile.TiffWriter(tmp_path / "in.ome.tif") as writer:
        for scene in (image, section(second, seed=1)):
            writer.write(scene, tile=(256, 256), metadata=dict(size))
    refused(tmp_path / "in.ome.tif", "2 scenes")


def test_a_second_page_is_not_dropped(tmp_path, image):
    with tifffile.TiffWriter(tmp_path / "in.tif") as writer:
        for page in (image, image[:300, :300]):
            writer.write(page, metadata=None)
    refused(tmp_path / "in.tif", "2 scenes")


def test_labels_and_smaller_copies_are_no_scenes(tmp_path, image):
    with tifffile.TiffWriter(tmp_path / "in.ome.tif") as writer:
        for step in (1, 4):
            size = {"PhysicalSizeX": step / 2, "PhysicalSizeY": step / 2}
            writer.write(image[::step, ::step], tile=(256, 256), metadata=size)
        writer.write(section((900, 900)), tile=(256, 256), metadata={"Name": "macro image"})
    assert np.array_equal(read(tmp_path / "in.ome.tif"), image)
    assert slides.open_slide(tmp_path / "in.ome.tif").levels == ((601, 1043), (151, 261))


def test_levels_need_not_shrink_by_one_factor(tmp_path, image):
    with tifffile.TiffWriter(tmp_path / "in.tif") as writer:
        for step in (1, 2, 10):
            writer.write(image[::step, ::step], tile=(64, 64), subfiletype=int(step > 1))
    assert slides.open_slide(tmp_path / "in.tif").levels == ((601, 1043), (301, 522), (61, 105))


def test_a_channel_of_unknown_meaning_is_not_dropped_in_silence(tmp_path, tile):
    stored = np.dstack([tile, tile[..., 0]])
    tifffile.imwrite(tmp_path / "in.tif", stored, photometric="rgb", extrasamples=["unspecified"])
    with pytest.warns(UserWarning, match="in.tif: left out 1 channel"):
        assert np.array_equal(read_image(tmp_path / "in.tif"), tile)


@one_level_and_many
@pytest.mark.parametrize("damage", [b"\xff\xd9", bytes(600)])
@pytest.mark.parametrize("space", ["ycbcr", "rgb"])
def test_damaged_jpeg_tiles(tmp_path, image, shrink, damage, space):
    options = {"compression": "jpeg", "compressionargs": {"outcolorspace": space}}
    path = write_slide(tmp_path / "in.tif", image, shrink=shrink, **options)
    assert distance(read(path), image) < 4
    with tifffile.TiffFile(path) as file:
        middle = file.pages.first.dataoffsets[2] + file.pages.first.databytecounts[2] // 2
    overwrite(path, middle, damage)
    refused(path, "damaged")


def test_jpeg_with_alpha_is_read_and_checked(tmp_path, tile):
    stored = np.dstack([tile, np.full(tile.shape[:2], 255, np.uint8)])
    data = bytes(imagecodecs.jpeg8_encode(stored, 95, colorspace="cmyk", outcolorspace="cmyk"))
    options = {"shape": stored.shape, "dtype": "uint8", "tile": stored.shape[:2]}
    path = tmp_path / "in.tif"
    tifffile.imwrite(path, iter([data]), photometric="rgb", compression="zlib", **options)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["Compression"].overwrite(7)
    assert distance(read(path), tile) < 2
    with tifffile.TiffFile(path) as file:
        overwrite(path, file.pages.first.dataoffsets[0] + 3000, b"\xff\xd9")
    refused(path, "damaged")


def test_a_dropped_tile_of_inks_is_refused(tmp_path):
    inks = np.full((64, 64, 4), 30, np.uint8)
    path = write_slide(tmp_path / "in.tif", inks, tile=(32, 32), shrink=0, photometric="separated")
    refused(drop_tile(path, 1), "lacks some of its tiles")


@one_level_and_many
@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits", "jpeg", "jpeg2000"])
def test_short_tiles(tmp_path, tile, shrink, compression):
    options = {"tile": (64, 64), "shrink": shrink, "compression": compression}
    path = write_slide(tmp_path / "in.tif", tile, **options)
    with tifffile.TiffFile(path, mode="r+") as file:
        counts = file.pages.first.tags["TileByteCounts"]
        counts.overwrite([counts.value[0] // 2, *counts.value[1:]])
    refused(path, "")


@pytest.mark.parametrize(("suffix", "damage"), [(".jpg", b"\xff\xd9"), (".png", b"damage")])
def test_damaged_images(tmp_path, tile, suffix, damage):
    write_image(path := tmp_path / f"in{suffix}", tile)
    overwrite(path, path.stat().st_size // 2, damage)
    refused(path, "")


JPEG_CODINGS = [{}, {"progressive": True}, {"arithmetic": True}, {"restart": 2}]


@pytest.mark.parametrize("coding", JPEG_CODINGS)
@pytest.mark.parametrize("subsampling", ["444", "422", "420", "440", "411"])
def test_jpeg_has_the_pixels_of_libjpeg(tmp_path, tile, subsampling, coding):
    for height, width in [(1, 1), (3, 50), (61, 43)]:
        plain = imagecodecs.jpeg_encode(tile[:height, :width].copy(), 90, subsampling=subsampling)
        (path := tmp_path / "in.jpg").write_bytes(imagecodecs.jpeg_transcode(plain, **coding))
        assert np.array_equal(read_image(path), imagecodecs.jpeg_decode(plain))


@pytest.mark.parametrize("bits", [8, 12])
def test_lossless_jpeg(tmp_path, tile, bits):
    stored = tile if bits == 8 else tile.astype(np.uint16) << 4
    coding = {"lossless": True, "bitspersample": bits, "outcolorspace": "rgb"}
    path = write_slide(tmp_path / "in.tif", stored, compression="jpeg", compressionargs=coding)
    assert np.array_equal(read(path), stored)


@pytest.mark.parametrize("coding", [{}, {"progressive": True}, {"restart": 2}])
@pytest.mark.parametrize("end", [b"", b"\xff\xd9"])
def test_a_jpeg_that_is_cut_short(tmp_path, tile, coding, end):
    data = bytes(imagecodecs.jpeg_transcode(imagecodecs.jpeg_encode(tile, 90), **coding))
    (path := tmp_path / "in.jpg").write_bytes(data[: len(data) * 7 // 8] + end)
    refused(path, "damaged")


def test_a_jpeg_with_more_data_than_rows(tmp_path, tile):
    data = bytes(imagecodecs.jpeg_encode(tile, 90))
    middle = len(data) // 2
    (path := tmp_path / "in.jpg").write_bytes(data[:middle] + data[middle - 300 :])
    refused(path, "damaged")


def test_harmless_quirks_of_jpeg_files(tmp_path, tile):
    clean = bytes(imagecodecs.jpeg8_encode(tile, 90))
    tables = clean.index(b"\xff\xdb")
    for data in (
        clean[:-2] + bytes(40) + clean[-2:],
        clean + b"trailer",
        clean[:tables] + b"stray bytes" + clean[tables:],
        clean[:-2] + b"\xff\xfe\x00\x09comment" + clean[-2:],
    ):
        (tmp_path / "in.jpg").write_bytes(data)
        assert np.array_equal(read_image(tmp_path / "in.jpg"), imagecodecs.jpeg8_decode(clean))


@one_level_and_many
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_a_dropped_tile_is_white_at_the_depth_of_the_rest(tmp_path, image, shrink, bits):
    deep = image if bits == 8 else image.astype(np.uint16) << (bits - 8)
    path = drop_tile(write_slide(tmp_path / "in.tif", deep, shrink=shrink), 2)
    expected = deep.copy()
    expected[:256, 512:768] = 2**bits - 1
    assert np.array_equal(read(path), expected)


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("sampled", [False, True])
def test_a_slide_has_one_depth(tmp_path, monkeypatch, normalizer, bits, sampled):
    image = section((768, 1024))
    image[-128:, -128:] //= 5  # by itself this tile would pass for one of fewer bits
    if sampled:
        monkeypatch.setattr(slides.sampling, "TISSUE_PIXELS", 1)
    deep = image.astype(np.uint16) << (bits - 8)
    shallow = write_slide(tmp_path / "8.tif", image, tile=(128, 128))
    path = drop_tile(write_slide(tmp_path / "in.tif", deep, tile=(128, 128)), 3)
    for each in (shallow, path):
        source = slides.normalize(each, each.with_suffix(".out.tif"), normalizer)
        slides.separate(each, each.with_suffix(".ome.tif"), sr.preset("he"))
        assert source.status == "ok"
    result, expected = (tifffile.imread(tmp_path / f"{name}.out.tif") for name in ("in", "8"))
    assert (result[:128, 384:512] == 2**bits - 1).all()
    assert np.abs(result[128:] / 2 ** (bits - 8) - expected[128:]).mean() < 1.5
    maps, expected = (tifffile.imread(tmp_path / f"{name}.ome.tif") for name in ("in", "8"))
    assert np.abs(maps[:, :128, 384:512]).max() < 1e-3
    assert np.abs(maps[:, 128:] - expected[:, 128:]).max() < 0.02


@one_level_and_many
def test_associated_alpha_is_divided_out(tmp_path, shrink):
    stored = np.full((300, 300, 4), (100, 50, 75, 128), np.uint8)
    path = write_slide(tmp_path / "in.tif", stored, shrink=shrink, extrasamples=["assocalpha"])
    assert (read(path) == (199, 100, 149)).all()
    assert (read_image(path)[..., 3] == 128).all()


@one_level_and_many
@pytest.mark.parametrize("orientation", [3, 6])
def test_a_tiff_stays_as_stored_and_hands_its_orientation_on(
    tmp_path, image, normalizer, shrink, orientation
):
    tags = [(274, "H", 1, orientation, False)]
    path = write_slide(tmp_path / "in.tif", image, shrink=shrink, extratags=tags)
    assert np.array_equal(read(path), image)
    slides.normalize(path, tmp_path / "slide.tif", normalizer)
    (tmp_path / "image.tif").write_bytes(encode(read_picture(path)))
    for name in ("slide.tif", "image.tif"):
        with tifffile.TiffFile(tmp_path / name) as file:
            assert file.pages.first.shape == image.shape
            assert file.pages.first.tags["Orientation"].value == orientation


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_palette_tiff_stays_as_stored_too(tmp_path, tile, orientation):
    palette = Image.fromarray(tile).quantize()
    palette.save(tmp_path / "in.tif", tiffinfo={274: orientation})
    assert np.array_equal(read(tmp_path / "in.tif"), np.asarray(palette.convert("RGB")))


@pytest.mark.parametrize(
    ("fields", "size", "power"),
    [("AppMag = 20,0|MPP = 0,4990", 0.499, 20), ("AppMag = ?|MPP = ?", 0.25, None)],
)
def test_aperio_numbers_as_scanners_write_them(tmp_path, tile, fields, size, power):
    description = f"Aperio Image Library v12\nscan|{fields}"
    path = write_slide(tmp_path / "in.svs", tile, shrink=0, description=description, **scale(0.25))
    slide = slides.open_slide(path)
    assert slide.pixel_size == pytest.approx((size, size))
    assert slide.objective_power == power


def test_a_print_resolution_is_no_pixel_size_through_openslide_either(tmp_path, tile):
    pytest.importorskip("openslide")
    with slides.open_slide(write_slide(tmp_path / "in.ndpi", tile, **scale(1000))) as slide:
        assert slide.pixel_size is None


@pytest.mark.parametrize("suffix", [".qptiff", ".btf", ".svs"])
def test_a_small_untiled_tiff_opens_under_a_slide_suffix(tmp_path, tile, suffix):
    tifffile.imwrite(tmp_path / f"in{suffix}", tile[:16, :16])
    assert np.array_equal(read(tmp_path / f"in{suffix}"), tile[:16, :16])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
@pytest.mark.parametrize("suffix", [".png", ".tif", ".svs", ".ndpi"])
def test_a_pipe_is_refused_at_once(tmp_path, suffix):
    if suffix == ".ndpi":
        pytest.importorskip("openslide")
    os.mkfifo(path := tmp_path / f"in{suffix}")
    assert is_slide(path) == (suffix in (".svs", ".ndpi"))
    refused(path, "not a regular file")


def test_a_slide_that_was_replaced_is_not_read_as_the_old_one(tmp_path, image):
    slide = slides.open_slide(write_slide(tmp_path / "in.tif", image))
    write_slide(tmp_path / "in.tif", image[::-1, :900])
    with pytest.raises(sr.FileFormatError, match="changed since it was opened"):
        slide.read_tile(0, 0)


def test_changing_a_region_does_not_change_the_slide(tmp_path, image):
    slide = slides.open_slide(write_slide(tmp_path / "in.tif", image))
    for region in [(0, 0, 256, 256), (10, 10, 50, 50), (0, 0, 256, 256)]:
        pixels = slide.read(*region)
        assert np.array_equal(pixels, image[region[0] :, region[1] :][: region[2], : region[3]])
        pixels[:] = 0


INHERITED = {}


def read_in_threads(slide):
    slide = slide or INHERITED["slide"]
    top, left = slide.bounds[:2]
    places = [(top + y, left + x, 64, 64) for y in range(0, 500, 50) for x in range(0, 950, 64)]
    with ThreadPoolExecutor(3) as pool:
        return np.stack(list(pool.map(lambda place: slide.read(*place), places)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", START_METHODS)
def test_processes_and_threads_read_one_open_slide(tmp_path, monkeypatch, image, method):
    pytest.importorskip("openslide")
    monkeypatch.chdir(tmp_path)
    paths = [write_slide("in.tif", image, tile=(32, 32)), write_scn("in.scn", image)]
    opened = [slides.open_slide(path) for path in paths]
    monkeypatch.undo()
    for slide in opened:
        monkeypatch.setitem(INHERITED, "slide", slide)
        with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
            results = pool.map(read_in_threads, [None if method == "fork" else slide] * 4)
            own = read_in_threads(slide)
            assert np.array_equal(own[1], image[:64, 64:128])
            assert all(np.array_equal(result, own) for result in results)


def test_every_reader_pickles(tmp_path, image):
    write_image(tmp_path / "in.png", image)
    for path in (tmp_path / "in.png", write_svs(tmp_path / "in.svs", image)):
        slide = slides.open_slide(path)
        copy = pickle.loads(pickle.dumps(slide))
        assert np.array_equal(copy.read_tile(1, 1), slide.read_tile(1, 1))


@pytest.mark.parametrize("kind", ["png", "pyramid", "12 bits"])
def test_a_target_is_taken_as_a_viewer_shows_it(tmp_path, image, kind):
    wide, screen = imagecodecs.cms_profile("rec2020"), imagecodecs.cms_profile("srgb")
    stored = imagecodecs.cms_transform(image, screen, wide, colorspace="rgb", outcolorspace="rgb")
    assert distance(stored, image) > 4
    gain = 16 if kind == "12 bits" else 1
    if kind == "png":
        Image.fromarray(stored).save(path := tmp_path / "in.png", icc_profile=bytes(wide))
    else:
        stored = stored.astype(np.uint16) * gain if gain > 1 else stored
        path = write_slide(tmp_path / "in.tif", stored, iccprofile=bytes(wide))
    (shown,) = slides.read_target(path)
    assert distance(np.rint(shown / gain), image) < 0.6
    assert np.array_equal(read(path), stored)


def test_a_damaged_colour_profile_is_named(tmp_path, image):
    with pytest.raises(sr.FileFormatError, match=r"in\.svs: its colour profile is damaged"):
        slides.read_target(write_svs(tmp_path / "in.svs", image))


def test_real_target_with_its_profile_embedded_and_applied(real_data):
    paths = [real_data / "slides" / f"icc-{kind}.tif" for kind in ("embedded", "applied")]
    assert distance(*map(read_image, paths)) > 5
    assert distance(*(slides.read_target(path)[0] for path in paths)) < 0.2


@pytest.mark.parametrize(("name", "count"), [("vips-jp2k.tif", 1), ("bfconvert-jpeg.ome.tif", 3)])
def test_real_files_of_converters_have_neutral_glass_on_every_level(real_data, name, count):
    with slides.open_slide(real_data / "slides" / name) as slide:
        levels = [slide.read(0, 0, 9999, 9999, level=i) for i in range(len(slide.levels))]
    assert len(levels) == count
    for level in levels:
        assert np.ptp(np.percentile(level, 95, axis=(0, 1))) < 6
        assert np.abs(level.mean((0, 1)) - levels[0].mean((0, 1))).max() < 2
