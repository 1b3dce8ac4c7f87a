"""Look for cliffs: each feature at each size, on each kind of tile, in each form and interface.

A job's plain case is a uint8 H&E tile of 256x256 pixels as a NumPy array, on one thread. Times are
minima of CPU time over repeated calls. A star marks over twice the plain case; for sizes, that is
by the pixel, and from 256x256 up.
"""

import argparse
import itertools
import math
import os
import tempfile
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
import tifffile
from PIL import Image

import stainrs as sr
from stainrs import batch, cohort, slides
from stainrs.compat import histomicstk, skimage, staintools, tiatoolbox, torchstain
from stainrs.files import read_image, write_image
from tiles import fit_to, load_tiles, read_rgb
from timing import least_seconds, table

SIDE = 256
FORMS = {
    "channels first": lambda image: image.transpose(2, 0, 1).copy(),
    "RGBA": lambda image: np.dstack([image, np.full_like(image[..., 0], 255)]),
    "RGB of RGBA": lambda image: np.dstack([image, image[..., 0]])[..., :3],
    "BGR view": lambda image: image[..., ::-1].copy()[..., ::-1],
    "crop": lambda image: np.pad(image, [(0, 0), (0, 9), (0, 0)])[:, :-9],
    "mirrored": lambda image: image[:, ::-1],
    "turned": np.rot90,
    "PIL": Image.fromarray,
    "uint16": lambda image: image.astype(np.uint16) * 257,
    "12 bits": lambda image: image.astype(np.uint16) * 16,
    "float32": lambda image: image / np.float32(255),
    "float64": lambda image: image / 255,
}


def features(tile, goal):
    """Each feature as a function of an image that is stained like `tile`."""
    bank, normalizer = sr.StainBank.fit([goal]), sr.Normalizer().fit(goal)
    source, mixup = normalizer.estimate(tile), sr.StainMixup(bank)
    known = {
        "Normalize": normalizer,
        "Mix-up": mixup,
        "Mix-up as published": sr.StainMixup.as_published(bank),
        "Mix-up in Standardize": sr.Standardize(mixup, mean=0.5, std=0.25),
    }
    jobs = {f"{name}, source known": partial(job, source=source) for name, job in known.items()}
    return jobs | {
        "HED jitter": sr.HEDJitter(),
        "HSV jitter": sr.HSVJitter(),
        "Stain jitter": sr.StainJitter(),
        "RandStainNA": sr.RandStainNA.fit([goal]),
        "Normalize": normalizer,
        "Macenko": sr.Normalizer("macenko").fit(goal),
        "Vahadane": sr.Normalizer("vahadane").fit(goal),
        "Reinhard": sr.ReinhardNormalizer().fit(goal),
        "Histogram": sr.HistogramNormalizer().fit(goal),
        "estimate": sr.estimate,
        "tissue_mask": sr.tissue_mask,
        "separate, stains known": partial(sr.separate, profile=source),
        "separate": sr.separate,
        "measure": sr.measure,
    }


def drop_ins(tile, goal):
    """The drop-in modules' main jobs, which take arrays of bytes."""
    methods = {
        "StainTools' Macenko": staintools.StainNormalizer("macenko"),
        "StainTools' Vahadane": staintools.StainNormalizer("vahadane"),
        "StainTools' Reinhard": staintools.ReinhardColorNormalizer(),
        "tiatoolbox's Macenko": tiatoolbox.tools.stainnorm.MacenkoNormalizer(),
    }
    macenko = torchstain.normalizers.MacenkoNormalizer(backend="numpy")
    for method in (*methods.values(), macenko):
        method.fit(goal)
    normalize = histomicstk.preprocessing.color_normalization.deconvolution_based_normalization
    return {name: method.transform for name, method in methods.items()} | {
        "torchstain's Macenko": partial(macenko.normalize, stains=False),
        "HistomicsTK's normalization": normalize,
        "scikit-image's rgb2hed": skimage.color.rgb2hed,
    }


def all_jobs(tile, goal):
    return features(tile, goal) | drop_ins(tile, goal)


def multiples(name, calls, budget, count=1):
    """A row of the first call's time for each of `count` tiles, and the others' against it."""
    plain, *others = least_seconds(list(calls), budget)
    ratios = (cell(round(seconds / plain, 1), seconds > 2 * plain) for seconds in others)
    return [name, f"{1e6 * plain / count:.0f}", *ratios]


def cell(figure, is_cliff):
    return f"{figure:.3g}{' *' * is_cliff}"


def compared(title, jobs_of, images, tile, goal, budget):
    """`images` holds the image of each column, and `jobs_of` makes the jobs for one."""
    cases = [(jobs_of(image, goal), image) for image in images.values()]

    def row(name, job):
        others = (partial(attempt, own[name], image) for own, image in cases)
        return multiples(name, [partial(job, tile), *others], budget)

    print(f"\n{title}, as multiples of the plain case")
    table(["Job", "Plain, us", *images], (row(*job) for job in jobs_of(tile, goal).items()))


def attempt(job, image):
    """Drop-ins refuse a blank tile, as their tools do."""
    with suppress(sr.NoTissueError):
        job(image)


def sizes(options, tile, goal):
    images = {side: load_tiles(options.images, side, 1)[0] for side in options.sizes}

    def row(name, job):
        calls = [partial(job, image) for image in (tile, *images.values())]
        plain, *others = least_seconds(calls, options.budget)
        plain /= SIDE**2
        each = {side: seconds / side**2 for side, seconds in zip(images, others, strict=True)}
        return [name, *(cell(1e9 * x, side >= SIDE and x > 2 * plain) for side, x in each.items())]

    print("\nNanoseconds a pixel, by the side of the image")
    jobs = all_jobs(tile, goal) | {"For scale: a copy": np.copy}
    table(["Job", *map(str, images)], (row(*job) for job in jobs.items()))


