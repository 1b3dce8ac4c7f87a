"""What stain augmentation costs a two-worker loader of JPEG tiles, and how steady its calls are."""

import argparse
import os
import resource
import time
from pathlib import Path

os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import albumentations
import cv2
import numpy as np
import torch

import stainrs as sr
from jobs._peers import opencv_chain
from jobs.augment import hed_round_trip, spams_mixup
from tiles import load_tiles


class JpegTiles(torch.utils.data.Dataset):
    def __init__(self, files, augment, length):
        self.files, self.augment, self.length = files, augment, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        key = index % len(self.files)
        image = cv2.imdecode(self.files[key], cv2.IMREAD_COLOR_RGB)
        return torch.from_numpy(self.augment(image, key))


def tiles_per_second(files, augment, seconds):
    dataset = JpegTiles(files, augment, 10**7)
    loader = torch.utils.data.DataLoader(dataset, 32, num_workers=2, multiprocessing_context="fork")
    batches = iter(loader)
    for _ in range(4):
        next(batches)
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        count += len(next(batches))
    return count / (time.perf_counter() - start)


def as_jpeg(tiles):
    quality = [cv2.IMWRITE_JPEG_QUALITY, 90]
    return [cv2.imencode(".jpg", tile[..., ::-1], quality)[1] for tile in tiles]


def throughput(tiles, bank, rounds):
    files = as_jpeg(tiles)
    mixup, published = sr.StainMixup(bank), sr.StainMixup.as_published(bank)
    he_stain = albumentations.HEStain(method="preset", preset="standard", p=1)
    vectors = [profile.vectors for profile in bank.values()]
    augmenters = {
        "None": lambda image, key: image,
        "stainrs Mix-up, profile known": lambda image, key: mixup(image, source=key),
        "stainrs Mix-up as published": lambda image, key: published(image, source=key),
        "stainrs Mix-up, estimating each tile": lambda image, key: mixup(image),
        "OpenCV chain, tuned by hand": lambda image, key: opencv_chain(image),
        "scikit-image HED round trip": lambda image, key: hed_round_trip(image),
        "albumentations HEStain": lambda image, key: he_stain(image=image)["image"],
        "SPAMS lasso mix-up": lambda image, key: spams_mixup(image, vectors[key], vectors[0]),
    }
    rates = [[tiles_per_second(files, f, 1.5) for f in augmenters.values()] for _ in range(rounds)]
    rates = np.median(rates, axis=0)
    print("| Augmentation | Tiles a second | Kept |\n|---|--:|--:|")
    for name, rate in zip(augmenters, rates, strict=True):
        print(f"| {name} | {rate:.0f} | {rate / rates[0]:.0%} |")


def steadiness(tiles, bank, calls):
    mixup, latencies, peaks = sr.StainMixup(bank), np.ones(calls), []
    for call in range(calls):
        key = call % len(tiles)
        start = time.perf_counter()
        mixup(tiles[key], source=key)
        latencies[call] = time.perf_counter() - start
        if call in (calls // 100, calls - 1):
            # The second field of statm is the resident pages; the peak would hide a slow leak.
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            peaks.append(pages * resource.getpagesize() / 2**20)
    median, slow = 1e6 * np.percentile(latencies, [50, 99])
    print(f"\n{calls} calls: median {median:.1f} us, 99th percentile {slow:.1f} us")
    print(f"Memory grew by {peaks[1] - peaks[0]:.2f} MiB after the first hundredth of them")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, nargs="+", default=[], help="default: synthetic")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--calls", type=int, default=1_000_000)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    tiles = load_tiles(options.images, 256, 8)
    bank = sr.StainBank.fit(tiles)
    throughput(tiles, bank, options.rounds)
    steadiness(tiles, bank, options.calls)


if __name__ == "__main__":
    main()
