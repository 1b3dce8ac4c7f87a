"""The same transforms, on the values of some keys of a dictionary."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from .......errors import OptionError, StainKeyError
from ......_shared import ShowsOptions
from .array import MAX_CREF, TARGET_HE, ExtractHEStains, NormalizeHEStains

type Keys = Hashable | Iterable[Hashable]


class MapTransform(ShowsOptions):
    """Changes the values of `keys`, which is one key or several."""

    def __init__(self, keys: Keys, allow_missing_keys: bool) -> None:
        is_several = isinstance(keys, Iterable) and not isinstance(keys, str | bytes)
        self.keys = tuple(keys) if is_several else (keys,)  # type: ignore[arg-type]
        if not self.keys:
            raise OptionError("keys must name at least one key")
        self.allow_missing_keys = allow_missing_keys

    def apply(self, change: Callable[[Any], Any], data: Mapping[Any, Any]) -> dict[Any, Any]:
        """Return a copy of `data` in which the value of each key has gone through `change`."""
        missing = [key for key in self.keys if key not in data]
        if missing and not self.allow_missing_keys:
            raise StainKeyError(f"the data lack {missing[0]!r}, and allow_missing_keys is false")
        return {key: change(value) if key in self.keys else value for key, value in data.items()}


class ExtractHEStainsd(MapTransform):
    """Replaces the image of each of `keys` with what `ExtractHEStains` gives."""

    def __init__(
        self,
        keys: Keys,
        tli: float = 240,
        alpha: float = 1,
        beta: float = 0.15,
        max_cref: ArrayLike = MAX_CREF,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.extractor = ExtractHEStains(tli, alpha, beta, max_cref)

    def __call__(self, data: Mapping[Any, Any]) -> dict[Any, Any]:
        """Return a new dictionary."""
        return self.apply(self.extractor, data)


class NormalizeHEStainsd(MapTransform):
    """Replaces the image of each of `keys` with what `NormalizeHEStains` gives."""

    def __init__(
        self,
        keys: Keys,
        tli: float = 240,
        alpha: float = 1,
        beta: float = 0.15,
        target_he: ArrayLike = TARGET_HE,
        max_cref: ArrayLike = MAX_CREF,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.normalizer = NormalizeHEStains(tli, alpha, beta, target_he, max_cref)

    def __call__(self, data: Mapping[Any, Any]) -> dict[Any, Any]:
        """Return a new dictionary."""
        return self.apply(self.normalizer, data)


ExtractHEStainsD = ExtractHEStainsDict = ExtractHEStainsd
NormalizeHEStainsD = NormalizeHEStainsDict = NormalizeHEStainsd
