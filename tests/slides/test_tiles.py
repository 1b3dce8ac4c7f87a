import pickle
from collections.abc import Sequence

import numpy as np
import pytest

import stainrs as sr
from processes import START_METHODS
from stainrs import slides
from support.slide_files import drop_tile, scale, section, write_scn, write_slide


@pytest.fixture(scope="module")
def biopsy():
    """Tissue in rows 256 to 768 and columns 384 to 1280."""
    image = np.full((1024, 1536, 3), 237, np.uint8)
    image[256:768, 384:1280] = section((512, 1200))[:, -896:]
    return image


@pytest.fixture(scope="module")
def path(tmp_path_factory, biopsy):
    return write_slide(tmp_path_factory.mktemp("tiles") / "in.tif", biopsy, **scale(0.25))


def corners(tiles):
    return set(map(tuple, tiles.coordinates.tolist()))


def test_tiles_are_the_tissue_normalized_as_one_image(path, biopsy, normalizer):
    tiles = slides.Tiles(path, size=128, mpp=0.25, normalizer=normalizer)
    assert corners(tiles) == {(x, y) for x in range(384, 1280, 128) for y in range(256, 768, 128)}
    assert tiles.source == slides.estimate(path, normalizer)
    expected = normalizer.transform(biopsy, source=tiles.source)
    for image, x, y in tiles:
        assert np.array_equal(image, expected[y : y + 128, x : x + 128])


@pytest.mark.parametrize(
    ("mpp", "level", "extent"),
    [(None, 0, 64), (0.125, 0, 32), (0.5, 0, 128), (0.6, 0, 154), (0.98, 1, 251), (2, 1, 512)],
)
def test_the_best_level_is_brought_to_the_pixel_size(tmp_path, mpp, level, extent):
    rows, columns = np.mgrid[:1024, :1024]
    ramps = np.dstack([rows // 4, columns // 4, rows * 0]).astype(np.uint8)
    path = write_slide(tmp_path / "in.tif", ramps, **scale(0.25))
    tiles = slides.Tiles(path, 64, mpp, coordinates=[(400, 200)])
    assert (tiles.level, tiles.extent) == (level, (extent, extent))
    image, centres = tiles[0].image, (np.arange(64) + 0.5) * extent / 64
    assert image.flags.writeable
    assert np.abs(image[:, 0, 0] + 0.5 - (200 + centres) / 4).max() < 1
    assert np.abs(image[0, :, 1] + 0.5 - (400 + centres) / 4).max() < 1


def test_oblong_pixels_give_square_tiles(tmp_path, biopsy):
    options = {"resolution": (4e4, 2e4), "resolutionunit": "centimeter"}
    tiles = slides.Tiles(write_slide(tmp_path / "in.tif", biopsy, **options), 64, 0.5)
    assert tiles.extent == (128, 64)
    assert len(tiles) == 7 * 8
    assert tiles[0].image.shape == (64, 64, 3)


def test_min_tissue(path):
    counts = [len(slides.Tiles(path, 256, None, min_tissue=least)) for least in (0, 0.2, 0.6)]
    assert counts == [24, 8, 6]


def test_it_is_a_plain_sequence(path):
    tiles = slides.Tiles(path, 64)
    assert isinstance(tiles, Sequence)
    assert len(list(tiles)) == len(tiles) == 28
    assert tiles[-1][1:] == tiles[np.int64(27)][1:] == tiles[20:][7][1:]
    with pytest.raises(IndexError):
        tiles[28]
    assert "28 of 64x64" in repr(tiles)


def test_own_coordinates_are_kept_and_padded_with_white(path, biopsy):
    given = [(1500, 1000), (3, 5), (-10, -20), (3, 5)]
    tiles = slides.Tiles(path, 64, None, coordinates=given)
    padded = np.pad(biopsy, [(64, 64), (64, 64), (0, 0)], constant_values=255)
    assert [tile[1:] for tile in tiles] == given
    for image, x, y in tiles:
        assert np.array_equal(image, padded[y + 64 : y + 128, x + 64 : x + 128])
    assert not slides.Tiles(path, coordinates=[])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coordinates": [(100, 1100)]}, "y=1100 is outside"),
        ({"coordinates": [(np.nan, 0)]}, "outside"),
        ({"coordinates": [1, 2]}, "shape"),
        ({"coordinates": "tiles.csv"}, "pairs of numbers"),
        ({"size": 0}, "size"),
        ({"mpp": 0}, "mpp"),
        ({"mpp": 5000}, "limit"),
        ({"normalizer": "macenko"}, "Normalizer"),
        ({"normalizer": sr.Normalizer()}, "no target"),
        ({"source": sr.preset("he")}, "only with a normalizer"),
    ],
)
def test_bad_options_are_named(path, options, message):
    with pytest.raises(sr.StainError, match=message):
        slides.Tiles(path, **options)


