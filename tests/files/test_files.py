import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import stainrs as sr
from stainrs.files import read_image, write_image
from stainrs.files.read import read_picture
from stainrs.files.write import encode


def deepen(tile):
    low_bytes = np.random.default_rng(0).integers(0, 256, tile.shape, np.uint16)
    return tile.astype(np.uint16) * 256 + low_bytes


def with_alpha(image):
    alpha = image[..., :1].copy()
    alpha[:8] = 0
    return np.concatenate([image, alpha], axis=-1)


@pytest.mark.parametrize(
    ("suffix", "kind"),
    [(suffix, "rgb") for suffix in (".png", ".TIF", ".bmp", ".webp")]
    + [(suffix, "rgba") for suffix in (".png", ".tiff", ".webp")]
    + [(suffix, kind) for suffix in (".png", ".tif") for kind in ("rgb16", "rgba16")],
)
def test_lossless_formats_round_trip(tmp_path, tile, suffix, kind):
    image = deepen(tile) if "16" in kind else tile
    image = with_alpha(image) if "a" in kind else image
    path = tmp_path / f"coupe n°1 é{suffix}"
    write_image(path, image)
    back = read_image(path)
    assert back.dtype == image.dtype
    assert np.array_equal(back, image)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_rotation_is_applied_as_pillow_does(tmp_path, tile, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = tmp_path / f"tile{suffix}"
    Image.fromarray(tile).save(path, exif=exif)
    with path.open("rb") as file:
        expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert np.abs(read_image(path).astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("P", ".png"), ("P", ".bmp"), ("P", ".tif"), ("CMYK", ".jpg"), ("CMYK", ".tif")],
)
def test_palette_and_cmyk_become_rgb(tmp_path, tile, mode, suffix):
    image = Image.fromarray(tile).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / f"tile{suffix}", **({"quality": 98} if suffix == ".jpg" else {}))
    assert np.abs(read_image(tmp_path / f"tile{suffix}").astype(int) - tile).mean() < 3


def test_transparent_palette_entry_becomes_alpha(tmp_path, tile):
    image = Image.fromarray(tile).quantize(16)
    image.save(tmp_path / "tile.png", transparency=3)
    assert np.array_equal(read_image(tmp_path / "tile.png")[..., 3] == 0, np.asarray(image) == 3)


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "rgb", "planarconfig": "separate", "byteorder": ">"},
        {"imagej": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}},
    ],
)
def test_planar_tiff(tmp_path, tile, options):
    image = deepen(tile)
    tifffile.imwrite(tmp_path / "tile.tif", np.moveaxis(image, -1, 0), **options)
    assert np.array_equal(read_image(tmp_path / "tile.tif"), image)


def test_content_decides_the_format(tmp_path, tile):
    (tmp_path / "tile.jpg").write_bytes(imagecodecs.png_encode(tile))
    picture = read_picture(tmp_path / "tile.jpg")
    assert picture.encoding == "png"
    assert np.array_equal(picture.pixels, tile)


@pytest.mark.parametrize("ome", [False, True])
def test_tiff_keeps_its_pixel_size_and_loses_its_text(tmp_path, tile, ome):
    described = {"PhysicalSizeX": 250, "PhysicalSizeY": 500, "Name": "Patient"}
    described |= {"PhysicalSizeXUnit": "nm", "PhysicalSizeYUnit": "nm"}
    tagged = {"resolution": (4e4, 2e4), "resolutionunit": "centimeter", "description": "Patient"}
    tifffile.imwrite(
        tmp_path / "a.tif", tile, ome=ome, **{"metadata": described} if ome else tagged
    )
    (tmp_path / "b.tif").write_bytes(encode(read_picture(tmp_path / "a.tif")))
    copy = read_picture(tmp_path / "b.tif")
    assert copy.pixel_size == pytest.approx((0.25, 0.5))
    assert copy.encoding == ("ome-tiff" if ome else "tiff")
    assert b"Patient" not in (tmp_path / "b.tif").read_bytes()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".webp"])
@pytest.mark.parametrize("share", [0, 0.001, 0.6])
def test_cut_off_files_are_refused_by_name(tmp_path, tile, suffix, share):
    path = tmp_path / f"broken{suffix}"
    write_image(path, tile)
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(sr.FileFormatError, match="broken"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_greyscale_is_refused(tmp_path, suffix, dtype):
    Image.fromarray(np.zeros((8, 8), dtype)).save(tmp_path / f"mask{suffix}")
    with pytest.raises(sr.FileFormatError, match="greyscale"):
        read_image(tmp_path / f"mask{suffix}")


def test_stacks_are_refused_not_cut_to_one_page(tmp_path, tile):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([tile, tile]), photometric="rgb")
    with pytest.raises(sr.FileFormatError, match="stack of 2"):
        read_image(tmp_path / "stack.tif")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_100, 60_000])
def test_oversized_image_is_refused_from_its_header(tmp_path, tile, side):
    data = bytearray(imagecodecs.png_encode(tile))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    with pytest.raises(sr.FileFormatError, match="170,000,000 pixels"):
        read_image(tmp_path / "huge.png")


def test_writing_never_drops_bits_or_alpha(tmp_path, tile):
    for name, image in [("a.jpg", deepen(tile)), ("b.jpg", with_alpha(tile)), ("c.gif", tile)]:
        with pytest.raises(sr.FileFormatError, match=name):
            write_image(tmp_path / name, image)
    assert not list(tmp_path.iterdir())
