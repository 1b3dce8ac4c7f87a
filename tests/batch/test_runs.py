"""Runs that are refused, run at once, or meet odd files."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

import numpy as np
import pytest

import stainrs as sr
from stainrs import batch
from stainrs.files import read_image
from support.commands import NORMALIZE, files, put, run, small_tile, workspace  # noqa: F401
from support.slide_files import section, write_slide

TILES = {"a/1.png", "a/2.png", "b/1.png", "b/2.png"}
COMMANDS = [
    NORMALIZE,
    f"{NORMALIZE} --per-folder",
    "separate in --method macenko --out out",
    "augment in --out out",
    "bank in --per-folder --out out/bank.json",
    "estimate in --out out/profile.json",
]


def everything():
    return set(Path().rglob("*"))


@pytest.mark.parametrize(
    "line",
    [
        "normalize in/a --target target.png --out in/b",
        "normalize in/a/1.png --target target.png --out in/a --overwrite",
        "normalize nowhere --target target.png --out new/out",
        "bank nowhere --out new/bank.json",
        "bank glass.png --out new/bank.json",
        "bank in --out target.png/bank.json",
        "estimate glass.png --out new/profile.json",
        "report nowhere --out new/report.html",
        "demo nowhere.png --out new",
    ],
)
def test_a_refused_run_leaves_nothing(line):
    put("glass.png", np.full((64, 64, 3), 245, np.uint8))
    before = everything()
    run(line, status=2)
    assert everything() == before


def test_a_run_in_which_all_files_fail_leaves_nothing():
    Path("broken.png").write_text("no image")
    before = everything()
    run("normalize broken.png --target target.png --out new/out", status=1)
    assert everything() == before


def test_only_the_results_in_a_subfolder_are_passed_over():
    Path("in/a/.stainrs").mkdir()
    run("augment target.png --out in/b")
    assert "1 result" in run(NORMALIZE)
    assert set(files()) == TILES


@contextmanager
def running(inputs, normalizer):
    """A run into out/ that waits, with its first file unfinished, until the block ends."""
    started, go_on = Event(), Event()

    def wait(*_):
        started.set()
        assert go_on.wait(60)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(batch.normalize, inputs, "out", normalizer, progress=wait)
        try:
            assert started.wait(60)
            yield
        finally:
            go_on.set()
        assert not future.result().failures


@pytest.mark.parametrize("second", ["in/a", "in/b", "in/b --overwrite"])
def test_a_run_is_refused_while_another_writes_the_same_names(tile, second):
    normalizer = sr.Normalizer().fit(tile)
    with running("in/a", normalizer):
        assert "another run" in run(f"normalize {second} --target target.png --out out", status=2)
    assert np.array_equal(read_image("out/1.png"), normalizer.transform(small_tile(0)))
    assert [path.suffix for path in Path("out/.stainrs").iterdir()] == [".jsonl"]


def test_a_second_process_spares_an_unfinished_slide(tile):
    write_slide("scan.tif", section((300, 400)))
    line = "normalize scan.tif --target target.png --out out"
    with running("scan.tif", sr.Normalizer().fit(tile)):
        command = [sys.executable, "-m", "stainrs", *line.split()]
        assert subprocess.run(command, capture_output=True).returncode == 2
    assert "1 already done" in run(line)


def test_runs_on_other_names_share_a_folder(tile):
    with running("in/a", sr.Normalizer().fit(tile)):
        run("normalize target.png --target target.png --out out")
    assert set(files()) == {"1.png", "2.png", "target.png"}


def test_a_run_that_leaves_nothing_does_not_pull_the_folder_from_another():
    Path("broken.png").write_text("no image")

    def attempt(number):
        name = "target.png" if number % 4 == 3 else "broken.png"
        with suppress(batch.RunError):  # the same name is being written
            batch.augment(name, f"out/{number // 4}", sr.HEDJitter())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(attempt, range(80)))
    assert len(files()) == 20


def test_the_demo_replaces_only_its_own_picture():
    for _ in range(2):
        run("demo in/a/1.png --out demo")
    put("demo/1-demo.png", small_tile(9))
    assert "--overwrite" in run("demo in/a/1.png --out demo", status=2)
    assert np.array_equal(read_image("demo/1-demo.png"), small_tile(9))
    run("demo in/a/1.png --out demo --overwrite")


def test_linked_inputs_count_once_but_are_written_under_each_name():
    Path("in/0 latest").symlink_to("b")
    Path("in/a/0.png").symlink_to("2.png")
    assert set(batch.bank("in").value) == TILES
    assert set(batch.bank(["in/0 latest", "in/b"]).value) == {"b/1.png", "b/2.png"}
    assert batch.estimate("in").value == sr.estimate(map(small_tile, range(4)))
    run(NORMALIZE)
    assert set(files()) == TILES | {"0 latest/1.png", "0 latest/2.png", "a/0.png"}


@pytest.mark.parametrize("line", COMMANDS)
def test_an_unreadable_folder_costs_only_itself(line, monkeypatch):
    scandir = os.scandir

    def locked(path):  # permissions would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    put("in/a/locked/1.png", small_tile(0))
    monkeypatch.setattr(os, "scandir", locked)
    assert "locked: Permission denied" in run(line, status=1)
    assert files()
    run(f"{line} --exclude locked")


def test_a_file_system_without_file_numbers(monkeypatch):
    stat = os.stat

    def unnumbered(*arguments, **options):
        status = stat(*arguments, **options)
        return os.stat_result((status[0], 0, *status[2:]), {"st_mtime_ns": status.st_mtime_ns})

    Path("in/a/loop").symlink_to(Path("in").absolute())
    monkeypatch.setattr(os, "stat", unnumbered)
    run(NORMALIZE)
    run(f"{NORMALIZE} --method macenko")
    assert set(files()) == TILES
    assert "an input" in run("normalize in/a/1.png --target target.png --out in/a --overwrite", 2)


def test_patterns_are_left_out_of_a_target_folder(tile):
    put("good/1.png", tile)
    put("good/1_mask.png", small_tile(9)[..., ::-1])
    run("normalize in --target good --exclude '*_mask.png' --out out")
    expected = sr.Normalizer().fit(tile).transform(small_tile(0))
    assert np.array_equal(read_image("out/a/1.png"), expected)
    run("normalize in --target good/1.png --exclude 1.png --out other")


@pytest.mark.parametrize(
    "line",
    [
        "separate in --profile '' --out out",
        "separate in --out ''",
        "separate '' --out out",
        "normalize in --target '' --out out",
        f"{NORMALIZE} --reference ''",
        f"{NORMALIZE} --scheduler ''",
        "augment in --bank '' --out out",
        "estimate in --out ''",
        "demo --out ''",
    ],
)
def test_an_empty_value_is_a_usage_error(line):
    assert "it is empty" in run(line, status=2)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:notaport", "nonsense://a:1", "a:b:c"])
def test_a_malformed_scheduler_is_refused_before_connecting(address, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", None)
    assert "HOST:PORT" in run(f"{NORMALIZE} --scheduler {address}", status=2)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no named pipes among files")
@pytest.mark.parametrize(
    ("line", "status"),
    [
        *((line, 1) for line in COMMANDS),
        ("estimate pipe", 1),
        ("estimate in/a/pipe.tif", 1),
        ("estimate target.png --out pipe.json", 2),
        ("estimate target.png --reference pipe.json", 2),
        ("normalize target.png --target pipe.json --out out", 2),
        ("normalize target.png --target in/a --out out", 2),
        ("augment target.png --bank pipe.json --out out", 2),
        ("demo in/a/pipe.tif", 2),
    ],
)
def test_a_pipe_is_not_waited_for(line, status):
    for name in ("pipe", "pipe.json", "in/a/pipe.tif"):
        os.mkfifo(name)
    assert "not a regular file" in run(line, status)
