import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import stainrs as sr
from stainrs import slides
from stainrs.cli import main
from stainrs.files import read_image
from support.commands import NORMALIZE, files, put, rewritten, run, small_tile, workspace  # noqa: F401
from support.slide_files import section, write_slide, write_svs


@pytest.mark.parametrize(
    "command", ["estimate", "separate", "measure", "normalize", "bank", "augment", "report"]
)
def test_help_has_examples_that_parse(command):
    examples = run(f"{command} --help").split("Examples:")[1].split("Options:")[0]
    known = {name for option in main.get_command(None, command).params for name in option.opts}
    assert f"stainrs {command} " in examples
    assert {word for word in examples.split() if word.startswith("--")} <= known


@pytest.mark.parametrize(
    ("method", "remedy"), [("reinhard", "needs an image"), ("macenko", "estimate --method macenko")]
)
def test_a_profile_of_another_method_is_refused_as_a_target(method, remedy):
    run("estimate target.png --out target.json")
    assert remedy in run(f"normalize in --target target.json --method {method} --out out", 2)


def test_excluded_files_and_folders_are_left_out():
    for name in ["a/1_MASK.png", "b/masks/1.png", "b/no masks/1.png"]:
        put(f"in/{name}", small_tile(0))
    patterns = ["masks/", "*_mask.png", "a/2.png", "b*.png", ""]
    output = run(NORMALIZE + "".join(f" --exclude '{pattern}'" for pattern in patterns))
    assert "Excluding 3 files" in output
    assert set(files()) == {"a/1.png", "b/1.png", "b/2.png", "b/no masks/1.png"}


def test_normalize_keeps_structure_formats_and_depth(tile):
    image = small_tile(0)
    put("in/é x/deep.TIF", image.astype(np.uint16) * 257)
    put("in/é x/alpha.png", np.dstack([image, image[..., 0]]))
    for name in ("photo.JPG", "plain.bmp", "exact.webp"):
        put(f"in/{name}", image)
    write_svs("in/b/scan.svs", section((500, 600)))
    images = set(files("in")) - {"b/scan.svs"}
    for stray in ("notes.txt", "._photo.JPG", "Thumbs.db"):
        Path("in", stray).write_text("no image")
    Path("in/a/loop").symlink_to(Path("in").absolute())
    run(NORMALIZE)
    assert set(files()) == images | {"b/scan.tif"}
    normalizer = sr.Normalizer().fit(tile)
    for name in images:
        result, expected = read_image(f"out/{name}"), normalizer.transform(read_image(f"in/{name}"))
        assert result.dtype == expected.dtype
        assert np.abs(result.astype(int) - expected).mean() <= (3 if "JPG" in name else 0)
        with Image.open(f"in/{name}") as before, Image.open(f"out/{name}") as after:
            assert before.format == after.format
    slides.normalize("in/b/scan.svs", "expected.tif", normalizer)
    assert Path("out/b/scan.tif").read_bytes() == Path("expected.tif").read_bytes()


@pytest.mark.parametrize("method", [None, "macenko", "bayes", "reinhard", "histogram"])
def test_per_folder_pools_each_folder(tile, method):
    run(f"{NORMALIZE} --per-folder" + (f" --method {method}" if method else ""))
    others = {"reinhard": sr.ReinhardNormalizer, "histogram": sr.HistogramNormalizer}
    normalizer = (others[method]() if method in others else sr.Normalizer(method or "default")).fit(
        tile
    )
    source = normalizer.estimate([small_tile(2), small_tile(3)])
    expected = normalizer.transform(small_tile(3), source=source)
    assert np.array_equal(read_image("out/b/2.png"), expected)


def test_targets_of_each_kind(tile):
    normalizer = sr.ReinhardNormalizer().fit(tile)
    normalizer.save("reinhard.json")
    run("normalize in --target reinhard.json --out out")
    assert np.array_equal(read_image("out/a/1.png"), normalizer.transform(small_tile(0)))
    run("estimate target.png --out profile.json")
    run("normalize in --target profile.json --out out")
    expected = sr.Normalizer().fit(tile).transform(small_tile(0))
    assert np.abs(read_image("out/a/1.png").astype(int) - expected).max() <= 1
    put("blank.png", np.full((64, 64, 3), 245, np.uint8))
    assert "blank.png" in run("normalize in --target blank.png --out other", status=2)
    assert not Path("other").exists()


@pytest.mark.parametrize("options", ["", "--per-folder"])
def test_unreadable_files_are_named_and_the_rest_go_on(options):
    Path("in/a/0.png").write_bytes(b"not a picture")
    Path("in/a/cut\x1b[2J.svs").write_bytes(b"II*\0\xff\xff\0\0")
    Path("in/b/gone.jpg").symlink_to("nowhere")
    output = run(f"{NORMALIZE} {options}", status=1)
    assert [output.count(name) for name in ("0.png", "cut\\x1b[2J.svs", "gone.jpg")] == [1, 1, 1]
    assert set(files()) == {"a/1.png", "a/2.png", "b/1.png", "b/2.png"}


