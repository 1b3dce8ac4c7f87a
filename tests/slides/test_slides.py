import itertools
import sys
import tracemalloc
from xml.etree import ElementTree

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import stainrs as sr
from stainrs import slides
from stainrs.slides import sampling
from stainrs.slides.openslide_reader import VendorSlide
from support.slide_files import PALE, drop_tile, section, write_slide, write_svs


def degrees(first, second):
    return np.degrees(np.arccos(np.minimum((first.vectors * second.vectors).sum(1), 1))).max()


def halved(image):
    padded = np.pad(image, [(0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)], "edge")
    return padded.reshape(len(padded) // 2, 2, -1, 2, image.shape[2]).mean(axis=(1, 3))


def levels_of(path):
    with tifffile.TiffFile(path) as file:
        assert file.is_bigtiff
        (series,) = file.series
        return [level.asarray() for level in series.levels]


@pytest.mark.parametrize("tile_shape", [(256, 256), (240, 240), (48, 112), (2048, 2048)])
@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_lossless_output_equals_normalizing_whole(tmp_path, image, normalizer, tile_shape, name):
    path = write_slide(tmp_path / "in.tif", image, tile=tile_shape)
    source = slides.normalize(path, tmp_path / name, normalizer)
    levels = levels_of(tmp_path / name)
    assert np.array_equal(levels[0], normalizer.transform(image, source=source))
    assert not np.array_equal(levels[0], image)
    assert len(levels) > 1
    for larger, smaller in itertools.pairwise(levels):
        assert np.abs(halved(larger) - smaller).max() <= 0.5
    with slides.open_slide(tmp_path / name) as slide:
        assert slide.levels == tuple(level.shape[:2] for level in levels)


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (259, 260), (2100, 300), (257, 4100)])
def test_odd_shapes_and_several_blocks(tmp_path, normalizer, threads, shape):
    image = section(shape)
    path = write_slide(tmp_path / "in.tif", image, shrink=0)
    source, shares = normalizer.estimate(section((200, 280))), []
    for count in (1, 3):
        threads(count)
        out = tmp_path / f"{count}.tif"
        slides.normalize(path, out, normalizer, source=source, progress=shares.append)
    assert (tmp_path / "1.tif").read_bytes() == (tmp_path / "3.tif").read_bytes()
    assert shares[-1] == 1
    levels = levels_of(out)
    assert np.array_equal(levels[0], normalizer.transform(image, source=source, channel_axis=-1))
    assert max(levels[-1].shape[:2]) <= 256
    for larger, smaller in itertools.pairwise(levels):
        assert np.abs(halved(larger) - smaller).max() <= 0.5


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_nothing_that_names_a_patient_is_copied(tmp_path, image, normalizer, name):
    path = write_svs(tmp_path / "PATIENT.svs", image)
    slides.normalize(path, tmp_path / name, normalizer)
    assert path.read_bytes().count(b"PATIENT") > 3
    assert b"PATIENT" not in (tmp_path / name).read_bytes()
    with slides.open_slide(tmp_path / name) as slide:
        assert slide.pixel_size == pytest.approx((0.499, 0.499))
        assert slide.objective_power == 20
        assert slide.lossy


def test_sixteen_bits_stay(tmp_path, image, normalizer):
    deep = image.astype(np.uint16) * 256 + 77
    path = write_slide(tmp_path / "in.tif", deep)
    source = slides.normalize(path, tmp_path / "out.tif", normalizer)
    levels = levels_of(tmp_path / "out.tif")
    assert np.array_equal(levels[0], normalizer.transform(deep, source=source))
    assert np.abs(halved(levels[0]) - levels[1]).max() <= 0.51
    with pytest.raises(sr.OptionError, match="16 bits"):
        slides.normalize(path, tmp_path / "jpeg.tif", normalizer, compression="jpeg")


@pytest.mark.parametrize("axes", ["YXS", "SYX", "CYX"])
def test_regions_of_ome_tiff_in_each_arrangement(tmp_path, image, axes):
    options = {"tile": (64, 96), "photometric": "minisblack" if axes == "CYX" else "rgb"}
    options["planarconfig"] = "separate" if axes == "SYX" else None
    levels = [image, image[::2, ::2]]
    stored = [level if axes == "YXS" else np.moveaxis(level, -1, 0) for level in levels]
    with tifffile.TiffWriter(tmp_path / "in.ome.tif") as writer:
        writer.write(stored[0], subifds=1, metadata={"axes": axes}, **options)
        writer.write(stored[1], subfiletype=1, **options)
    corner, side = st.integers(0, 300), st.integers(1, 400) | st.sampled_from([64, 96])

    @settings(suppress_health_check=list(HealthCheck))
    @given(corner, corner, side, side, st.integers(0, 1))
    def check(top, left, height, width, level):
        region = slide.read(top, left, height, width, level=level)
        assert np.array_equal(region, levels[level][top : top + height, left : left + width])

    with slides.open_slide(tmp_path / "in.ome.tif") as slide:
        check()
        assert np.array_equal(slide.read(5, 7, 64, 96), image[5:69, 7:103])
        with pytest.raises(sr.ImageError, match="outside"):
            slide.read(601, 0, 1, 1)


