"""An estimator's name and options, as the files of banks and normalizers hold them."""

from dataclasses import fields

from .. import _storage
from ..errors import StainTypeError
from ..profile import StainProfile
from . import BY_NAME, Estimator, as_estimator


def to_fields(estimator: Estimator) -> _storage.Fields:
    """Return what `from_fields` makes this estimator from again."""
    if type(BY_NAME.get(estimator.name)) is not type(estimator):
        raise StainTypeError(f"a file cannot name your {type(estimator).__name__}; use pickle")
    options = {field.name: getattr(estimator, field.name) for field in fields(estimator)}
    if options["reference"] is not None:
        options["reference"] = options["reference"].to_fields()
    return {"name": estimator.name, **options}


def from_fields(saved: _storage.Fields) -> Estimator:
    """Return the estimator that `to_fields` described."""
    options = dict(saved)
    if options.get("reference") is not None:
        options["reference"] = StainProfile.from_fields(options["reference"])
    return type(as_estimator(options.pop("name")))(**options)