def kinds_of_tile(options, tile):
    def drawn(preset):
        return sr.datasets.synthetic_tissue((SIDE, SIDE), profile=sr.preset(preset)).image

    inked, padded = tile.copy(), tile.copy()
    inked[: SIDE // 3] = inked[: SIDE // 3] * np.array([0.15, 0.55, 0.3])
    padded[:, SIDE // 2 :] = 0
    kinds = {
        "IHC": drawn("hdab"),
        "smear": drawn("giemsa"),
        "blank": np.random.default_rng(0).integers(238, 244, tile.shape, np.uint8),
        "faded": (255 * (tile / 255) ** 0.25).astype(np.uint8),
        "inked": inked,
        "padded": padded,
    }
    return kinds | {path.stem: fit_to(read_rgb(path), SIDE, SIDE) for path in options.others}


def tiles(options, tile, goal):
    compared("Kinds of tile", all_jobs, kinds_of_tile(options, tile), tile, goal, options.budget)


def forms(options, tile, goal):
    images = {name: make(tile) for name, make in FORMS.items()}
    compared("Types and layouts", features, images, tile, goal, options.budget)


def interfaces(options, tile, goal):
    import torch

    from stainrs.torch import Recolor, Unmix

    torch.set_num_threads(1)
    count, normalizer = 16, sr.Normalizer().fit(goal)
    stack = np.stack([tile] * count)
    tensor = torch.from_numpy(stack).permute(0, 3, 1, 2).contiguous()
    source = normalizer.estimate(tile)
    transforms = {
        "Normalize, source known": (normalizer, source),
        "Normalize": (normalizer, None),
        "Mix-up, source known": (sr.StainMixup(sr.StainBank.fit([goal])), source),
        "Reinhard": (sr.ReinhardNormalizer().fit(goal), None),
    }

    def ways(transform, source):
        keyed, layer = transform.on("image", source="source"), Recolor(transform, source)
        call = partial(transform, source=source)
        last = tensor.contiguous(memory_format=torch.channels_last)
        return {
            "Plain, us": lambda: [call(tile) is None for _ in stack],
            "with a label": lambda: [call(tile, 1) is None for _ in stack],
            "dict": lambda: [keyed({"image": tile, "source": source}) is None for _ in stack],
            "tensor": lambda: [call(tensor[0]) is None for _ in stack],
            "list": partial(call, list(stack)),
            "batch": partial(call, stack),
            "layer": partial(layer, tensor),
            "layer, channels last": partial(layer, last),
            "layer, float32": partial(layer, tensor / 255),
        }

    def row(name, transform):
        return multiples(name, ways(*transform).values(), options.budget, count)

    print("\nInterfaces, as multiples of the plain case")
    table(["Job", *ways(normalizer, None)], (row(*job) for job in transforms.items()))

    unmix = partial(sr.separate, profile=source)
    calls = [partial(unmix, stack), partial(Unmix(source), tensor)]
    table(["Job", "Batch, us", "layer"], [multiples("Unmix", calls, options.budget, count)])


def commands(options, tile, goal):
    """Each command's run on a folder of JPEG tiles, and on a slide that is tiled with one."""
    count, normalizer = 64, sr.Normalizer().fit(goal)
    mixup = sr.StainMixup(sr.StainBank.fit([goal]))
    kinds = {"Plain, us": tile} | kinds_of_tile(options, tile)
    with tempfile.TemporaryDirectory() as folder:
        runs = itertools.count()

        def fresh():
            return Path(folder, str(next(runs)))

        def by_hand(inputs):
            (out := fresh()).mkdir()
            for path in inputs.iterdir():
                write_image(out / path.name, normalizer(read_image(path)))

        def as_tiles(image):
            (inputs := fresh()).mkdir()
            for index in range(count):
                write_image(inputs / f"{index}.jpg", image)
            return inputs

        def as_slide(image):
            path, side = fresh().with_suffix(".tif"), math.isqrt(count)
            pixels = np.tile(image, (side, side, 1))
            tifffile.imwrite(path, pixels, tile=(SIDE, SIDE), compression="jpeg")
            return path

        jobs = {
            "normalize": lambda inputs: batch.normalize(inputs, fresh(), normalizer),
            "augment": lambda inputs: batch.augment(inputs, fresh(), mixup),
            "separate": lambda inputs: batch.separate(inputs, fresh()),
            "measure": batch.measure,
            "report": cohort.report,
        }
        of_tiles = jobs | {"A loop that reads, normalizes and writes": by_hand}
        of_slide = jobs | {"Tiles": lambda path: list(slides.Tiles(path, SIDE, None, normalizer))}
        for title, save, own in (("tiles", as_tiles, of_tiles), ("a slide", as_slide, of_slide)):
            paths = [save(image) for image in kinds.values()]
            print(f"\nCommands on {title}: the time for each tile, and multiples of it")
            rows = (
                multiples(
                    name, [partial(attempt, job, path) for path in paths], options.budget, count
                )
                for name, job in own.items()
            )
            table(["Job", *kinds], rows)


def main():
    parts = {part.__name__: part for part in (tiles, forms, interfaces, commands, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, nargs="+", default=[], help="H&E; default: drawn")
    parser.add_argument("--others", type=Path, nargs="+", default=[], help="more kinds of tile")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sizes", type=int, nargs="+", default=[32, 96, 256, 1024, 2048, 8192])
    parser.add_argument("--budget", type=float, default=0.05, help="seconds for each figure")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sr.set_num_threads(1)
    tile, goal = load_tiles(options.images, SIDE, 2)
    for part in options.parts:
        parts[part](options, tile, goal)


if __name__ == "__main__":
    main()
