"""Separation with known vectors."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from skimage.color import rgb2hed

import stainrs as sr
from timing import Race

if not find_spec("macenko_pca"):
    print("macenko-pca, the fastest peer in deconvolution, is left out: it is not installed")


def races(image, target):
    for name, label in [("he", "two"), ("hed", "three")]:
        stains = sr.preset(name)
        square = [*stains.vectors, np.cross(*stains.vectors[:2])][:3]
        columns = np.transpose(square).astype(np.float32)
        peers = {"scikit-image": lambda: rgb2hed(image)}
        if find_spec("macenko_pca"):
            from macenko_pca import rgb_color_deconvolution

            peers["macenko-pca"] = partial(rgb_color_deconvolution, image, columns)
        job = f"Deconvolution, {label} known stains"
        yield Race(job, lambda p=stains: sr.separate(image, p), peers, 12, {"memcpy": image.copy})
