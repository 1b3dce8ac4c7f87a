"""Augmenters."""

import albumentations
import numpy as np
import spams
import staintools
from skimage.color import hed2rgb, rgb2hed

import stainrs as sr
from jobs._peers import opencv_chain, optical_density
from timing import Race

RNG = np.random.default_rng(0)


def hed_round_trip(image):
    return (hed2rgb(rgb2hed(image) * RNG.uniform(0.8, 1.2, 3)) * 255).astype(np.uint8)


def spams_mixup(image, source, target):
    density = np.asfortranarray(optical_density(image).reshape(-1, 3).T)
    lasso = spams.lasso(density, np.asfortranarray(source.T), lambda1=0.01, pos=True, numThreads=1)
    mixed = source + RNG.random() * (target - source)
    od = lasso.toarray().T @ mixed * RNG.uniform(0.8, 1.2)
    return (255 * np.exp(-od)).astype(np.uint8).reshape(image.shape)


def races(image, target):
    bank = sr.StainBank.fit([image, target])
    source = bank[0]
    mixup, published = sr.StainMixup(bank), sr.StainMixup.as_published(bank)
    hed, jitter, hsv = sr.HEDJitter(), sr.StainJitter(), sr.HSVJitter()
    chain = {"OpenCV chain": lambda: opencv_chain(image)}
    he_stain = albumentations.HEStain(method="preset", preset="standard", p=1)
    libraries = {
        "scikit-image": lambda: hed_round_trip(image),
        "albumentations": lambda: he_stain(image=image),
    }
    yield Race("Mix-up", lambda: mixup(image, source=source), libraries, 25, {"memcpy": image.copy})
    yield Race("Mix-up, against hand tuning", lambda: mixup(image, source=source), chain, 5)
    yield Race("HED jitter", lambda: hed(image), chain, 5)
    yield Race("Stain jitter", lambda: jitter(image, source=source), chain, 5)
    vectors = source.vectors, bank[1].vectors
    recipe = {"SPAMS lasso": lambda: spams_mixup(image, *vectors)}
    yield Race("Mix-up as published", lambda: published(image, source=source), recipe, 75)
    peer = albumentations.HueSaturationValue(p=1)
    yield Race("HSV jitter", lambda: hsv(image), {"albumentations": lambda: peer(image=image)}, 2)
    randstainna = sr.RandStainNA.fit([image, target])
    reinhard = staintools.ReinhardColorNormalizer()
    reinhard.fit(target)
    transfer = {"StainTools Reinhard": lambda: reinhard.transform(image)}
    yield Race("RandStainNA", lambda: randstainna(image), transfer, 12)
