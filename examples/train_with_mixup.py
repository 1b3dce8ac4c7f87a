"""Train a small network to find nuclei at one lab, and test it at another, with Stain Mix-up.

Mix-up is the first layer of the network, so it runs wherever the batch is, and only in training.
The script needs PyTorch, and makes synthetic tiles; replace `make_tiles` with your data.
"""

import argparse

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

import stainrs as sr
from stainrs.torch import Recolor

# Each lab's hematoxylin and eosin, and how deeply it stains with them.
LABS = {
    "ours": ([[0.68, 0.69, 0.24], [0.16, 0.92, 0.36]], (1.0, 0.7)),
    "partner": ([[0.50, 0.77, 0.40], [0.33, 0.83, 0.45]], (0.7, 1.7)),
}
DEVICE = torch.accelerator.current_accelerator(check_available=True) or "cpu"


def make_tiles(lab, seeds):
    vectors, depth = LABS[lab]
    for seed in seeds:
        concentrations = sr.datasets.synthetic_tissue((96, 96), seed=seed).concentrations
        image = sr.od_to_rgb(concentrations * depth @ sr.StainProfile(vectors).vectors)
        yield image.transpose(2, 0, 1), (concentrations[..., 0] > 0.6).astype("float32")


def train(tiles, first_layer, epochs):
    torch.manual_seed(0)
    layers = [nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 1, 1)]
    network = nn.Sequential(first_layer, *layers).to(DEVICE)
    optimizer = torch.optim.AdamW(network.parameters(), 0.02)
    for _ in range(epochs):
        for images, nuclei in DataLoader(tiles, 8, shuffle=True):
            optimizer.zero_grad()
            logits = network(images.to(DEVICE) / 255)[:, 0]
            nn.functional.binary_cross_entropy_with_logits(logits, nuclei.to(DEVICE)).backward()
            optimizer.step()
    return network.eval()


def dice(network, tiles):
    images, nuclei = next(iter(DataLoader(tiles, len(tiles))))
    found = network(images.to(DEVICE) / 255)[:, 0].cpu() > 0
    return float(2 * (found * nuclei).sum() / (found.sum() + nuclei.sum()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=25)
    epochs = parser.parse_args().epochs

    labelled = list(make_tiles("ours", range(48)))
    unlabelled = list(make_tiles("partner", range(100, 108)))
    test = list(make_tiles("partner", range(200, 216)))

    # The bank sees the training tiles and a few unlabelled ones of the partner, but no test tile.
    slides = np.repeat(["our slide", "their slide"], [len(labelled), len(unlabelled)])
    bank = sr.StainBank.fit(labelled + unlabelled, groups=slides)
    # The slide of the training tiles is known, so none of them has to be estimated.
    mixup = Recolor(sr.StainMixup(bank, seed=0), source="our slide")

    for name, layer in [("none", nn.Identity()), ("Stain Mix-up", mixup)]:
        network = train(labelled, layer, epochs)
        print(f"Dice at the partner lab, augmentation {name}: {dice(network, test):.3f}")


if __name__ == "__main__":
    main()
