"""The Stain Mix-up paper's experiment in small: learn nuclei at one site, test at the others.

A site's images are FOLDER/SITE/images with masks of the same names in FOLDER/SITE/masks, or else
FOLDER/images and FOLDER/masks with the site in each name. Nuclei are white in the masks.
"""

import argparse
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import stats
from torch import nn

import stainrs as sr
from stainrs.files import read_image

CROP, BATCH = 32, 16


@dataclass
class Case:
    site: str
    image: np.ndarray
    nuclei: np.ndarray


def load(folder, site_pattern, step):
    cases = []
    for path in sorted(folder.glob("**/images/*")):
        root = path.parents[1]
        for mask in (root / "masks").glob(f"{path.stem}.*"):
            site = re.search(site_pattern, path.stem)[1] if root == folder else root.name
            nuclei = np.array(Image.open(mask).convert("L")) > 191
            cases.append(Case(site, read_image(path)[::step, ::step, :3], nuclei[::step, ::step]))
    return cases


def train(cases, augment, seed, steps):
    """Return a function from image to nuclei; `augment` takes a crop and its case's index."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    blocks = [
        [nn.Conv2d(inputs, 12, 3, padding=gap, dilation=gap), nn.BatchNorm2d(12), nn.ReLU()]
        for inputs, gap in [(3, 1), (12, 2), (12, 4)]
    ]
    network = nn.Sequential(*(layer for block in blocks for layer in block), nn.Conv2d(12, 1, 1))

    def logits(images):
        return network(torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 255)[:, 0]

    def example(index):
        top, left = rng.integers(np.subtract(cases[index].nuclei.shape, CROP - 1))
        window = np.s_[top : top + CROP, left : left + CROP]
        return augment(cases[index].image[window], int(index)), cases[index].nuclei[window]

    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps)
    for _ in range(steps):
        crops, truth = zip(*map(example, rng.integers(len(cases), size=BATCH)), strict=True)
        truth = torch.from_numpy(np.stack(truth)).float()
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits(crops), truth).backward()
        optimizer.step()
        schedule.step()
    network.eval().requires_grad_(False)
    return lambda image: logits([image])[0].numpy() > 0


def dice(predict, cases):
    pairs = ((predict(case.image), case.nuclei) for case in cases)
    return [2 * (found & truth).sum() / max(found.sum() + truth.sum(), 1) for found, truth in pairs]


class Experiment:
    """One training site. Each method takes a seed and returns the Dice of every test image."""

    def __init__(self, cases, site, options):
        self.options = options
        self.own = [case for case in cases if case.site == site]
        self.test = [case for case in cases if case.site != site]
        self.method = sr.DefaultEstimator(n_stains=options.stains, reference=options.reference)
        self.sources = self.bank(self.own)
        self.targets = self.bank(self.test)

    def bank(self, cases):
        images, sites = [case.image for case in cases], [case.site for case in cases]
        return sr.StainBank.fit(images, domains=sites, method=self.method)

    def augmented(self, augmenter, seed, test=None):
        def augment(crop, index):
            return augmenter(crop, source=self.sources[index])

        return dice(train(self.own, augment, seed, self.options.steps), test or self.test)

    def normalized(self, seed):
        normalizer = sr.Normalizer(self.method).fit([case.image for case in self.own])
        own = [Case(c.site, normalizer.transform(c.image), c.nuclei) for c in self.own]
        predict = train(own, lambda crop, _: crop, seed, self.options.steps)
        return dice(lambda image: predict(normalizer.transform(image)), self.test)

    def unseen(self, seed):
        """Test each half of the sites with a bank of the other half and the training site."""
        sites, scores = sorted({case.site for case in self.test}), []
        for held_out in filter(None, (sites[::2], sites[1::2])):
            bank = self.bank([case for case in self.own + self.test if case.site not in held_out])
            mixup = sr.StainMixup(bank, delta=self.options.delta, seed=seed)
            scores += self.augmented(mixup, seed, [c for c in self.test if c.site in held_out])
        return scores

    def methods(self):
        def using(make):
            return lambda seed: self.augmented(make(seed=seed), seed)

        bank, delta = self.targets, self.options.delta
        return {
            "None": using(partial(sr.HEDJitter, p=0)),
            "Default normalization": self.normalized,
            "HSV jitter": using(sr.HSVJitter),
            "HED jitter, strong": using(partial(sr.HEDJitter, "strong")),
            "Vector and density jitter": using(partial(sr.StainJitter, delta=delta)),
            "Mix-up as published": using(partial(sr.StainMixup.as_published, bank, delta=delta)),
            "Mix-up, default": using(partial(sr.StainMixup, bank, delta=delta)),
            "Mix-up, default, test site not in the bank": self.unseen,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--site", default=r"-(\w+)-", help="regex whose group is a name's site")
    parser.add_argument("--train-sites", type=int, default=2, help="the largest so many, in turn")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--step", type=int, default=2, help="use every so many pixels")
    parser.add_argument("--stains", type=int, default=2)
    parser.add_argument("--reference", help="a preset, such as giemsa")
    parser.add_argument("--delta", type=float, default=0.2)
    parser.add_argument("--match", default="", help="regex for the methods to run")
    options = parser.parse_args()
    torch.set_num_threads(1)

    cases = load(options.folder, options.site, options.step)
    counts = Counter(case.site for case in cases)
    if len(counts) < 2:
        parser.error(f"found images with masks from {len(counts)} sites; two or more are needed")
    sites = [site for site, _ in counts.most_common(options.train_sites)]
    experiments = [Experiment(cases, site, options).methods() for site in sites]
    print(f"Dice on other sites, with its 95% confidence interval over {options.seeds} seeds\n")
    print("| Method | " + " | ".join(f"Trained on {site}" for site in sites) + " | Mean |")
    print("|---|" + "--:|" * (len(sites) + 1))
    for name in filter(re.compile(options.match).search, experiments[0]):
        scores = [
            [np.mean(own[name](seed)) for seed in range(options.seeds)] for own in experiments
        ]
        cells = map(interval, [*scores, np.mean(scores, axis=0)])
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def interval(scores):
    reach = stats.sem(scores) * stats.t.ppf(0.975, len(scores) - 1)
    return f"{np.mean(scores):.3f} ± {reach:.3f}"


if __name__ == "__main__":
    main()
