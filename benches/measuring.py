"""Time `stainrs measure` on whole slides beside a process that only decodes them.

Each job is a process of its own on all cores, start-up included. Needs Linux or macOS.
"""

import argparse
import json
import sys
from collections import deque
from itertools import batched, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import slides
import stainrs as sr
from stainrs._parallel import map_in_threads
from stainrs.slides import open_slide
from stainrs.slides.slide import tile_grid


def decode(path: str) -> None:
    with open_slide(path) as slide:

        def read(places: tuple[tuple[int, int], ...]) -> None:
            for place in places:
                slide.read_tile(*place)

        places = product(*map(range, tile_grid(slide.shape, slide.tile_size)))
        deque(map_in_threads(read, batched(places, 16, strict=False), sr.get_num_threads()), 0)


def outline(shape: tuple[int, int]) -> dict[str, object]:
    """A wavy outline of 10,000 corners that nearly fills the slide, as of a whole section."""
    turn = np.linspace(0, 2 * np.pi, 10_000)
    reach = 0.48 + 0.015 * np.sin(40 * turn)
    corners = (0.5 + reach * [np.cos(turn), np.sin(turn)]).T * shape[::-1]
    return {"type": "Polygon", "coordinates": [corners.tolist()]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where inputs are made, and kept for next time")
    parser.add_argument("--images", type=Path, nargs="+", default=[], help="default: synthetic")
    parser.add_argument("--sides", type=int, nargs="*", default=[40_000])
    parser.add_argument("--slides", type=Path, nargs="+", default=[], help="time these as well")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    made = [options.folder / f"slide-{side}.tif" for side in options.sides]
    for path, side in zip(made, options.sides, strict=True):
        if not path.exists():  # in a child, because children inherit this process's peak memory
            unfinished = path.with_name(f"unfinished-{path.name}")
            slides.measure(slides.__file__, "make_slide", unfinished, side, *options.images)
            unfinished.rename(path)

    print(f"{sr.get_num_threads()} threads\n")
    print("| Slide | Job | Seconds | Ratio to decoding | Ratio of CPU time | Peak memory, MB |")
    print("|---|---|--:|--:|--:|--:|")
    for path in [*made, *options.slides]:
        with open_slide(path) as slide:
            region = json.dumps(outline(slide.shape))
        runs: dict[str, list[tuple[float, float, float]]] = {}
        for _ in range(options.repeats):
            with TemporaryDirectory() as out:
                Path(out, "region.json").write_text(region)
                measure = ("-m", "stainrs", "measure", path, "--out")
                jobs = {
                    "decode": (__file__, "decode", path),
                    "measure": (*measure, f"{out}/1.csv"),
                    "in a region": (*measure, f"{out}/2.csv", "--regions", f"{out}/region.json"),
                    "with an overlay": (*measure, f"{out}/3.csv", "--overlays", out),
                }
                for job, command in jobs.items():
                    runs.setdefault(job, []).append(slides.measure(*command))
        decoding = np.min(runs["decode"], axis=0)
        for job, figures in runs.items():
            seconds, cpu, _ = np.min(figures, axis=0)
            print(
                f"| {path.name} | {job} | {seconds:.1f} | {seconds / decoding[0]:.2f} "
                f"| {cpu / decoding[1]:.2f} | {np.max(figures, axis=0)[2]:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    decode(sys.argv[2]) if sys.argv[1:2] == ["decode"] else main()
