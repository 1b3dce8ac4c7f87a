"""Draw the manual's pictures into docs/images, by running the gallery's code on real tissue.

It needs what `make loaders` installs. The chart needs the JSON of `benches/speed.py --json`.
"""

import argparse
import contextlib
import json
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import staintools
from examples import GALLERY, SLIDES, run, write_inputs
from matplotlib.patches import Rectangle
from skimage.data import immunohistochemistry

import stainrs as sr
from stainrs.augment.mixup import MixupParams
from stainrs.files import read_image

IMAGES = Path(__file__).resolve().parent / "images"
INCHES = 9


def sheet(*rows):
    """Return a figure with rows of titled, square images."""
    columns = max(map(len, rows))
    size = INCHES, len(rows) * (INCHES / columns + 0.22)
    figure, axes = plt.subplots(len(rows), columns, figsize=size, layout="constrained")
    for axis in figure.axes:
        axis.axis("off")
    for row, its_axes in zip(rows, np.atleast_2d(axes), strict=True):
        for (title, image), axis in zip(row, its_axes, strict=False):
            axis.imshow(image, cmap="gray_r", vmin=0, vmax=0.3)
            axis.set_title(title, fontsize=10)
    return figure


def save(figure, name):
    figure.savefig(IMAGES / f"{name}.jpg", dpi=100, pil_kwargs={"quality": 80, "optimize": True})


def stains(image, title):
    result = sr.separate(image)
    return [(title, image), *((name, result.render(name)) for name in result.profile.names)]


def normalize(_):
    before = [(f"{name} slide", read_image(f"cohort/{name}/1.png")) for name in SLIDES]
    after = [("normalized", read_image(f"normalized/{name}/1.png")) for name in SLIDES]
    return sheet([*before, ("target", read_image("target.png"))], after)


def mixup(names):
    tile, mix = read_image("tile.png"), names["mixup"]
    far = [MixupParams((slide + 0.5) / len(SLIDES), 0.8, (1, 1, 1)) for slide in range(len(SLIDES))]
    mixed = [("Stain Mix-up", mix.apply(tile, params)) for params in far]
    save(sheet(stains(tile, "H&E") + mixed), "overview")
    return sheet([("tile", tile), *((f"draw {n}", mix(tile, draw=n)) for n in range(5))])


def tiles(names):
    found = names["tiles"]
    shown = [(f"tile at {x}, {y}", image) for image, x, y in list(found)[1::7][:3]]
    figure = sheet([("slide", read_image("slide.tif")), *shown])
    for corner in found.coordinates:
        figure.axes[0].add_patch(Rectangle(corner, *found.extent, fill=False, linewidth=0.8))
    return figure


def measure(_):
    image, classes = np.hsplit(read_image("overlays/1.overlay.png"), 2)
    figure = sheet([("H-DAB", image), ("what was counted", classes)])
    figure.set_size_inches(6, 3.2)
    return figure


def separate(names):
    ihc = read_image("ihc/1.png")
    left_over = np.linalg.norm(sr.separate(ihc).residual(ihc), axis=-1)
    return sheet(
        [*stains(names["image"], "H&E"), ("left over", names["left_over"])],
        [*stains(ihc, "H-DAB"), ("left over", left_over)],
    )


def switch(names):
    theirs = staintools.StainNormalizer(method="macenko")
    theirs.fit(names["target"].copy())
    panels = {
        "input": names["image"],
        "target": names["target"],
        "StainTools": theirs.transform(names["image"].copy()),
        "its drop-in": names["as_before"],
        "sr.Normalizer()": names["normalized"],
    }
    return sheet(panels.items())


def gallery():
    pictures = {
        draw.__name__: draw for draw in (normalize, mixup, tiles, measure, separate, switch)
    }
    he = read_image(distribution("tiatoolbox").locate_file("tiatoolbox/data/target_image.png"))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs(he, immunohistochemistry())
        for page in GALLERY:
            save(pictures[page.stem](run(page)), page.stem)


def chart(results):
    own_calls = ("the plain image", "array")
    results = [result for result in results if result["peer"] not in own_calls]
    jobs = list(dict.fromkeys(result["job"] for result in results))
    figure, axis = plt.subplots(figsize=(8.5, 0.9 + 0.27 * len(jobs)), layout="constrained")
    for size, marker in [(96, "x"), (256, "o"), (1024, "s")]:
        own = [result for result in results if result["size"] == size]
        ratios = [result["ms"][result["peer"]] / result["ms"]["stainrs"] for result in own]
        places = [jobs.index(result["job"]) for result in own]
        axis.plot(ratios, places, marker, markersize=5, label=f"{size}x{size}")
    axis.axvline(1, color="black", linewidth=0.8)
    axis.set(xscale="log", xlabel="Times faster than its peer, on one thread")
    axis.set_yticks(range(len(jobs)), jobs, fontsize=9)
    axis.set_ylim(len(jobs) - 0.5, -0.5)
    axis.xaxis.set_major_formatter("{x:g}x")
    axis.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(IMAGES / "speed.png", dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", type=Path, help="results of benches/speed.py")
    speed = parser.parse_args().speed
    gallery()
    if speed:
        chart(json.loads(speed.read_text()))
