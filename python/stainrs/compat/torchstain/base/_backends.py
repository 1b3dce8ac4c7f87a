"""Choosing a back end by name. PyTorch is imported only for its own."""

from importlib import import_module

from .... import _options


def class_for[T](backend: str, module: str, base: type[T]) -> type[T]:
    """Return the subclass of `base` in this back end's `module`."""
    backend = _options.choice("backend", backend, ("numpy", "torch"))
    classes = import_module(f"..{backend}.{module}", __package__)
    subclass: type[T] = getattr(classes, backend.title() + base.__name__)
    return subclass
