"""Running commands in a folder of small tiles."""

import functools
from pathlib import Path

import pytest
from click.testing import CliRunner

import stainrs as sr
from stainrs.cli import main
from stainrs.files import write_image
from support.slide_files import PALE

NORMALIZE = "normalize in --target target.png --out out"


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, tile):
    """A folder with target.png and, under in/, four tiles from two sites."""
    monkeypatch.chdir(tmp_path)
    write_image("target.png", tile)
    for seed, name in enumerate(["a/1.png", "a/2.png", "b/1.png", "b/2.png"]):
        put(f"in/{name}", small_tile(seed))


@functools.cache
def small_tile(seed):
    return sr.datasets.synthetic_tissue((96, 96), profile=PALE, seed=seed).image


def put(name, image):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write_image(name, image)


def run(line, status=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def files(folder="out"):
    """Each visible file's name, with something that changes whenever it is written."""
    paths = (path for path in Path(folder).rglob("*") if ".stainrs" not in path.parts)
    return {
        path.relative_to(folder).as_posix(): (path.stat().st_ino, path.stat().st_mtime_ns)
        for path in paths
        if path.is_file()
    }


def rewritten(before):
    return {name for name, stamp in files().items() if before.get(name) != stamp}
