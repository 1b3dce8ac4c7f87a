import pickle
import sys

import numpy as np
import pytest
from PIL import Image

import stainrs as sr
from stainrs import slides
from support.slide_files import scale, section, write_scn, write_slide, write_svs

openslide = pytest.importorskip("openslide")
deepzoom = pytest.importorskip("openslide.deepzoom")


@pytest.fixture(scope="module", params=["tif", "svs", "scn"])
def pair(request, tmp_path_factory, normalizer):
    path = tmp_path_factory.mktemp("pair") / f"in.{request.param}"
    writer = {"tif": write_slide, "svs": write_svs, "scn": write_scn}[request.param]
    writer(path, section((600, 1044)))
    with slides.NormalizedSlide(path, normalizer) as ours, openslide.OpenSlide(path) as theirs:
        yield ours, theirs


def test_it_has_all_of_the_interface(pair):
    ours, theirs = pair
    names = {name for name in dir(theirs) if not name.startswith("_")} - {"detect_format"}
    assert names <= set(dir(ours))
    for name in ("dimensions", "level_count", "level_dimensions", "level_downsamples"):
        assert getattr(ours, name) == getattr(theirs, name)
    for downsample in (0.5, 1, 3.9, 4, 100):
        best = theirs.get_best_level_for_downsample(downsample)
        assert ours.get_best_level_for_downsample(downsample) == best
    left_out = {"openslide.quickhash-1", "openslide.icc-size"}
    assert ours.properties == {k: v for k, v in theirs.properties.items() if k not in left_out}
    assert list(ours.associated_images) == list(theirs.associated_images)


@pytest.mark.parametrize("corner", [(0, 0), (-40, -80), (900, 500), (640, 1000), (9000, 9000)])
def test_regions_are_openslides_normalized(pair, normalizer, corner):
    ours, theirs = pair
    for level in range(ours.level_count):
        region, raw = (slide.read_region(corner, level, (300, 200)) for slide in pair)
        assert (region.mode, region.size) == (raw.mode, raw.size)
        assert "icc_profile" not in region.info
        expected = normalizer.transform(np.asarray(raw), source=ours.source)
        assert np.array_equal(np.asarray(region), expected)
    assert ours.read_region(corner, 0, (0, 5)).size == theirs.read_region(corner, 0, (0, 5)).size


@pytest.mark.parametrize("limit_bounds", [False, True])
def test_deep_zoom(pair, normalizer, limit_bounds):
    ours, theirs = (deepzoom.DeepZoomGenerator(slide, limit_bounds=limit_bounds) for slide in pair)
    assert ours.get_dzi("jpeg") == theirs.get_dzi("jpeg")
    for level in (0, 5, ours.level_count - 3, ours.level_count - 1):
        for address in np.ndindex(ours.level_tiles[level]):
            tile, raw = (np.asarray(zoom.get_tile(level, address)) for zoom in (ours, theirs))
            assert tile.shape == raw.shape
            if level == ours.level_count - 1:
                expected = normalizer.transform(raw, source=pair[0].source, channel_axis=-1)
                expected[(raw == 255).all(axis=-1)] = 255
                assert np.array_equal(tile, expected)


def test_thumbnail(pair, normalizer):
    ours, raw = (slide.get_thumbnail((200, 300)) for slide in pair)
    assert ours.mode == raw.mode
    assert np.abs(np.subtract(ours.size, raw.size)).max() <= 1
    expected = normalizer.transform(np.asarray(raw), source=pair[0].source)
    expected[(np.asarray(raw) == 255).all(axis=-1)] = 255
    assert np.mean(ours, axis=(0, 1)) == pytest.approx(expected.mean((0, 1)), abs=2)


def test_it_pickles_after_use(pair):
    ours = pair[0]
    assert ours.properties["openslide.level-count"]
    copy = pickle.loads(pickle.dumps(ours))
    assert copy.read_region((700, 500), 0, (99, 700)) == ours.read_region((700, 500), 0, (99, 700))


def test_twelve_bits_without_openslide(tmp_path, monkeypatch, image, normalizer):
    monkeypatch.setitem(sys.modules, "openslide", None)
    path = write_slide(tmp_path / "in.tif", image.astype(np.uint16) * 16, **scale(0.25))
    slide = slides.NormalizedSlide(path, normalizer)
    assert float(slide.properties["openslide.mpp-x"]) == pytest.approx(0.25)
    assert not slide.associated_images
    region = slide.read_region((0, 0), 0, (1100, 601))
    assert isinstance(region, Image.Image)
    pixels = np.asarray(region).astype(int)
    assert np.abs(pixels[:, :1043, :3] - normalizer.transform(image)).mean() < 1.5
    assert pixels[0, 1042:1044, 3].tolist() == [255, 0]
    with pytest.raises(sr.OptionError, match="level"):
        slide.read_region((0, 0), 2, (1, 1))
