"""Imports the tools' stain modules, unchanged, without the toolboxes around them.

tiatoolbox, HistomicsTK and MONAI import all of themselves on the way, which needs several GB of
packages and older versions than ours. This way they can be installed with `--no-deps`.
"""

import importlib
import sys
from importlib.util import find_spec, module_from_spec
from unittest import mock

#: For each tool, the packages whose `__init__` is not run.
HOLLOW = {
    "histomicstk": ["histomicstk"],
    "tiatoolbox": ["tiatoolbox.tools", "tiatoolbox.utils"],
}
#: For each tool, what its stain modules import but do not use for images in memory.
UNUSED = {
    "histomicstk": ["large_image", "histomicstk.utils.girder_convenience_utils"],
    # It needs TorchScript, which PyTorch has dropped.
    "monai": ["monai.networks.nets.dints"],
    "tiatoolbox": ["requests", "zarr", "tiatoolbox.annotation.storage"],
}


def load(name):
    """Return a tool's module, or raise `ModuleNotFoundError`."""
    tool = name.partition(".")[0]
    if find_spec(tool) is None:
        raise ModuleNotFoundError(f"No module named {tool!r}", name=tool)
    for package in HOLLOW.get(tool, []):
        if package not in sys.modules:
            sys.modules[package] = module_from_spec(find_spec(package))
    unused = [module for module in UNUSED.get(tool, []) if module not in sys.modules]
    sys.modules.update({module: mock.MagicMock() for module in unused})
    try:
        return importlib.import_module(name)
    finally:
        for module in unused:
            del sys.modules[module]


def require(name):
    """Return a tool's module, or skip the tests that need it."""
    import pytest

    try:
        return load(name)
    except ModuleNotFoundError as error:
        reason = f"{name} needs {error.name}, which `make test-loaders` installs"
        return pytest.skip(reason, allow_module_level=True)