def test_unscanned_and_transparent_parts_are_white(tmp_path):
    tiles = [np.full((256, 256, 4), 99, np.uint8), None, np.zeros((256, 256, 4), np.uint8)]
    options = {"shape": (256, 768, 4), "dtype": "uint8", "tile": (256, 256), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "in.btf", iter(tiles), photometric="rgb", **options)
    with slides.open_slide(tmp_path / "in.btf") as slide:
        assert slide.read(0, 0, 1, 768)[0, ::256].tolist() == [[99] * 3, [255] * 3, [255] * 3]


def test_openslide_and_direct_decoding_agree(tmp_path, image):
    pytest.importorskip("openslide")
    path = write_svs(tmp_path / "in.svs", image)
    with slides.open_slide(path) as direct, VendorSlide(path) as vendor:
        assert not isinstance(direct, VendorSlide)
        assert vendor.pixel_size == direct.pixel_size
        assert np.array_equal(vendor.read(100, 200, 900, 900), direct.read(100, 200, 900, 900))


def test_aperio_ycbcr_jpeg_2000_is_not_taken_for_rgb(tmp_path, image):
    pytest.importorskip("openslide")
    from PIL import Image

    ycbcr = np.asarray(Image.fromarray(image).convert("YCbCr"))
    path = write_slide(
        tmp_path / "in.svs",
        ycbcr,
        shrink=0,
        compression=33003,
        compressionargs={"mct": False},
        description="Aperio Image Library v12\nscan",
    )
    with slides.open_slide(path) as slide:
        assert np.abs(slide.read(0, 0, *slide.shape).astype(int) - image).mean() < 2


def test_jpeg_2000_of_bio_formats_is_lossless_rgb(tmp_path, tile):
    path, software = tmp_path / "in.ome.btf", "OME Bio-Formats 7.3.1"
    tifffile.imwrite(path, tile, tile=(64, 64), compression=33003, ome=True, software=software)
    with slides.open_slide(path) as slide:
        assert not slide.lossy
        assert np.array_equal(slide.read(0, 0, *slide.shape), tile)


def test_vendor_format_without_openslide_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openslide", None)
    with pytest.raises(sr.FileFormatError, match=r"\[slides\] extra"):
        slides.open_slide(tmp_path / "scan.ndpi")


@pytest.mark.parametrize("shrink", [0, 4])
def test_a_speck_of_tissue_and_the_glass_are_found(tmp_path, monkeypatch, shrink):
    monkeypatch.setattr(sampling, "TISSUE_PIXELS", 1)
    image = np.full((1536, 2048, 3), 237, np.uint8)
    image[1000:1200, 1700:1980] = section((200, 280))
    profile = slides.estimate(
        write_slide(tmp_path / "in.tif", image, tile=(128, 128), shrink=shrink)
    )
    assert profile.status == "ok"
    assert degrees(profile, sr.estimate(image)) < 1
    assert profile.white == pytest.approx(237 / 255, abs=0.01)


@pytest.mark.parametrize("method", ["vahadane", "macenko", "bayes"])
def test_sampled_estimate_is_near_the_whole_one(tmp_path, monkeypatch, threads, method):
    monkeypatch.setattr(sampling, "TISSUE_PIXELS", 1)
    image = section((1000, 1400))
    path = write_slide(tmp_path / "in.tif", image, tile=(128, 128))
    threads(1)
    profile = slides.estimate(path, method)
    threads(3)
    assert slides.estimate(path, method) == profile
    assert degrees(profile, sr.estimate(image, method)) < 2


def test_blank_slide_comes_back_unchanged(tmp_path, monkeypatch, normalizer):
    monkeypatch.setattr(sampling, "TISSUE_PIXELS", 1)
    image = np.full((900, 900, 3), 241, np.uint8)
    path = write_slide(tmp_path / "in.tif", image, tile=(128, 128))
    assert slides.normalize(path, tmp_path / "out.tif", normalizer).status == "blank"
    assert np.array_equal(levels_of(tmp_path / "out.tif")[0], image)


@pytest.mark.parametrize("stains", ["hed", "he", "one"])
def test_concentration_maps(tmp_path, caplog, image, stains):
    one = sr.StainProfile(PALE.vectors[:1], names=['<a b="c">&é'])
    profile = one if stains == "one" else sr.preset(stains)
    path, out = write_svs(tmp_path / "in.svs", image), tmp_path / "out.ome.tif"
    slides.separate(path, out, profile)
    assert not caplog.records
    expected = sr.separate(tifffile.imread(path), profile).concentrations
    full, half = (
        np.moveaxis(level.reshape(-1, *level.shape[-2:]), 0, -1) for level in levels_of(out)[:2]
    )
    assert np.array_equal(full, expected)
    assert np.allclose(half, halved(expected), atol=1e-5)
    with tifffile.TiffFile(out) as file:
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
    assert tuple(channel.get("Name") for channel in pixels.iterfind("{*}Channel")) == profile.names
    assert float(pixels.get("PhysicalSizeX")) == pytest.approx(0.499)