def test_a_slide_without_a_pixel_size(tmp_path, path, biopsy):
    bare = write_slide(tmp_path / "bare.tif", biopsy)
    with pytest.raises(sr.OptionError, match=r"bare\.tif.*slide_mpp="):
        slides.Tiles(bare)
    assert corners(slides.Tiles(bare, 64, slide_mpp=0.25)) == corners(slides.Tiles(path, 64))


def test_a_blank_slide_has_no_tiles(tmp_path, normalizer):
    path = write_slide(tmp_path / "in.tif", np.full((600, 600, 3), 240, np.uint8))
    assert len(slides.Tiles(path, 64, None, normalizer)) == 0


@pytest.mark.parametrize("mpp", [0.25, 0.4])
def test_twelve_bits_with_a_gap(tmp_path, path, biopsy, normalizer, mpp):
    deep = write_slide(tmp_path / "in.tif", biopsy.astype(np.uint16) * 16, **scale(0.25))
    tiles, shallow = (
        slides.Tiles(each, 80, mpp, normalizer) for each in (drop_tile(deep, 0), path)
    )
    assert corners(tiles) == corners(shallow)
    assert np.abs(tiles[5].image / 16 - shallow[5].image).mean() < 1.5
    assert (slides.Tiles(deep, 80, mpp, normalizer, coordinates=[(0, 0)])[0].image == 4095).all()


def test_tiles_start_at_the_scanned_region(tmp_path, biopsy):
    pytest.importorskip("openslide")
    tiles = slides.Tiles(write_scn(tmp_path / "in.scn", biopsy, left=150), 128)
    assert len(tiles) == 28
    for image, x, y in tiles:
        assert np.array_equal(image, biopsy[y - 1100 :, x - 150 :][:128, :128])


def test_a_pickle_holds_the_estimate_and_no_pixels(path, normalizer):
    tiles = slides.Tiles(path, 64, normalizer=normalizer)
    data = pickle.dumps(tiles)
    assert len(data) < 10_000
    assert np.array_equal(pickle.loads(data)[3].image, tiles[3].image)


def test_fitting_the_normalizer_again_changes_no_tile(path, tile):
    normalizer = sr.Normalizer().fit(tile)
    tiles = slides.Tiles(path, 64, normalizer=normalizer)
    before = tiles[3].image
    normalizer.fit(section((200, 280)))
    assert np.array_equal(tiles[3].image, before)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", START_METHODS)
def test_in_a_data_loader(path, normalizer, method):
    torch = pytest.importorskip("torch")
    tiles = slides.Tiles(path, 64, normalizer=normalizer)
    expected = np.stack([tile.image for tile in tiles])
    batches = list(
        torch.utils.data.DataLoader(tiles, 8, num_workers=2, multiprocessing_context=method)
    )
    assert np.array_equal(np.concatenate([batch.image for batch in batches]), expected)
    assert np.array_equal(np.concatenate([batch.x for batch in batches]), tiles.coordinates[:, 0])
