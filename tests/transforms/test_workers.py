"""Threads and processes: nothing hangs, and no worker repeats another's draws."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import stainrs as sr
from processes import START_METHODS

METHODS = START_METHODS
LARGE = np.random.default_rng(0).integers(0, 256, (800, 800, 3), dtype=np.uint8)
TIMEOUT = 120

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def use_the_pool(jitter):
    default = sr.get_num_threads()
    sr.set_num_threads(2)
    return default, jitter(LARGE, draw=0)


def python(code, **environment):
    inherited = {key: value for key, value in os.environ.items() if key != "STAINRS_NUM_THREADS"}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=inherited | environment, capture_output=True, text=True)


@pytest.mark.parametrize("method", METHODS)
def test_a_child_uses_threads_after_its_parent_did(method, threads, monkeypatch):
    monkeypatch.delenv("STAINRS_NUM_THREADS", raising=False)
    jitter = sr.HEDJitter()
    _, expected = use_the_pool(jitter)
    with multiprocessing.get_context(method).Pool(1) as pool:
        default, result = pool.apply_async(use_the_pool, [jitter]).get(TIMEOUT)
        failure = pool.apply_async(jitter, [LARGE[..., 0]])
        with pytest.raises(sr.ImageError):
            failure.get(TIMEOUT)
    assert default == 1
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("method", METHODS)
def test_a_process_pool_never_repeats_a_draw(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        for seed in (None, 0):
            jitter = sr.HEDJitter(seed=seed)
            draws = [jitter.sample(), *pool.map(jitter.sample, [None] * 20, chunksize=1)]
            assert len({*draws, jitter.sample()}) == 22
            assert pool.map(jitter.sample, range(4)) == [jitter.sample(draw) for draw in range(4)]


SCRIPT = """
import json, multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
import stainrs

in_script = stainrs.HEDJitter(seed=0)

def start(barrier):
    global in_initializer, everyone
    in_initializer, everyone = stainrs.HEDJitter(seed=1), barrier

def draw(_):
    import later
    everyone.wait()
    in_task = stainrs.HEDJitter(seed=3)
    return [own.sample() for own in (in_script, in_initializer, later.jitter, in_task)]

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    draws = [stainrs.HEDJitter(seed=seed).sample() for seed in range(4)]
    for make in (context.Pool, lambda count, *setup: ProcessPoolExecutor(count, context, *setup)):
        with make(2, start, [context.Barrier(2)]) as pool:
            draws += [own for four in pool.map(draw, range(2)) for own in four]
    print(json.dumps(list(map(str, draws))))
"""


@pytest.mark.parametrize("method", METHODS)
def test_workers_draw_differently_wherever_their_augmenter_was_made(method, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "later.py").write_text("import stainrs\njitter = stainrs.HEDJitter(seed=2)")
    command = [sys.executable, tmp_path / "script.py", method]
    assert len(set(json.loads(subprocess.check_output(command, timeout=TIMEOUT)))) == 20


@pytest.mark.skipif("fork" not in METHODS, reason="needs fork")
def test_children_of_a_bare_fork_draw_differently():
    code = """
import os, stainrs
for _ in range(2):
    if os.fork() == 0:
        break
    os.wait()
print(stainrs.HEDJitter(seed=0).sample())
"""
    assert len(set(python(code).stdout.splitlines())) == 3


def test_threads_share_an_augmenter():
    jitter = sr.HEDJitter(seed=0)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(jitter, [LARGE] * 24))
    assert len({result[0].tobytes() for result in results}) == 24


def test_ranks_draw_differently(monkeypatch):
    draws = []
    for rank in ("0", "1", "1"):
        monkeypatch.setenv("RANK", rank)
        draws.append(pickle.loads(pickle.dumps(sr.HEDJitter(seed=0))).sample())
    assert draws[0] != draws[1] == draws[2]


def test_the_environment_sets_the_threads():
    code = "import stainrs; print(stainrs.get_num_threads())"
    assert python(code, STAINRS_NUM_THREADS="5").stdout == "5\n"
    for setting in ("0", "many"):
        run = python(code, STAINRS_NUM_THREADS=setting)
        (line,) = run.stderr.splitlines()
        assert (run.returncode, "STAINRS_NUM_THREADS" in line) == (0, True)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="not free-threaded")
def test_the_gil_stays_off(tmp_path):
    code = f"""
import sys, stainrs as sr, stainrs.cli
for name in ("tile.jpg", "tile.png", "tile.tif"):
    sr.files.write_image({str(tmp_path)!r} + "/" + name, sr.datasets.synthetic_tissue().image)
sr.batch.measure({str(tmp_path)!r})
print(sys._is_gil_enabled())
"""
    assert python(code).stdout == "False\n"


def test_importing_loads_nothing_heavy():
    loaded = python("import sys, stainrs; print(*sys.modules)").stdout.split()
    assert "numpy" in loaded
    assert not {"PIL", "click", "imagecodecs", "scipy", "tifffile", "torch", "tqdm"} & set(loaded)


def test_ctrl_c_stops_a_pass_midway(threads):
    threads(1)
    batch = np.broadcast_to(LARGE, (400, *LARGE.shape))
    # Untouched pages cost no memory.
    out = np.zeros(batch.shape, np.uint8)
    sr._core.set_vector_level("scalar")

    def interrupt_once_started():
        while not out[0, 0].any():
            pass
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt_once_started, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            sr.HSVJitter()(batch, out=out)
    finally:
        sr._core.set_vector_level(sr._core.vector_levels()[0])
    assert not out[-1].any()
