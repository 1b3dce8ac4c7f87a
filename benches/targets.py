"""The speed that stainrs aims for, as ratios within one run, through its public calls.

A row's figure is that of its slowest job. Each job's time is a median over calls, then over tiles.
"""

import argparse
import os
import statistics
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ.update(ALBUMENTATIONS_NO_TELEMETRY="1", ALBUMENTATIONS_OFFLINE="1")
os.environ.update(NO_ALBUMENTATIONS_UPDATE="1")

import cv2
import numpy as np
from PIL import Image

import stainrs as sr
from jobs._peers import opencv_chain
from tiles import load_tiles
from timing import median_seconds

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WITHOUT_AVX512 = {"OPENCV_CPU_DISABLE": "AVX512F,AVX512-SKX,AVX512-ICL", "OPENCV_IPP": "avx2"}


def show(job, against, figure, target, details, unit="x"):
    shown = f"{figure:.0%} | {target:.0%}" if unit == "%" else f"{figure:.2f}x | {target:g}x"
    verdict = " MISSED" if figure < target else ""
    print(f"| {job} | {against} | {shown}{verdict} | {details} |", flush=True)


def race(options, job, size, target, ours, peers):
    """`ours` and `peers` give calls by name for a tile and the tile whose staining is wanted."""
    *tiles, goal = load_tiles(options.images, size, 4)
    runs = []
    for tile in tiles:
        own, others = ours(tile, goal), peers(tile, goal)
        runs.append(median_seconds(own | others, options.budget))
    times = {name: 1e6 * statistics.median(run[name] for run in runs) for name in runs[0]}
    peer = min(others, key=times.get)
    details = "; ".join(f"{name} {time:.1f}" for name, time in times.items())
    show(f"{job}, {size}x{size}", peer, times[peer] / max(map(times.get, own)), target, details)


def with_known_source(tile, goal, make=lambda tile: tile):
    bank, normalizer = sr.StainBank.fit([tile, goal]), sr.Normalizer().fit(goal)
    return {
        "normalize": partial(normalizer.transform, make(tile), source=normalizer.estimate(tile)),
        "Mix-up": partial(sr.StainMixup(bank), make(tile), source=bank[0]),
        "HED jitter": partial(sr.HEDJitter(), make(tile)),
    }


def chain(tile, _):
    return {"OpenCV chain": partial(opencv_chain, tile)}


def known(options):
    level = sr._core.vector_levels()[0]
    race(options, f"Source known, {level}", 256, 5, with_known_source, chain)
    as_pil = partial(with_known_source, make=Image.fromarray)
    race(options, "A PIL image in and out, source known", 256, 1.5, as_pil, chain)


def albumentationsx(options):
    import albumentations

    def peer(tile, _):
        he_stain = albumentations.HEStain(
            method="preset", preset="standard", augment_background=True, p=1
        )
        return {f"AlbumentationsX {albumentations.__version__}": partial(he_stain, image=tile)}

    race(options, "Source known", 256, 14, with_known_source, peer)


def avx2(options):
    sr._core.set_vector_level("avx2")
    race(options, "Source known, both with AVX2 alone", 256, 2.5, with_known_source, chain)


def estimates(options):
    import staintools
    from staintools.tissue_masks.luminosity_threshold_tissue_locator import (
        LuminosityThresholdTissueLocator,
    )

    from jobs.normalize import macenko_peers

    def default(tile, goal):
        return {"stainrs": partial(sr.Normalizer().fit(goal).transform, tile)}

    def in_lab(tile, goal):
        return {
            "Reinhard": partial(sr.ReinhardNormalizer().fit(goal).transform, tile),
            "RandStainNA": partial(sr.RandStainNA.fit([tile, goal]), tile),
        }

    def reinhard(tile, goal):
        peer = staintools.ReinhardColorNormalizer()
        peer.fit(goal)
        return {"StainTools": partial(peer.transform, tile)}

    def mask(tile, _):
        return {"stainrs": partial(sr.tissue_mask, tile)}

    def luminosity(tile, _):
        return {"StainTools": partial(LuminosityThresholdTissueLocator.get_tissue_mask, tile)}

    for size, target in ((96, 18), (256, 50)):
        race(options, "Normalization with its estimate", size, target, default, macenko_peers)
    for size, target in ((96, 5), (256, 12)):
        race(options, "Reinhard and RandStainNA", size, target, in_lab, reinhard)
    race(options, "`tissue_mask`", 96, 2, mask, luminosity)


