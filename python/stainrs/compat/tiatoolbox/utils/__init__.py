"""The helpers that have to do with stains."""

from . import exceptions, misc, transforms

__all__ = ["exceptions", "misc", "transforms"]
