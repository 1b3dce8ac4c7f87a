"""Overheads: tiny calls, import time and memory."""

import argparse
import os
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

import stainrs as sr
from tiles import load_tiles
from timing import median_seconds, table


def jobs(image, target):
    """Each job as a function of an image of this staining."""
    bank = sr.StainBank.fit([image, target])
    normalizer = sr.Normalizer().fit(target)
    return {
        "Mix-up": partial(sr.StainMixup(bank), source=bank[0]),
        "Mix-up as published": partial(sr.StainMixup.as_published(bank), source=bank[0]),
        "Normalization, source known": partial(
            normalizer.transform, source=normalizer.estimate(image)
        ),
        "Deconvolution, stains known": partial(sr.separate, profile=bank[0]),
        "Normalization with its estimate": normalizer.transform,
        "Bayesian separation": partial(sr.separate, method=sr.VariationalBayes()),
    }


def overheads(paths):
    image, target = load_tiles(paths, 256, 2)
    tiny, small = image[:8, :8].copy(), np.ones((8, 8, 3), np.float32)

    def fifteen_operations():
        for _ in range(5):
            np.exp(small * 0.5 + small)

    calls = {name: partial(job, tiny) for name, job in list(jobs(image, target).items())[:4]}
    times = median_seconds(calls | {"15 small NumPy operations": fifteen_operations}, 0.3)
    table(["8x8 pixels", "Microseconds"], ([name, f"{1e6 * s:.1f}"] for name, s in times.items()))

    code = "import numpy, timeit; print(timeit.timeit('import stainrs', number=1))"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    runs = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)]
    print(f"\n`import stainrs` adds {1000 * statistics.median(runs):.1f} ms to importing NumPy")


def memory(paths):
    def status(field):
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def extra(job, image):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = status("VmRSS")
        result = job(image)
        output = getattr(result, "concentrations", result).nbytes / 2**20
        return f"{max(status('VmHWM') - before - output, 0):.0f}"

    images = [load_tiles(paths, size, 1)[0] for size in (4096, 8192)]
    rows = (
        [name, *(extra(job, x) for x in images)]
        for name, job in jobs(*load_tiles(paths, 256, 2)).items()
    )
    table(["MiB beyond the output", "4096x4096", "8192x8192"], rows)


def main():
    parts = {part.__name__: part for part in (overheads, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, nargs="+", default=[], help="default: synthetic")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    sr.set_num_threads(1)
    for part in options.parts:
        parts[part](options.images)


if __name__ == "__main__":
    main()