def test_inputs_are_never_overwritten():
    before = files(".")
    Path("link").symlink_to("in")
    for line in (
        "normalize in --target target.png --out in",
        "normalize in --target target.png --out link --overwrite",
        "normalize in/a/1.png --target target.png --out in/a --overwrite",
        "normalize in/a --target in/b/1.png --out in/b --overwrite",
    ):
        assert "input" in run(line, status=2)
    run("bank in --out in/a/1.png", status=2)
    assert files(".") == before


def test_other_peoples_files_are_replaced_only_on_request():
    put("out/a/1.png", small_tile(9))
    assert "--overwrite" in run(NORMALIZE, status=2)
    assert np.array_equal(read_image("out/a/1.png"), small_tile(9))
    run(f"{NORMALIZE} --overwrite")
    assert not np.array_equal(read_image("out/a/1.png"), small_tile(9))


def test_two_inputs_never_share_an_output():
    run("normalize in/a/1.png in/b/1.png --target target.png --out loose")
    assert set(files("loose")) == {"a/1.png", "b/1.png"}
    run("normalize in/a --target target.png --out shared")
    assert "--overwrite" in run("normalize in/b --target target.png --out shared", status=2)
    write_svs("in/a/scan.svs", section((300, 300)))
    put("in/a/scan.tif", small_tile(0))
    run("normalize in/a in/b in/a/1.png --target target.png --out out")
    assert set(files()) == set(files("in")) - {"a/scan.svs"} | {"a/scan.svs.tif"}


def test_loose_files_are_pooled_by_their_own_folders():
    run("bank in/a/1.png in/b/2.png --per-folder --out bank.json")
    bank = sr.StainBank.load("bank.json")
    assert dict(bank) == {"a": sr.estimate(small_tile(0)), "b": sr.estimate(small_tile(3))}


def test_output_inside_the_input_is_not_an_input():
    for _ in range(2):
        run("normalize in --target target.png --out in/done")
    assert len(files("in/done")) == 4


def test_only_what_is_missing_or_outdated_is_redone():
    run(NORMALIZE)
    before = files()
    assert "4 already done" in run(NORMALIZE)
    assert files() == before
    Path("out/a/1.png").write_bytes(b"")
    put("in/b/1.png", small_tile(9))
    before = files()
    run(NORMALIZE)
    assert rewritten(before) == {"a/1.png", "b/1.png"}


def test_an_edited_result_is_replaced_only_on_request():
    run(NORMALIZE)
    put("out/a/1.png", small_tile(9))
    assert "edited" in run(NORMALIZE, status=2)
    assert np.array_equal(read_image("out/a/1.png"), small_tile(9))
    run(f"{NORMALIZE} --overwrite")
    assert not np.array_equal(read_image("out/a/1.png"), small_tile(9))


def test_a_result_outlives_damage_to_its_input():
    run(NORMALIZE)
    before = files()
    Path("in/a/1.png").write_bytes(b"")
    run(NORMALIZE, status=1)
    assert files() == before


def test_labels_and_earlier_results_are_not_inputs():
    write_slide("in/case.tif", section((300, 400)))
    for name in ("case_label.jpg", "case-Macro.png", "other_label.png"):
        put(f"in/{name}", small_tile(0))
    run("normalize in/a --target target.png --out in/earlier")
    run(NORMALIZE)
    assert set(files()) == {
        "a/1.png",
        "a/2.png",
        "b/1.png",
        "b/2.png",
        "case.tif",
        "other_label.png",
    }


@pytest.mark.parametrize(
    "line", ["estimate in --out x.json", "bank in --out x.json", "report in --out x.html"]
)
def test_a_file_of_another_kind_is_replaced_only_on_request(line):
    path = Path(line.split()[-1])
    path.write_text('{"type": "FeatureCollection"}')
    assert "--overwrite" in run(line, status=2)
    assert "FeatureCollection" in path.read_text()
    run(f"{line} --overwrite")
    run(line)


def test_a_preset_measures_alike_on_any_glass():
    for name, white in [("bright", 0.98), ("dim", 0.88)]:
        stains = sr.preset("hdab").with_white(white)
        put(f"ihc/{name}.png", sr.datasets.synthetic_tissue(profile=stains, seed=3).image)
    run("separate ihc --profile hdab --out out")
    bright, dim = (tifffile.imread(f"out/{name}.ome.tif") for name in ("bright", "dim"))
    assert np.abs(bright - dim).mean() < 0.01


def test_a_changed_tile_redoes_its_pooled_folder():
    run(f"{NORMALIZE} --per-folder")
    before = files()
    put("in/b/3.png", small_tile(9))
    run(f"{NORMALIZE} --per-folder")
    assert rewritten(before) == {"b/1.png", "b/2.png", "b/3.png"}


@pytest.mark.parametrize("change", ["--method macenko", "--per-folder", "target"])
def test_results_of_other_settings_are_not_kept(change):
    run(NORMALIZE)
    before = files()
    if change == "target":
        put("target.png", small_tile(9))
    Path("in/a/1.png").write_bytes(b"now damaged")
    run(NORMALIZE if change == "target" else f"{NORMALIZE} {change}", status=1)
    assert rewritten(before) == set(files()) == {"a/2.png", "b/1.png", "b/2.png"}


