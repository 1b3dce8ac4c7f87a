"""Each public name of each installed tool's stain modules is ours too, with the same signature."""

import importlib
import inspect
import pkgutil
from fnmatch import fnmatch

import pytest

from support import peers

#: Modules and packages that are about stains throughout.
WHOLE = [
    "staintools",
    "torchstain",
    "tiatoolbox.tools.stainaugment",
    "tiatoolbox.tools.stainextract",
    "tiatoolbox.tools.stainnorm",
    "histomicstk.preprocessing",
    "monai.apps.pathology.transforms.stain",
]
#: Mixed modules, with the patterns of their names for stains.
PARTLY = {
    "tiatoolbox.utils.exceptions": ["*NotSupportedError"],
    "tiatoolbox.utils.misc": ["*stain*", "*tissue_mask", "contrast_enhancer"],
    "tiatoolbox.utils.transforms": ["*2od", "od2*"],
    "monai.apps.pathology": ["*Stains*"],
    "monai.apps.pathology.transforms": ["*Stains*"],
    "skimage.color": ["*_stains", "*2hed", "hed2*", "rgb_from_*", "*_from_rgb"],
}
LEFT_OUT = {
    "torchstain.tf": "there is no TensorFlow back end",
    "histomicstk.preprocessing.tests": "the tool's own tests",
    "*.deconvolution_based_normalization.stain_color_map": "only imported there",
    "*.separate_stains_macenko_pca.argpercentile": "an inner step, which is not exported",
}


def is_wanted(name):
    is_private = name.rpartition(".")[2].startswith("_")
    return not is_private and not any(fnmatch(name, pattern) for pattern in LEFT_OUT)


def modules(name):
    module = importlib.import_module(name)
    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}."):
        if is_wanted(found.name):
            yield from modules(found.name)


def public_names(module):
    """What a module defines, and what a package gathers from its tool."""
    if hasattr(module, "__all__"):
        return module.__all__
    home = module.__name__.partition(".")[0] if hasattr(module, "__path__") else module.__name__
    return [
        name
        for name, value in vars(module).items()
        if is_wanted(f"{module.__name__}.{name}")
        and (isinstance(value, dict) or getattr(value, "__module__", "").startswith(home))
    ]


def parameters(function):
    try:
        signature = inspect.signature(function)
    except ValueError:
        return "that of a built-in"
    return [(p.name, p.default, p.kind) for p in signature.parameters.values()]


def methods(cls, root):
    """The names of those that it and its bases in the same part of the tool define."""
    for base in cls.__mro__:
        if base.__module__.startswith(root.rpartition(".")[0] or root):
            for name, _ in inspect.getmembers(base, inspect.isfunction):
                if name in vars(base) and (name == "__call__" or not name.startswith("_")):
                    yield name


def differences(module, names, root):
    counterpart = importlib.import_module(f"stainrs.compat.{module.__name__}")
    for name in names:
        path = f"{module.__name__}.{name}"
        theirs, ours = getattr(module, name), getattr(counterpart, name, None)
        if ours is None:
            yield f"{path} is missing"
        elif not callable(theirs):
            if type(ours) is not type(theirs):
                yield f"{path} is a {type(ours)}"
        elif inspect.isclass(theirs) != inspect.isclass(ours):
            yield f"{path} is of another kind"
        elif parameters(ours) != parameters(construction(theirs)):
            yield f"{path} takes {parameters(ours)}, not {parameters(construction(theirs))}"
        elif inspect.isclass(theirs):
            for method in methods(theirs, root):
                if parameters(getattr(ours, method, None)) != parameters(getattr(theirs, method)):
                    yield f"{path}.{method} takes other arguments"


def construction(theirs):
    """MONAI's `__new__` hides the arguments of `__init__`."""
    if inspect.isclass(theirs) and inspect.isfunction(theirs.__new__):
        return theirs.__init__.__get__(theirs)
    return theirs


@pytest.mark.parametrize("root", WHOLE)
def test_whole_modules(root):
    peers.require(root)
    if root == "torchstain":
        peers.require("torch")
    surface = {module: public_names(module) for module in modules(root)}
    print(f"{sum(map(len, surface.values()))} names in {len(surface)} modules")
    assert any(surface.values())
    assert [d for module, names in surface.items() for d in differences(module, names, root)] == []


@pytest.mark.parametrize("name", PARTLY)
def test_the_stain_names_of_mixed_modules(name):
    module = peers.require(name)
    names = [n for n in dir(module) if any(fnmatch(n, pattern) for pattern in PARTLY[name])]
    assert names
    assert list(differences(module, filter(is_wanted, names), name)) == []


@pytest.mark.parametrize(
    "path",
    [
        "monai.NormalizeHEStainsd",
        "skimage.rgb2hed",
        "tiatoolbox.exceptions.FileNotSupportedError",
        "tiatoolbox.stainaugment.StainAugmentor",
        "tiatoolbox.stainnorm.get_normalizer",
        "torchstain.normalizers.MacenkoNormalizer",
    ],
)
def test_short_paths(path):
    module, _, name = path.rpartition(".")
    assert callable(getattr(importlib.import_module(f"stainrs.compat.{module}"), name))
