"""Make a normalizer from ``--target``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import _storage
from ..batch.inputs import find_inputs
from ..batch.paths import regular_file
from ..batch.targets import fit_to_inputs
from ..errors import OptionError, ProfileError
from ..normalize import (
    BaseNormalizer,
    HistogramNormalizer,
    Normalizer,
    ReinhardNormalizer,
    load_normalizer,
)
from ..profile import StainProfile
from . import options

_COLOUR_TRANSFERS = {"reinhard": ReinhardNormalizer, "histogram": HistogramNormalizer}
NORMALIZERS = (*options.ESTIMATORS, *_COLOUR_TRANSFERS)
TARGET_HELP = "The staining to match: an image, slide or folder, or a saved profile or normalizer."


def fit_normalizer(
    target: Path, method: str | None, reference: str | None, exclude: Sequence[str]
) -> tuple[BaseNormalizer[Any], list[Path]]:
    """Return the fitted normalizer, and the files that it was made from."""
    is_saved = target.suffix.lower() == ".json"
    if is_saved and _storage.read(regular_file(target))["format"] != "stainrs.profile":
        if method or reference:
            raise OptionError(f"{target} is a whole normalizer; leave out --method and --reference")
        return load_normalizer(target), [target]
    normalizer = _unfitted(method, reference)
    try:
        if is_saved:
            return normalizer.fit(_saved_profile(target, method)), [target]
        # A target that is named outright is meant, whatever the patterns say.
        found = find_inputs(target, exclude if target.is_dir() else ())
        return fit_to_inputs(normalizer, found), [item.path for item in found]
    except ProfileError as error:
        raise ProfileError(f"cannot use {target} as the target: {error}") from error


def _saved_profile(path: Path, method: str | None) -> StainProfile:
    profile = StainProfile.load(path)
    if method in _COLOUR_TRANSFERS:
        raise ProfileError(f"--method {method} needs an image, slide or folder, not a profile")
    if method is not None and profile.method not in (None, method):
        raise ProfileError(
            f"it comes from {profile.method}; make it with `stainrs estimate --method {method}`"
        )
    return profile


def _unfitted(method: str | None, reference: str | None) -> BaseNormalizer[Any]:
    stains = options.stains(reference) if reference else None
    if method in _COLOUR_TRANSFERS:
        return _COLOUR_TRANSFERS[method](reference=stains)
    return Normalizer(method or "default", reference=stains)