def test_full_disk_stops_the_run_and_it_resumes(monkeypatch, threads):
    threads(1)
    write_bytes, written = Path.write_bytes, []

    def fill_up(path, data):
        written.append(path)
        if len(written) > 2:
            write_bytes(path, data[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert "no space" in run(NORMALIZE, status=2)
    before = files()
    assert len(before) == 2
    assert not list(Path("out").rglob("*.partial"))
    run(NORMALIZE)
    assert rewritten(before) == {"b/1.png", "b/2.png"}


def test_killed_run_resumes():
    for number in range(600):
        os.link("in/a/1.png", f"in/a/copy{number}.png")
    command = [sys.executable, "-m", "stainrs", *NORMALIZE.split(), "--threads", "1"]
    with subprocess.Popen(command) as process:
        while not Path("out/a/2.png").exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    finished = files()
    assert 0 < len(finished) < 604
    run(NORMALIZE)
    assert rewritten(finished) == set(files("in")) - set(finished)
    assert len({path.read_bytes() for path in Path("out/a").glob("copy*")}) == 1
    assert not list(Path("out").rglob("*.partial"))


def test_estimate_pools_its_inputs():
    output = run("estimate in --method macenko --out profiles/all.json")
    expected = sr.estimate(map(small_tile, range(4)), "macenko")
    assert sr.StainProfile.load("profiles/all.json") == expected
    assert f"{expected.vectors[1, 1]:.3f}" in output
    assert "dab" in run("estimate in --reference hed")


def test_separate_writes_maps_profiles_and_pictures():
    put("in/a/1.jpg", small_tile(0))
    write_slide("in/scan.tif", section((300, 400)))
    run("separate in --pictures --out out")
    expected = sr.separate(small_tile(0))
    maps = tifffile.imread("out/a/1.png.ome.tif")
    assert np.array_equal(np.moveaxis(maps, 0, -1), expected.concentrations)
    assert sr.StainProfile.load("out/a/1.png.json") == expected.profile
    assert np.array_equal(read_image("out/a/1.png.stains.png")[:, 96:], expected.render("eosin"))
    sr.preset("hed").save("hed.json")
    run("separate in --profile hed.json --nonnegative --out out")
    expected = sr.separate(section((300, 400)), sr.preset("hed"), nonnegative=True)
    assert np.array_equal(
        np.moveaxis(tifffile.imread("out/scan.ome.tif"), 0, -1), expected.concentrations
    )


def test_known_stains_can_give_the_default_maps():
    image = section((300, 400))
    put("one/field.png", image)
    write_slide("scan.tif", image)
    run("separate one --out alone")
    run("separate one --per-folder --smooth --out pooled")
    run("separate one/field.png scan.tif --profile alone/field.json --smooth --out fixed")
    run("separate one --no-smooth --out plain")
    expected = tifffile.imread("alone/field.ome.tif")
    for name in ("pooled/field", "fixed/field", "fixed/scan"):
        assert np.abs(tifffile.imread(f"{name}.ome.tif") - expected).max() < 1e-4
    assert np.abs(tifffile.imread("plain/field.ome.tif") - expected).max() > 0.01


@pytest.mark.parametrize("line", ["separate in --profile hdab --out out", "measure in --out t.csv"])
def test_a_dark_tile_has_the_depth_of_its_folder(line):
    put("in/deep/1.png", small_tile(0).astype(np.uint16) * 257)
    put("in/deep/2.png", small_tile(0).astype(np.uint16) * 25)
    run(f"{line} --per-folder")


def test_bank_then_augment():
    write_slide("in/b/scan.tif", section((300, 400)))
    run("bank in --per-folder --out bank.json")
    bank = sr.StainBank.load("bank.json")
    assert dict(bank.domains) == {"a": "a", "b": "b", "b/scan.tif": "b"}
    assert bank["a"] == sr.estimate([small_tile(0), small_tile(1)])
    run("augment in --bank bank.json --copies 2 --seed 5 --out out")
    mixup = sr.StainMixup(bank, seed=5)
    for copy in (1, 2):
        expected = mixup(small_tile(1), draw=("a/2.png", copy))
        assert np.array_equal(read_image(f"out/a/2_{copy}.png"), expected)
    whole = mixup(section((300, 400)), source="b/scan.tif", draw=("b/scan.tif", 2))
    assert np.array_equal(tifffile.imread("out/b/scan_2.tif"), whole)


@pytest.mark.parametrize("method", ["jitter", "hed", "hsv"])
def test_jitters_follow_the_seed(method):
    results = []
    for seed, out in [(0, "first"), (0, "second"), (1, "second")]:
        run(f"augment in --method {method} --seed {seed} --out {out}")
        results.append(Path(out, "a/1_1.png").read_bytes())
    assert results[0] == results[1] != results[2]
