"""Time `stainrs normalize` and `slides.Tiles` on large slides, and measure their memory.

`normalize` is a process of its own on all cores, start-up included, beside one that only decodes
the same input and writes the same kind of output. Tiles are read in order on one thread, in CPU
time, beside OpenSlide's raw `read_region` of the same places. Needs Linux or macOS.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np

import stainrs as sr
from stainrs import slides
from stainrs.files import write_image
from stainrs.files.picture import Region, Scan
from stainrs.files.write import DEFAULT_QUALITY, encode_jpeg
from stainrs.slides import open_slide
from stainrs.slides.convert import Storage, write_recolored
from stainrs.slides.effort import Effort
from stainrs.slides.pyramid import write_pyramid
from stainrs.slides.pyramid_file import Layout
from tiles import load_tiles

JOBS = ("tiles", "normalize")
TILE = 256
TILES_PER_FOLDER = 100
READERS = ("OpenSlide", "Tiles", "NormalizedSlide")
TILE_JOBS = [(256, 1), (224, 1), (224, 2), (224, 2.2)]  # size and downsample; the last is resized


def pieces(images: list[Path]) -> list[np.ndarray]:
    sources = load_tiles(images, 3 * TILE, count=16)
    corners = list(itertools.product(range(0, 3 * TILE, TILE), repeat=2))
    return [image[y : y + TILE, x : x + TILE].copy() for image in sources for y, x in corners]


def make_slide(path: str, side: str, *images: str) -> None:
    tiles, length = pieces(list(map(Path, images))), int(side)

    def tile(region: Region) -> np.ndarray:
        number = (37 * region.top + region.left) // TILE
        return tiles[number % len(tiles)][: region.height, : region.width]

    layout = Layout((length, length), TILE, np.dtype(np.uint8), Scan((0.25, 0.25)), jpeg_quality=80)
    write_pyramid(Path(path), layout, tile, Effort(sr.get_num_threads()))


def make_folder(path: str, count: str, *images: str) -> None:
    encoded = [imagecodecs.jpeg8_encode(tile, 90) for tile in pieces(list(map(Path, images)))]
    for number in range(int(count)):
        folder = Path(path, f"{number // TILES_PER_FOLDER:03}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(encoded[number % len(encoded)])


def make_target(path: str, *images: str) -> None:
    write_image(path, load_tiles(list(map(Path, images)), 1024, count=1)[0])


def copy_slide(path: str, out: str) -> None:
    Path(out).mkdir()
    with open_slide(path) as slide:
        effort = Effort(sr.get_num_threads())
        write_recolored(slide, Path(out, "copy.tif"), lambda tile, bits: tile, Storage(), effort)


def copy_folder(path: str, out: str) -> None:
    def copy(folder: Path) -> None:
        Path(out, folder.name).mkdir(parents=True)
        for file in folder.iterdir():
            pixels = imagecodecs.jpeg8_decode(file.read_bytes())
            Path(out, folder.name, file.name).write_bytes(encode_jpeg(pixels, DEFAULT_QUALITY))

    with ThreadPoolExecutor(sr.get_num_threads()) as pool:
        list(pool.map(copy, Path(path).iterdir()))


def read_tiles(path: str, target: str, reader: str, size: str, mpp: str, limit: str) -> None:
    """Print the CPU seconds to prepare, and those for a tile."""
    sr.set_num_threads(1)
    normalizer = sr.Normalizer().fit(slides.read_target(target))
    start = time.process_time()
    tiles = slides.Tiles(path, int(size), float(mpp), normalizer)
    prepared = time.process_time() - start
    tiles = tiles[: int(limit)]
    places, level = tiles.coordinates.tolist(), tiles.level
    side = round(tiles.extent[0] / open_slide(path).downsamples[level])
    regions = iter(tiles)
    if reader != "Tiles":
        import openslide

        is_raw = reader == "OpenSlide"
        slide = openslide.OpenSlide(path) if is_raw else slides.NormalizedSlide(path, normalizer)
        regions = (slide.read_region(place, level, (side, side)) for place in places)
    start = time.process_time()
    count = sum(1 for _ in regions)
    print(prepared, (time.process_time() - start) / count, side)


STEPS = {
    step.__name__: step
    for step in (make_slide, make_folder, make_target, copy_slide, copy_folder, read_tiles)
}


def measure(*arguments: object) -> tuple[float, ...]:
    """Return a Python process's seconds, CPU seconds and peak megabytes, and what it printed."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        messages, printed = process.stderr.read(), process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages.decode())
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return *seconds, peak, *map(float, printed.split())


