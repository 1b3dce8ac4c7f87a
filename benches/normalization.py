"""How close normalized nuclei and cytoplasm come to a target's, on images with nucleus masks.

It reads the manifest of separation.py. docs/normalization.md explains the columns.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from skimage.color import rgb2lab

import stainrs as sr
from separation_cases import read_entries, tissue_parts
from tiles import read_rgb

TILE = 256
GLASS = 245


class Case(NamedTuple):
    image: np.ndarray
    #: Flat indices of some pixels of nuclei, and of cytoplasm.
    parts: list[np.ndarray]

    def colors(self, image):
        medians = [np.median(image.reshape(-1, 3)[part], axis=0) for part in self.parts]
        return rgb2lab(np.array(medians) / 255)


def load(entry, folder):
    image = read_rgb(folder / entry["image"])
    parts = tissue_parts(entry, folder, sr.rgb_to_od(image))
    return Case(image, [np.flatnonzero(part)[::7] for part in parts])


def ours():
    yield "None", lambda _: lambda image: image
    for method in ("default", "macenko", "vahadane", "bayes"):
        yield f'Normalizer("{method}")', lambda t, m=method: sr.Normalizer(m).fit(t).transform
    for kind in (sr.ReinhardNormalizer, sr.HistogramNormalizer):
        yield kind.__name__, lambda target, kind=kind: kind().fit(target).transform


def peers():
    import staintools
    import torchstain

    def fitted(normalizer, target):
        normalizer.fit(target)
        return normalizer

    def torchstain_macenko(target):
        normalizer = fitted(torchstain.normalizers.MacenkoNormalizer(backend="numpy"), target)
        return lambda image: normalizer.normalize(image, stains=False)[0]

    yield "StainTools Reinhard", lambda t: fitted(staintools.ReinhardColorNormalizer(), t).transform
    yield "StainTools Macenko", lambda t: fitted(staintools.StainNormalizer("macenko"), t).transform
    yield "torchstain Macenko", torchstain_macenko


def measure(normalize, case, target):
    """The colour gap, the structure, and the shift by glass."""
    # Some peers write into their input.
    result = normalize(case.image.copy())
    gap = np.linalg.norm(case.colors(result) - target.colors(target.image), axis=1).mean()
    lightness = [rgb2lab(image[::10, ::10])[..., 0].ravel() for image in (case.image, result)]

    tile = case.image[:TILE, :TILE]
    padded = np.pad(tile, [(0, 0), (0, 4 * tile.shape[1]), (0, 0)], constant_values=GLASS)
    is_tissue = sr.tissue_mask(tile)[::4, ::4]
    alone, with_glass = (
        rgb2lab(normalize(image)[::4, : tile.shape[1] : 4][is_tissue])
        for image in (tile.copy(), padded)
    )
    return gap, np.corrcoef(*lightness)[0, 1], np.linalg.norm(alone - with_glass, axis=1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--data", type=Path, help="where its paths start; default: its own folder")
    parser.add_argument("--every", type=int, default=1, help="take every nth image as a target")
    parser.add_argument("--peers", action="store_true", help="also score StainTools and torchstain")
    options = parser.parse_args()

    folder = options.data or options.manifest.parent
    cases = [load(entry, folder) for entry in read_entries(options.manifest) if "nuclei" in entry]
    print("| Method | Colour gap | Structure | Shift by glass | At most |\n|---|--:|--:|--:|--:|")
    for name, fit in [*ours(), *(peers() if options.peers else [])]:
        rows = []
        for target in cases[:: options.every]:
            normalize = fit(target.image.copy())
            rows += [measure(normalize, case, target) for case in cases if case is not target]
        gap, structure, shift = np.mean(rows, axis=0)
        most = max(row[2] for row in rows)
        print(f"| {name} | {gap:.1f} | {structure:.3f} | {shift:.1f} | {most:.1f} |", flush=True)


if __name__ == "__main__":
    main()
