import base64
import csv
import io
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stainrs as sr
from stainrs import batch, cohort
from support.commands import files, put, run, small_tile, workspace  # noqa: F401
from support.slide_files import PALE, write_slide

GLASS = np.full((96, 96, 3), 245, np.uint8)


def tissue(vectors=PALE.vectors, seed=20):
    profile = sr.StainProfile(vectors, white=PALE.white)
    return sr.datasets.synthetic_tissue((256, 256), profile=profile, seed=seed).image


def with_pen(image, colour):
    marked = image.copy()
    marked[:, : image.shape[1] // 8] = marked[:, : image.shape[1] // 8] * np.divide(colour, 255)
    return marked


def scaled(image, gain):
    return sr.od_to_rgb(sr.rgb_to_od(image, white=PALE.white) * gain, white=PALE.white)


def fill_cohort():
    """Replace the small tiles by ten that are large enough to hold every shade."""
    shutil.rmtree("in")
    for seed in range(10):
        put(f"in/a/{seed}.png", tissue(seed=seed))


def flagged(inputs="in", **options):
    findings = cohort.report(inputs, **options).value
    return {each.name: [flag.kind for flag in each.flags] for each in findings if each.flags}


def read_table(path="report.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


ODD_ONES = {
    "teal nuclei": ("other staining", lambda: tissue([[0.8, 0.5, 0.3], PALE.vectors[1]])),
    "dab": ("other staining", lambda: tissue(sr.preset("hdab").vectors)),
    "green pen": ("foreign colour", lambda: with_pen(tissue(), (40, 160, 120))),
    "blue pen": ("foreign colour", lambda: with_pen(tissue(), (30, 110, 200))),
    "faded": ("faded", lambda: scaled(tissue(), 0.5)),
    "dark": ("dark", lambda: scaled(tissue(), 2.2)),
    "glass": ("blank", lambda: GLASS),
}


@pytest.mark.parametrize(("kind", "make"), ODD_ONES.values(), ids=ODD_ONES)
def test_the_odd_one_is_flagged_and_no_other(kind, make):
    fill_cohort()
    put("in/odd.png", make())
    flags = flagged()
    assert list(flags) == ["odd.png"]
    assert kind in flags["odd.png"]


def test_depth_tint_and_padding_are_not_staining():
    fill_cohort()
    image = tissue()
    put("in/deep.png", image.astype(np.uint16) * 16)
    put(
        "in/tinted.png",
        (np.hstack([image, np.full_like(image, 240)]) * (0.9, 0.95, 0.85)).astype("u1"),
    )
    put("in/black.png", np.pad(image, ((33, 0), (41, 0), (0, 0))))
    hidden = np.dstack([with_pen(image, (40, 160, 120)), np.full(image.shape[:2], 255, np.uint8)])
    hidden[:, :32, 3] = 0
    put("in/transparent.png", hidden)
    assert flagged() == {}


def test_a_second_site_is_ordinary_once_it_is_a_fifth_of_the_cohort():
    fill_cohort()
    scanner = (1.5, 0.9, 1)
    put("in/c/0.png", scaled(tissue(), scanner))
    assert flagged() == {"c/0.png": ["other staining"]}
    for seed in range(1, 5):
        put(f"in/c/{seed}.png", scaled(tissue(seed=seed), scanner))
    assert flagged() == {}


def test_pen_beside_a_slides_tissue_is_seen():
    image = np.full((1024, 1536, 3), 240, np.uint8)
    image[:768, :768] = np.tile(tissue(), (3, 3, 1))
    Path("slides").mkdir()
    write_slide("slides/clean.tif", image)
    image[:, 1300:1400] = (40, 160, 120)
    write_slide("slides/marked.tif", image)
    assert flagged("slides") == {"marked.tif": ["foreign colour"]}


def test_real_stainings_stand_out_from_h_and_e(real_data):
    findings = cohort.report([real_data / "nuclei/images", real_data / "special"]).value
    special = [bool(each.flags) for each in findings if each.path.parent.name == "special"]
    ordinary = [bool(each.flags) for each in findings if each.path.parent.name == "images"]
    assert (len(special), len(ordinary)) == (14, 23)
    assert sum(special) >= 13
    assert sum(ordinary) <= 2


def test_python_gets_values_and_progress_and_no_file(capsys):
    Path("in/broken.png").write_text("no image")
    before, calls = files("."), []
    result = cohort.report("in", "macenko", progress=lambda *call: calls.append(call))
    by_name = {finding.name: finding for finding in result.value}
    assert by_name["a/1.png"].profile == sr.estimate(small_tile(0), "macenko")
    assert by_name["broken.png"].status == "unreadable"
    assert list(result.failures) == [by_name["broken.png"].path]
    assert calls[-1] == ("Estimating", 5, 5)
    assert pickle.loads(pickle.dumps(result.value)) == result.value
    assert (files("."), capsys.readouterr().out) == (before, "")
    with pytest.raises(sr.OptionError, match=r"\.html"):
        cohort.report("in", out="report.csv")


def test_the_table_has_every_input_and_keeps_names_as_text():
    fill_cohort()
    put("in/=1+1é.png", ODD_ONES["teal nuclei"][1]())
    put("in/b/glass.png", GLASS)
    Path("in/b/broken.png").write_text("no image")
    run("report in --target target.png --out report.html", status=1)
    rows = read_table()
    assert {name: row["flags"].partition(":")[0] for name, row in rows.items() if row["flags"]} == {
        "'=1+1é.png": "other staining",
        "b/glass.png": "blank",
        "b/broken.png": "unreadable",
    }
    assert [name for name, row in rows.items() if row["outlier"] == "true"] == ["'=1+1é.png"]
    expected = sr.estimate(tissue(seed=1)).vectors[0, 0]
    assert float(rows["a/1.png"]["stain1_red"]) == pytest.approx(expected, abs=1e-4)
    assert float(rows["a/1.png"]["relative_density"]) == pytest.approx(1, abs=0.2)
    for output in ("report.html", "report.csv"):
        assert str(Path.cwd()) not in Path(output).read_text("utf-8")


@pytest.mark.parametrize("content", [GLASS, None], ids=["blank", "unreadable"])
def test_a_cohort_without_tissue_is_reported(content):
    put("few/1.png", GLASS)
    if content is None:
        Path("few/1.png").write_text("no image")
    run("report few --out report.html", status=int(content is None))
    assert read_table()["1.png"]["status"] == ("unreadable" if content is None else "blank")


@pytest.mark.parametrize("name", ["report.csv", "report.html"])
def test_only_an_untouched_report_is_replaced(name):
    Path(name).write_text("patient,grade\n")
    before = files(".")
    assert "--overwrite" in run("report in --out report.html", status=2)
    assert files(".") == before
    run("report in --out report.html --overwrite")
    run("report in/a --out report.html")
    assert list(read_table()) == ["1.png", "2.png"]
    with Path(name).open("a") as file:
        file.write("checked by me\n")
    with pytest.raises(batch.RunError, match=name):
        cohort.report("in", out="report.html")
    assert Path(name).read_text("utf-8").endswith("checked by me\n")


@pytest.mark.parametrize("image", [small_tile(0), GLASS], ids=["tissue", "glass"])
def test_pictures_look_alike_at_any_depth(image):
    for bits in (8, 12, 16):
        put(f"deep/{bits}.png", image if bits == 8 else image.astype(np.uint16) << bits - 8)
    run("report deep --out report.html")
    pictures = re.findall(r'base64,([^"]+)', Path("report.html").read_text("utf-8"))
    means = [np.mean(Image.open(io.BytesIO(base64.b64decode(each)))) for each in pictures]
    assert means == pytest.approx([image.mean()] * 3, abs=1)


def test_a_report_inside_its_cohort_hides_nothing_from_later_runs():
    run("report in --out in/a/report.html")
    assert len(cohort.report("in").value) == 4
