"""Run the examples of the README and the gallery, on stand-ins for the files that they name."""

import contextlib
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile

import stainrs as sr

DOCS = Path(__file__).parent
README = DOCS.parent / "README.md"
GALLERY = sorted((DOCS / "gallery").glob("*.md"))
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
#: Each slide's two vectors, their gains, and its glass.
SLIDES = {
    "blue": ([[0.70, 0.68, 0.20], [0.30, 0.90, 0.28]], (1.1, 0.6), (0.93, 0.95, 0.98)),
    "pink": ([[0.50, 0.76, 0.42], [0.08, 0.85, 0.50]], (0.8, 1.5), (0.98, 0.96, 0.96)),
    "faded": ([[0.58, 0.74, 0.33], [0.22, 0.84, 0.48]], (0.45, 0.55), (0.96, 0.94, 0.89)),
}


def restained(image, vectors, gains, white):
    """Return H&E as another lab might show it, with the colours that its stains do not explain."""
    result = sr.separate(image, smooth=False)
    density = result.concentrations * gains @ sr.StainProfile(vectors).vectors
    return sr.od_to_rgb(density + min(gains) * result.residual(image), white=white)


def write_inputs(he=None, ihc=None):
    """Fill the working folder, from a square H&E and an H-DAB image or from synthetic tissue."""
    if he is None:
        he = sr.datasets.synthetic_tissue((512, 512)).image
    if ihc is None:
        ihc = sr.datasets.synthetic_tissue(profile=sr.preset("hdab").with_white(0.95)).image
    half = len(he) // 2
    corners = [(0, 0), (half, 0), (half, half), (0, half)]
    files = {"target.png": he[:half, half:], "tile.png": he[half:, half:], "ihc/1.png": ihc}
    for turn, (name, staining) in enumerate(SLIDES.items()):
        slide = restained(he, *staining)
        for number, (y, x) in enumerate(np.roll(corners, -turn, axis=0), start=1):
            files[f"cohort/{name}/{number}.png"] = slide[y : y + half, x : x + half]
    for name, image in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        sr.files.write_image(name, image)

    is_section = np.hypot(*np.indices(he.shape[:2]) - half) < half
    scan = np.pad(np.where(is_section[..., None], he, 245), {0: 224, 1: 224}, constant_values=245)
    tifffile.imwrite(
        "slide.tif",
        restained(scan, *SLIDES["faded"]),
        tile=(256, 256),
        resolution=(20_000, 20_000),
        resolutionunit="centimeter",
    )


def run(page, *, commands=True):
    """Run a page's Python blocks and its `stainrs` commands in order, and return their names."""
    names = {"__name__": page.stem}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif commands:
            for line in re.findall(r"^stainrs .*", code, re.MULTILINE):
                arguments = shlex.split(line, comments=True)
                subprocess.run([sys.executable, "-m", *arguments], check=True)
    return names


if __name__ == "__main__":
    for page in [README, *GALLERY]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_inputs()
            run(page)
        print(f"{page.name} ran")