def standardize(options):
    import torch
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    steps = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]

    def ours(tile, goal):
        bank = sr.StainBank.fit([tile, goal])
        both = sr.Standardize(sr.StainMixup(bank), mean=MEAN, std=STD)
        return {"stainrs": partial(both, tile, source=bank[0])}

    def scaling_alone(tile, _):
        return {"torchvision": partial(v2.Compose(steps), tile)}

    race(options, "Mix-up inside `Standardize`", 256, 3, ours, scaling_alone)


def loader(options):
    from loader import as_jpeg, tiles_per_second

    tiles = load_tiles(options.images, 256, 8)
    files, mixup = as_jpeg(tiles), sr.StainMixup(sr.StainBank.fit(tiles))
    ways = [lambda x, key: x, lambda x, key: mixup(x, source=key), lambda x, key: mixup(x)]
    rates = np.array(
        [[tiles_per_second(files, way, 8 * options.budget) for way in ways] for _ in range(21)]
    )
    kept, (plain, *own) = np.median(rates[:, 1:] / rates[:, :1], axis=0), np.median(rates, axis=0)
    names = ("source known", "estimating each tile")
    for name, share, rate, target in zip(names, kept, own, (0.95, 0.85), strict=True):
        details = f"{rate:.0f} and {plain:.0f} tiles a second"
        show(f"A loader of JPEG tiles, {name}", "No augmentation", share, target, details, "%")


def threads(options):
    def on(count, job, images):
        sr.set_num_threads(count)
        job(images)

    tile, goal = load_tiles(options.images, 256, 2)
    bank, normalizer = sr.StainBank.fit([tile, goal]), sr.Normalizer().fit(goal)
    jobs = {
        "normalize": partial(normalizer.transform, source=normalizer.estimate(tile)),
        "Mix-up": partial(sr.StainMixup(bank), source=bank[0]),
        "with its estimate": normalizer.transform,
        "Reinhard": sr.ReinhardNormalizer().fit(goal).transform,
    }
    inputs = {f"{size}x{size}": load_tiles(options.images, size, 1)[0] for size in (1024, 4096)}
    inputs["64 of 256x256"] = np.stack([tile] * 64)
    for size, images in inputs.items():
        gains = {}
        for name, job in jobs.items():
            calls = {count: partial(on, count, job, images) for count in (1, 2)}
            times = median_seconds(calls, 3 * options.budget)
            gains[name] = times[1] / times[2]
        details = "; ".join(f"{name} {gain:.2f}x" for name, gain in gains.items())
        show(f"Two threads, {size}", "One thread", min(gains.values()), 1.7, details)
    sr.set_num_threads(1)


def apart(python, part, options, **environment):
    """Run a part in a process of its own, on this very copy of stainrs."""
    command = [python, __file__, "--parts", part, "--bare", "--budget", str(options.budget)]
    images = ["--images", *options.images] if options.images else []
    environment["PYTHONPATH"] = str(Path(sr.__file__).parents[1])
    subprocess.run([*command, *images], env=os.environ | environment, check=True)


def main():
    parts = (known, albumentationsx, avx2, estimates, standardize, loader, threads)
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, nargs="+", default=[], help="default: synthetic")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--budget", type=float, default=0.1, help="seconds for each call and tile")
    parser.add_argument(
        "--albumentationsx",
        metavar="PYTHON",
        help="the Python of an environment that has it; it cannot share one with albumentations",
    )
    parser.add_argument("--bare", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    sr.set_num_threads(1)
    if not options.bare:
        print(
            "| Job | Against | Ratio | Target | Microseconds |\n|---|---|--:|--:|---|", flush=True
        )
    for name in options.parts:
        if options.bare or name not in ("albumentationsx", "avx2"):
            parts[name](options)
        elif name == "avx2" and "avx2" in sr._core.vector_levels():
            apart(sys.executable, name, options, **WITHOUT_AVX512)
        elif name == "albumentationsx" and options.albumentationsx:
            apart(options.albumentationsx, name, options)
        else:
            print(f"| Not run: {name} is not at hand | | | | |", flush=True)


if __name__ == "__main__":
    main()