@pytest.mark.parametrize("gain", [1, 16])
def test_smoothed_maps_are_those_of_one_large_image(tmp_path, image, gain):
    noise = np.random.default_rng(0).integers(-6, 6, image.shape)
    stored = ((image + noise).clip(0, 255) * gain).astype(np.uint8 if gain == 1 else np.uint16)
    path = drop_tile(write_slide(tmp_path / "in.tif", stored, tile=(128, 128)), 12)
    slides.separate(path, tmp_path / "out.ome.tif", PALE, smooth=True)
    whole = np.dstack([stored, np.full(stored.shape[:2], np.iinfo(stored.dtype).max, stored.dtype)])
    whole[128:256, 384:512] = (256 * gain - 1,) * 3 + (0,)
    maps = np.moveaxis(levels_of(tmp_path / "out.ome.tif")[0], 0, -1)
    assert np.array_equal(maps, sr.separate(whole, PALE, smooth=True).concentrations)
    assert maps[128:256, 384:512].max() < 0.01
    assert np.abs(maps - sr.separate(whole, PALE).concentrations).mean() > 0.005


def test_memory_does_not_follow_the_slide(tmp_path, normalizer, threads):
    threads(2)
    piece = section((256, 256))
    shape, path = (6144, 6144, 3), tmp_path / "in.tif"
    tiles = itertools.repeat(bytes(imagecodecs.jpeg8_encode(piece, 50)), 24 * 24)
    tifffile.imwrite(
        path,
        tiles,
        shape=shape,
        dtype="uint8",
        tile=(256, 256),
        compression="jpeg",
        photometric="rgb",
    )
    source = normalizer.estimate(piece)
    tracemalloc.start()
    try:
        slides.normalize(path, tmp_path / "out.tif", normalizer, source=source)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < np.prod(shape) / 4


def test_failure_leaves_the_input_and_an_earlier_output(tmp_path, image, normalizer):
    path, out = write_slide(tmp_path / "in.tif", image, compression="zlib"), tmp_path / "out.tif"
    source = slides.normalize(path, out, normalizer)
    before = out.read_bytes()
    (tmp_path / "link.tif").symlink_to(path)
    with pytest.raises(sr.OptionError, match="slide itself"):
        slides.normalize(path, tmp_path / "link.tif", normalizer)
    with tifffile.TiffFile(path) as file:
        last_tile = file.pages.first.dataoffsets[-1]
    with path.open("r+b") as file:
        file.seek(last_tile)
        file.write(b"damage")
    with pytest.raises(sr.FileFormatError, match=r"in\.tif"):
        slides.normalize(path, out, normalizer, source=source)
    assert out.read_bytes() == before
    assert {each.name for each in tmp_path.iterdir()} == {"in.tif", "link.tif", "out.tif"}


def test_cut_off_and_oversized_slides_are_refused_on_opening(tmp_path, image):
    path = write_svs(tmp_path / "in.svs", image)
    path.write_bytes(path.read_bytes()[:50_000])
    with pytest.raises(sr.FileFormatError, match="cut short"):
        slides.open_slide(path)
    options = {"dtype": "uint8", "photometric": "rgb", "compression": "zlib"}
    empty = itertools.repeat(b"\0")
    tifffile.imwrite(
        tmp_path / "a.tif", empty, shape=(1024, 1_000_001, 3), tile=(1024, 1024), **options
    )
    with pytest.raises(sr.FileFormatError, match="1,000,000"):
        slides.open_slide(tmp_path / "a.tif")
    tifffile.imwrite(
        tmp_path / "b.tif", empty, shape=(20_000, 20_000, 3), rowsperstrip=5000, **options
    )
    with pytest.raises(sr.FileFormatError, match="not tiled"):
        slides.open_slide(tmp_path / "b.tif")


@pytest.mark.parametrize("name", ["cmu-1-small-region.svs", "tcga-cr-7395-01a-01-ts1.svs"])
def test_real_slides_equal_what_openslide_reads(tmp_path, real_data, normalizer, name):
    openslide = pytest.importorskip("openslide")
    path, out = real_data / "slides" / name, tmp_path / "out.tif"
    source = slides.normalize(path, out, normalizer, compression="lossless")
    with openslide.OpenSlide(path) as slide:
        corner = np.asarray(slide.read_region((900, 900), 0, (900, 900)))[..., :3]
    assert source.status == "ok"
    with slides.open_slide(out) as slide:
        assert np.array_equal(
            slide.read(900, 900, 900, 900), normalizer.transform(corner, source=source)
        )
