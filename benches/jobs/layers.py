"""The interfaces of loaders and networks, against the same job on an array."""

import numpy as np
import torch
from PIL import Image

import stainrs as sr
from jobs._peers import opencv_chain
from stainrs.torch import Recolor, Unmix
from timing import Race

SIZES = [32, 96, 256]
BATCH = 32

torch.set_num_threads(1)


def races(image, target):
    normalizer, he = sr.Normalizer().fit(target), sr.preset("he")
    mixup, source = sr.StainMixup(sr.StainBank.fit([image, target])), normalizer.estimate(image)
    picture = Image.fromarray(image)
    chain, array = {"OpenCV chain": lambda: opencv_chain(image)}, lambda: mixup(image, source=0)
    yield Race(
        "A PIL image in and out", lambda: mixup(picture, source=0), chain, 1.5, {"array": array}
    )

    images = np.stack([image] * BATCH)
    batch = torch.from_numpy(images).permute(0, 3, 1, 2).contiguous()
    layers = {
        "Recolor, source known": (
            Recolor(normalizer, source),
            lambda: normalizer(images, source=source),
        ),
        "Recolor, estimating": (Recolor(normalizer), lambda: normalizer(images)),
        "Recolor, Mix-up": (Recolor(mixup, 0), lambda: mixup(images, source=0)),
        "Unmix": (Unmix(he), lambda: sr.separate(images, he)),
    }
    tracked = (batch / 255).requires_grad_()
    for name, (layer, plain) in layers.items():
        gradient = {"with a gradient": lambda layer=layer: layer(tracked)}
        yield Race(
            f"{name}, {BATCH} tiles",
            lambda layer=layer: layer(batch),
            {"array": plain},
            0.5,
            gradient,
        )
