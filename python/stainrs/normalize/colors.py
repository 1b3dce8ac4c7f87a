"""The description of a staining that needs no model of stains."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core, _options, _storage
from ..errors import ProfileError


class TissueColors:
    """The colours of tissue and glass, as Reinhard's method or histogram matching see them.

    It is what those normalizers' ``estimate`` returns, and is immutable.

    Examples
    --------
    >>> import stainrs as sr
    >>> colors = sr.ReinhardNormalizer().estimate(sr.datasets.synthetic_tissue().image)
    >>> colors.status, colors.statistics.shape
    ('ok', (2, 3))
    """

    __slots__ = ("_method", "native")

    def __init__(self, native: _core.normalize.Colors, method: str) -> None:
        self.native, self._method = native, method

    @property
    def method(self) -> str:
        """``"reinhard"`` or ``"histogram"``."""
        return self._method

    @property
    def statistics(self) -> NDArray[np.float64]:
        """Rows of three numbers; none if the image was blank.

        For Reinhard's method, the mean and the standard deviation of CIELAB's L, a and b. For
        histogram matching, 13 quantiles of red, green and blue in 0..1, from dark to light.
        """
        return np.reshape(self.native.rows, (-1, 3))

    @property
    def white(self) -> NDArray[np.float64]:
        """The RGB colour of bare glass, in fractions of full scale."""
        return np.array(self.native.white)

    @property
    def bits(self) -> int | None:
        """How many bits the uint16 images had that `white` belongs to; None for other dtypes."""
        return self.native.bits

    @property
    def status(self) -> Literal["ok", "blank"]:
        """``"blank"`` if there was too little tissue to measure."""
        return "ok" if self.native.rows else "blank"

    @property
    def diagnostics(self) -> Mapping[str, float]:
        """How much tissue was found."""
        return {"tissue_pixels": self.native.tissue_pixels}

    def save(self, path: _storage.PathLike) -> None:
        """Write the colours to a JSON file."""
        _storage.save(path, "colors", self.to_fields())

    @classmethod
    def load(cls, path: _storage.PathLike) -> TissueColors:
        """Read colours that `save` wrote."""
        return _storage.load(path, "colors", cls.from_fields)

    def to_fields(self) -> _storage.Fields:
        """Return what a file holds of the colours."""
        native = self.native
        fields = {
            "method": self._method,
            "statistics": native.rows,
            "white": native.white,
            "tissue_pixels": native.tissue_pixels,
        }
        return fields if native.bits is None else fields | {"bits": native.bits}

    @classmethod
    def from_fields(cls, fields: _storage.Fields) -> TissueColors:
        """Return the colours that `to_fields` described."""
        method = _options.choice("method", fields["method"], ["reinhard", "histogram"])
        bounds = (-200, 200) if method == "reinhard" else (0, 2)
        rows = [
            [_options.number("a statistic", value, *bounds) for value in row]
            for row in fields["statistics"]
        ]
        if method == "histogram" and (np.diff(rows, axis=0) < 0).any():
            raise ProfileError("the quantiles must rise from row to row")
        if method == "reinhard" and any(min(deviations) < 0 for deviations in rows[1:]):
            raise ProfileError("a standard deviation is negative")
        white = _options.white_point(fields["white"])
        pixels = _options.number("tissue_pixels", fields["tissue_pixels"])
        bits = _options.saved_bits(fields.get("bits"))
        return cls(_core.normalize.Colors(method, rows, white, pixels, bits), method)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_fields, (self.to_fields(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TissueColors) and self.to_fields() == other.to_fields()

    def __hash__(self) -> int:
        return hash((self._method, *map(tuple, self.native.rows)))

    def __repr__(self) -> str:
        white = self.white.round(3).tolist()
        return f"TissueColors(method={self._method!r}, white={white}, status={self.status!r})"