def time_tiles(paths: list[Path], target: Path, limit: int, repeats: int) -> None:
    print(
        "| Slide | Tile | Read as | OpenSlide, ms | Tiles, ms | Ratio | NormalizedSlide, ms |",
        end="",
    )
    print(" Ratio | Preparing, s | Peak memory, MB |\n|---|" + "--:|" * 9)
    for path, (size, downsample) in itertools.product(paths, TILE_JOBS):
        mpp = downsample * open_slide(path).pixel_size[0]
        runs = [
            [
                measure(__file__, "read_tiles", path, target, name, size, mpp, limit)
                for name in READERS
            ]
            for _ in range(repeats)
        ]
        _, _, peak, prepared, each, side = np.min(runs, axis=0).T
        raw, tiles, normalized = 1000 * each
        print(
            f"| {path.name} | {size} | {side[0]:.0f} | {raw:.2f} | {tiles:.2f} | {raw / tiles:.1f} "
            f"| {normalized:.2f} | {raw / normalized:.1f} | {prepared[1]:.1f} "
            f"| {max(peak[1:]):.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where inputs are made, and kept for next time")
    parser.add_argument("--images", type=Path, nargs="+", default=[], help="default: synthetic")
    parser.add_argument("--sides", type=int, nargs="*", default=[12_000, 40_000])
    parser.add_argument("--tiles", type=int, nargs="*", default=[10_000])
    parser.add_argument("--slides", type=Path, nargs="+", default=[], help="time these as well")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument(
        "--limit", type=int, default=5000, help="how many of a slide's tiles to read"
    )
    options = parser.parse_args()

    def made(name: str, step: str, *arguments: object) -> Path:
        path, unfinished = options.folder / name, options.folder / f"unfinished-{name}"
        if not path.exists():  # in a child, because children inherit this process's peak memory
            measure(__file__, step, unfinished, *arguments, *options.images)
            unfinished.rename(path)
        return path

    options.folder.mkdir(parents=True, exist_ok=True)
    target, out = made("target.png", "make_target"), options.folder / f"out-{os.getpid()}"
    inputs = [made(f"slide-{side}.tif", "make_slide", side) for side in options.sides]
    if "tiles" in options.jobs:
        time_tiles([*inputs, *options.slides], target, options.limit, options.repeats)
    if "normalize" not in options.jobs:
        return
    inputs += [made(f"tiles-{count}", "make_folder", count) for count in options.tiles]
    print(f"\n{sr.get_num_threads()} threads\n")
    print("| Input | Normalize, s | Copy, s | Ratio | Ratio of CPU time | Peak memory, MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for path in [*inputs, *options.slides]:
        commands = [
            ("-m", "stainrs", "normalize", path, "--target", target, "--out", out),
            (__file__, "copy_folder" if path.is_dir() else "copy_slide", path, out),
        ]
        runs = []
        for command in commands * options.repeats:
            runs.append(measure(*command))
            shutil.rmtree(out)
        ours, copy = np.min(runs[::2], axis=0), np.min(runs[1::2], axis=0)
        print(
            f"| {path.name} | {ours[0]:.1f} | {copy[0]:.1f} | {ours[0] / copy[0]:.2f} "
            f"| {ours[1] / copy[1]:.2f} | {np.max(runs[::2], axis=0)[2]:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) > 1 and sys.argv[1] in STEPS:
        STEPS[sys.argv[1]](*sys.argv[2:])
    else:
        main()
