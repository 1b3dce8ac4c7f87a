import csv
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import stainrs as sr
from stainrs import batch
from stainrs.batch.measuring.coverage import cover
from stainrs.files import read_image
from support.commands import files, put, run
from support.ihc_scenes import THRESHOLDS, at_bits, ihc_scene, true_share
from support.slide_files import write_scn, write_slide

MEASURE = "measure in --out table.csv"
IMAGE, KINDS = ihc_scene((600, 700), white=(0.85, 0.8, 0.75))
RING = shapely.box(10, 20, 650, 590) - shapely.box(200, 300, 400, 380)


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("in/a/field.png", at_bits(IMAGE))
    write_slide("in/scan.tif", at_bits(IMAGE), resolution=(2e4, 4e4), resolutionunit="CENTIMETER")


def table():
    with Path("table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def feature(area, **properties):
    return {"type": "Feature", "geometry": area.__geo_interface__, "properties": properties}


def export(name, *features):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def inside(area, shape=KINDS.shape):
    rows, columns = np.indices(shape) + 0.5 + 2**-12
    return shapely.contains_xy(area, columns, rows)


def test_images_and_slides_give_the_numbers_of_arrays(threads):
    write_slide("in/deep.tif", at_bits(IMAGE, 12))
    run(f"{MEASURE} --threshold 0.2 --threshold 0.4 --threshold 0.6")
    expected = sr.measure(at_bits(IMAGE), "dab", THRESHOLDS)
    assert [row["file"] for row in table()] == ["a/field.png", "deep.tif", "scan.tif"]
    for row in table():
        assert float(row["positive_share"]) == pytest.approx(true_share(KINDS), abs=0.005)
        assert float(row["h_score"]) == pytest.approx(expected.h_score, abs=0.1)
        assert (row["flags"], row["stain"], row["threshold"]) == ("", "dab", "0.2 0.4 0.6")
    rows = batch.measure("in", "dab", THRESHOLDS).value
    for name, value in asdict(expected).items():
        assert getattr(rows[0], name) == pytest.approx(value)
    assert rows[2].tissue_mm2 == pytest.approx(expected.tissue_pixels * 0.5 * 0.25 / 1e6)
    threads(1)
    assert batch.measure("in", "dab", THRESHOLDS).value == rows


def test_black_is_judged_alike_in_arrays_images_slides_and_overlays():
    rows, columns = np.indices(KINDS.shape)
    spots = np.exp(-((rows % 64 - 30) ** 2 + (columns % 64 - 30) ** 2) / 18)[..., None]
    colours = np.where(rows[..., None] < 320, 1.3, 12 * sr.preset("hdab").vectors[1])
    image = at_bits(IMAGE * 10 ** (-spots * colours))
    put("in/a/field.png", image)
    write_slide("in/scan.tif", image)
    export("r.geojson", feature(RING))
    expected = sr.measure(image, mask=inside(RING))
    for row in batch.measure("in", regions="r.geojson", overlays="overlays").value:
        assert row.tissue_pixels == pytest.approx(expected.tissue_pixels, rel=1e-3)
        assert row.positive_share == pytest.approx(expected.positive_share, rel=1e-3)
    classes = np.hsplit(read_image("overlays/scan.overlay.png").astype(int), 2)[1]
    assert (classes[..., 0] != classes[..., 2]).sum() == pytest.approx(row.tissue_pixels, rel=1e-4)


def test_tiles_without_glass_take_their_folders():
    image = at_bits(IMAGE)
    put("in/a/solid.png", image[KINDS > 1][:10_000].reshape(100, 100, 3))
    assert "no glass found" in batch.measure("in/a").value[1].flags
    pooled = batch.measure("in/a", per_folder=True).value[1]
    assert pooled.flags == ()
    assert pooled.positive_share == pytest.approx(true_share(KINDS[KINDS > 1][:10_000]), abs=0.005)


@given(st.lists(st.tuples(*[st.integers(-20, 140).map(lambda x: x / 2)] * 2), min_size=3))
def test_a_pixel_is_in_a_region_if_its_centre_is(corners):
    outline = shapely.Polygon(np.add(corners, [0, 2**-15]))  # no centre lies on a slanted edge
    area = shapely.make_valid(outline, method="structure", keep_collapsed=False)
    found = np.zeros((50, 60), int)
    for row, columns in enumerate(cover([area], found.shape, 16)):
        for column, [(_, runs)] in columns.items():
            tile = found[16 * row :, 16 * column :][:16, :16]
            own = runs.in_tile(16 * column, *tile.shape)
            rectangle, mask = (..., True) if own is None else own.mask()
            tile[rectangle] += mask
    assert np.array_equal(found, inside(area, found.shape))


def test_regions_with_holes_and_parts():
    islands = shapely.Point(100, 100).buffer(70) | shapely.Point(520, 300).buffer(140.5)
    bow = shapely.Polygon([(0, 0), (300, 200), (300, 0), (0, 200)])
    past_the_edge = shapely.box(600, 0, 900, 100)
    export(
        "regions.geojson",
        feature(RING, name="=1+1\xa0\n", classification={"name": "Tumor"}) | {"id": "7f"},
        feature(islands, classification={"names": ["Stroma", "Positive"]}),
        feature(bow),
        feature(past_the_edge),
        feature(shapely.LineString([(0, 0), (9, 9)])),
    )
    run(f"{MEASURE} --regions regions.geojson")
    rows = table()
    assert [(row["region"], row["classification"], row["region_id"]) for row in rows[:2]] == [
        ("'=1+1\xa0\\n", "Tumor", "7f"),
        ("2", "Stroma: Positive", ""),
    ]
    assert [row["flags"] for row in rows] == ["", "", "", "partly off the slide", "no area"] * 2
    for number, area in enumerate([RING, islands, shapely.make_valid(bow), past_the_edge]):
        expected = sr.measure(at_bits(IMAGE), mask=inside(area))
        for row in rows[number::5]:
            assert int(row["tissue_pixels"]) == expected.tissue_pixels
            assert float(row["positive_share"]) == pytest.approx(expected.positive_share, rel=1e-5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content", [[feature(RING)], feature(RING), RING.__geo_interface__, [RING.__geo_interface__]]
)
def test_each_form_of_export(content, encoding):
    Path("r.json").write_text(json.dumps(content), encoding=encoding)
    [row] = batch.measure("in/a", regions="r.json").value
    assert row.tissue_pixels == sr.measure(at_bits(IMAGE), mask=inside(RING)).tissue_pixels


@pytest.mark.parametrize(
    ("content", "cause", "kept"),
    [
        ('{"features": [', "not valid JSON", 0),
        ('{"format": "stainrs.profile"}', "not GeoJSON", 0),
        ("[]", "no regions", 0),
        ([feature(shapely.box(800, 0, 900, 9), name="far")], "region far is off the slide", 0),
        ([feature(RING), feature(shapely.box(-9, -9, 0, 0))], "region 2 is off the slide", 1),
        ([{"geometry": None}, 5, feature(RING)], "region 1 has no valid geometry; region 2", 1),
        ([{"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 1e999]]]}], "geometry", 0),
        ([{"type": "Polygon", "coordinates": [[[0, 0], [9, "x"]]]}], "geometry", 0),
    ],
)
def test_bad_regions_are_named_and_the_other_rows_kept(content, cause, kept):
    export("r/field.png.GeoJSON", feature(RING))
    Path("r/scan.geojson").write_text(content if isinstance(content, str) else json.dumps(content))
    for _ in range(2):
        output = run(f"{MEASURE} --regions r", status=1)
        assert cause in output
        assert "scan.geojson" in output
        assert [row["file"] for row in table()] == ["a/field.png", *["scan.tif"] * kept]


def test_regions_start_at_the_corner_of_the_scanned_part():
    pytest.importorskip("openslide")
    write_scn("scan.scn", at_bits(IMAGE[:520]))
    with sr.slides.open_slide("scan.scn") as slide:
        assert slide.bounds.top > 0
        scanned = slide.read(*slide.bounds)
    export("r.geojson", feature(RING))
    [row] = batch.measure("scan.scn", regions="r.geojson", overlays="out").value
    expected = sr.measure(scanned, mask=inside(RING, scanned.shape[:2]))
    assert row.tissue_pixels == pytest.approx(expected.tissue_pixels, rel=0.002)
    assert row.positive_share == pytest.approx(expected.positive_share, abs=0.002)
    assert read_image("out/scan.overlay.png").shape == (520, 1400, 3)


def test_an_input_never_takes_anothers_regions():
    put("in/b/field.png", at_bits(IMAGE))
    export("r/field.geojson", feature(RING))
    result = batch.measure("in", regions="r")
    assert (result.value, len(result.failures)) == ([], 3)
    export("r/b/field.geojson", feature(RING, name="own"))
    result = batch.measure("in", regions="r")
    assert [row.region for row in result.value] == ["1", "own"]
    assert "has no scan.geojson" in str(*result.failures.values())


def test_only_what_changed_is_measured_again():
    line = f"{MEASURE} --regions r --overlays in/overlays"
    export("r/field.geojson", feature(RING))
    export("r/scan.geojson", feature(RING))
    run(line)
    first, drawn = table(), files("in/overlays")
    assert "2 already done" in run(line)
    assert (table(), files("in/overlays")) == (first, drawn)
    Path("in/overlays/scan.overlay.png").unlink()
    assert "1 already done" in run(line)
    assert set(files("in/overlays")) == {"a/field.overlay.png", "scan.overlay.png"}
    export("r/scan.geojson", feature(RING), feature(RING))
    assert "1 already done" in run(line)
    assert len(table()) == 3
    assert "already done" not in run(f"{line} --threshold 0.4")
    assert table()[0]["positive_share"] != first[0]["positive_share"]


def test_an_interrupted_run_resumes():
    def interrupt(stage, done, total):
        if done > 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch.measure("in", out="table.csv", progress=interrupt)
    assert not Path("table.csv").exists()
    assert "1 already done" in run(MEASURE)
    assert len(table()) == 2


def test_a_cluster_gives_the_same_rows():
    distributed = pytest.importorskip("distributed")
    export("r.geojson", feature(RING))
    Path("in/broken.png").write_text("no image")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        address = cluster.scheduler_address
        spread = batch.measure("in", regions="r.geojson", overlays="out", scheduler=address)
    assert spread.value == batch.measure("in", regions="r.geojson").value
    assert list(map(type, spread.failures.values())) == [sr.FileFormatError]
    assert len(files()) == 2


def test_an_edited_table_is_replaced_only_on_request():
    run(MEASURE)
    edited = Path("table.csv").read_bytes() + b"my note\r\n"
    Path("table.csv").write_bytes(edited)
    assert "--overwrite" in run(f"{MEASURE} --overlays overlays", status=2)
    assert Path("table.csv").read_bytes() == edited
    assert not Path("overlays").exists()
    run(f"{MEASURE} --overwrite")


def test_the_overlay_shows_what_was_counted():
    export("r.geojson", feature(RING))
    [row] = batch.measure("in/scan.tif", regions="r.geojson", overlays="overlays").value
    view, classes = np.hsplit(read_image("overlays/scan.overlay.png").astype(int), 2)
    assert view[KINDS == 0].mean() > 250
    red_over_blue = classes[..., 0] - classes[..., 2]
    assert (red_over_blue != 0).sum() == pytest.approx(row.tissue_pixels, rel=1e-4)
    assert (red_over_blue > 0).sum() / row.tissue_pixels == pytest.approx(row.positive_share, 1e-4)
