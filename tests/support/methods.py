"""Every estimator, normalizer and augmenter that the package exports, ready to be called.

A class that is added to the package is found here, and held to the rules for defaults unless it is
listed in `PUBLISHED`.
"""

import inspect
from functools import cache

import pytest

import stainrs as sr
from support.labs import LAB_B, LAB_C, tissue

PUBLISHED = {
    "Macenko",
    "Vahadane",
    "VariationalBayes(known)",
    "VariationalBayes(free)",
    "VariationalBayes(prior)",
    "Normalizer(macenko)",
    "Normalizer(vahadane)",
    "Normalizer(bayes)",
    "ReinhardNormalizer",
    "HistogramNormalizer",
    "StainMixup.as_published",
    "HEDJitter",
    "HSVJitter",
    "RandStainNA",
}


#: These apply their draw without looking at the image's staining.
WITHOUT_ESTIMATE = {"HEDJitter", "HSVJitter"}


def _exported(base):
    classes = (value for value in vars(sr).values() if inspect.isclass(value))
    return [kind for kind in classes if issubclass(kind, base) and not inspect.isabstract(kind)]


def _augmenter(make):
    examples = [tissue(LAB_B, seed=5), tissue(LAB_C, seed=6)]
    if hasattr(make, "fit"):
        return make.fit(examples, seed=0)
    needs_bank = "bank" in inspect.signature(make).parameters
    return make(sr.StainBank.fit(examples), seed=0) if needs_bank else make(seed=0)


ESTIMATORS = {
    kind.__name__: kind() for kind in _exported(sr.Estimator) if kind is not sr.CustomEstimator
}
NORMALIZERS = {kind.__name__: kind for kind in _exported(sr.BaseNormalizer)} | {
    f"Normalizer({estimator.name})": lambda name=estimator.name: sr.Normalizer(name)
    for estimator in ESTIMATORS.values()
    if estimator.name != "default"
}
ESTIMATORS |= {
    f"VariationalBayes({mode})": sr.VariationalBayes(mode=mode, reference="he")
    for mode in ("known", "free", "prior")
}
AUGMENTERS = {kind.__name__: kind for kind in _exported(sr.Augmenter)}
AUGMENTERS |= {
    f"{name}.as_published": kind.as_published
    for name, kind in AUGMENTERS.items()
    if hasattr(kind, "as_published")
}
assert {*ESTIMATORS, *NORMALIZERS, *AUGMENTERS} >= PUBLISHED


@cache
def fitted(name):
    """The normalizer or augmenter of this name, aimed at stainings unlike `tissue()`'s."""
    if name in NORMALIZERS:
        return NORMALIZERS[name]().fit(tissue(LAB_B, seed=5))
    return _augmenter(AUGMENTERS[name])


def recolor(name, images, draw=0, **options):
    """Call a normalizer, or an augmenter with the same draw for every image."""
    method = fitted(name)
    if name in NORMALIZERS:
        return method.transform(images, **options)
    return method.apply(images, method.sample(draw), **options)


def source_for(name, image):
    return getattr(fitted(name), "estimate", sr.estimate)(image)


def _every(names, *, default=False):
    chosen = [name for name in names if not (default and name in PUBLISHED)]
    return pytest.mark.parametrize("name", chosen)


every_estimator = _every(ESTIMATORS)
every_normalizer = _every(NORMALIZERS)
every_augmenter = _every(AUGMENTERS)
every_recolorer = _every([*NORMALIZERS, *AUGMENTERS])
every_estimating_recolorer = _every([*NORMALIZERS, *sorted(AUGMENTERS.keys() - WITHOUT_ESTIMATE)])
default_estimators = _every(ESTIMATORS, default=True)
default_normalizers = _every(NORMALIZERS, default=True)
default_augmenters = _every(AUGMENTERS, default=True)
default_recolorers = _every([*NORMALIZERS, *AUGMENTERS], default=True)
