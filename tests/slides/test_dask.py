import os
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

import stainrs as sr
from stainrs import slides
from stainrs.files import write_image
from support.slide_files import section, write_svs

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.mark.parametrize("kind", [sr.Normalizer, sr.ReinhardNormalizer, sr.HistogramNormalizer])
def test_arrays_are_normalized_lazily_and_without_seams(tile, kind):
    image, normalizer, reads = section((300, 420)), kind().fit(tile), []

    def counting(chunk):
        reads.append(chunk.shape)
        return chunk

    array = da.from_array(image, chunks=(99, 104, 1)).map_blocks(counting, meta=image)
    source = slides.estimate_array(array, normalizer)
    expected = normalizer.transform(image, source=source)
    assert np.abs(expected.astype(int) - normalizer.transform(image)).mean() < 1.5
    reads.clear()
    lazy = slides.normalize_array(array, normalizer, source=source)
    assert not reads
    assert np.array_equal(slides.normalize_array(array, normalizer).compute(), expected)
    normalizer.fit(image)
    assert np.array_equal(lazy.compute(), expected)


def test_batches_of_tiles_are_pooled():
    tiles = np.stack([section((64, 64), seed) for seed in range(5)])
    profile = slides.estimate_array(da.from_array(tiles, chunks=((2, 0, 3), 64, 64, 3)))
    assert np.abs(profile.vectors - sr.estimate(tiles).vectors).max() < 0.02


def test_wrong_arrays_are_refused(tile):
    with pytest.raises(sr.StainTypeError, match="Dask array"):
        slides.estimate_array(tile)
    with pytest.raises(sr.ImageError, match="channels last"):
        slides.estimate_array(da.from_array(np.moveaxis(tile, -1, 0)))


def test_cluster_that_loses_a_worker_matches_the_local_run(tmp_path, tile):
    write_image(tmp_path / "target.png", tile)
    for folder in "ab":
        (tmp_path / "in" / folder).mkdir(parents=True)
        write_svs(tmp_path / "in" / folder / "scan.svs", section((600, 700), ord(folder)))
        write_image(tmp_path / "in" / folder / "0.png", section((128, 128), ord(folder)))
        for number in range(1, 250):
            os.link(tmp_path / "in" / folder / "0.png", tmp_path / "in" / folder / f"{number}.png")
    normalize = ["stainrs", "normalize", "in", "--per-folder", "--target", "target.png", "--out"]
    contact = tmp_path / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    loopback += ["--scheduler-file", str(contact)]

    with ExitStack() as running:

        def start(*arguments, folder=tmp_path):
            process = subprocess.Popen([sys.executable, "-m", *arguments], cwd=folder)
            running.enter_context(process)
            running.callback(process.kill)
            return process

        def wait_until(condition):
            deadline = time.monotonic() + 120
            while not condition():
                assert time.monotonic() < deadline
                time.sleep(0.005)

        start("dask", "scheduler", "--port", "0", *loopback)
        worker = ["dask", "worker", "--no-nanny", "--nthreads", "1", *loopback]
        worker += ["--local-directory", str(tmp_path)]
        doomed, _ = (start(*worker, folder=tmp_path / "in") for _ in range(2))
        assert start(*normalize, "local").wait(120) == 0
        wait_until(contact.exists)
        with distributed.Client(scheduler_file=str(contact)) as client:
            client.wait_for_workers(2, timeout=120)
            run = start(*normalize, "spread", "--scheduler", client.scheduler.address)
            wait_until(lambda: (tmp_path / "spread/a").exists() or run.poll() is not None)
            doomed.kill()
            assert len(list(tmp_path.glob("spread/*/*.png"))) < 500
            assert run.wait(120) == 0
            assert len(client.nthreads()) == 1

    local, spread = (
        {path.relative_to(out): path.read_bytes() for path in out.glob("[ab]/*")}
        for out in (tmp_path / "local", tmp_path / "spread")
    )
    assert len(local) == 502
    assert spread == local
    assert not list(tmp_path.rglob("*.partial"))
