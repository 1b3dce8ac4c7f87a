"""Synthetic tissue whose true stains are known."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _options
from .errors import OptionError, StainTypeError
from .images.inputs import Form
from .profile import StainProfile

__all__ = ["SyntheticTissue", "synthetic_tissue"]

#: As hematoxylin and eosin look through a typical scanner; Ruifrok's eosin is far more saturated.
_TYPICAL_HE = StainProfile(
    [[0.62, 0.73, 0.29], [0.19, 0.88, 0.43]], names=["hematoxylin", "eosin"], white=0.97
)
_MAX_SIDE = 8192
_NUCLEUS_SPACING = 21
_NOISE = 0.008


class SyntheticTissue(NamedTuple):
    """An image and the truth behind it."""

    #: uint8, ``(height, width, 3)``.
    image: NDArray[np.uint8]
    #: float32, ``(height, width, n_stains)``, without the image's noise.
    concentrations: NDArray[np.float32]


def synthetic_tissue(
    shape: tuple[int, int] = (256, 256), *, profile: StainProfile | None = None, seed: int = 0
) -> SyntheticTissue:
    """Draw glands in fibrous stroma, as at 20x, with their true concentrations.

    Parameters
    ----------
    shape
        Height and width, each up to 8192.
    profile
        The stains and white point; typical H&E by default. The first stain colours nuclei, the
        second cytoplasm and stroma, and a third scattered round cells.
    seed
        The same seed gives the same tissue, whatever the profile.

    Examples
    --------
    >>> image, concentrations = synthetic_tissue((64, 96), seed=1)
    >>> image.shape, concentrations.shape
    ((64, 96, 3), (64, 96, 2))
    """
    if not isinstance(shape, tuple | list) or len(shape) != 2:
        raise OptionError(f"shape must be (height, width), not {shape!r}")
    height, width = (_options.integer("a side", side, 1, _MAX_SIDE) for side in shape)
    profile = _TYPICAL_HE if profile is None else profile
    if not isinstance(profile, StainProfile):
        raise StainTypeError(f"profile must be a StainProfile, not {type(profile).__name__}")
    rng = np.random.default_rng(_options.integer("seed", seed))
    stains = _draw_stains(rng, (height, width))[: profile.n_stains]
    concentrations = np.stack(stains, axis=-1).astype(np.float32)
    density = concentrations @ profile.vectors.astype(np.float32)
    density += _NOISE * rng.standard_normal(density.shape, np.float32)
    render = _core.Pipeline.render(profile.native.at_bits(None).white)
    return SyntheticTissue(Form("array", np.uint8, False).make(render, density), concentrations)


def _draw_stains(rng: np.random.Generator, shape: tuple[int, int]) -> list[NDArray[np.floating]]:
    # Contours of one smooth field nest stroma, epithelium and lumen, and steer the fibres.
    relief = _field(rng, shape, 26) + 0.08 * _field(rng, shape, 4)
    epithelium, lumen = _step(relief - 0.15, 0.05), _step(relief - 1.25, 0.04)
    grain = _field(rng, shape, 0.9)
    fibres = np.sin(24 * relief + 2.2 * _field(rng, shape, 5)) + 0.5 * _field(rng, shape, 1.6)
    stroma = _step(fibres + 1.15, 0.22) * (0.72 + 0.2 * np.tanh(fibres))
    cytoplasm = 0.46 + 0.06 * _field(rng, shape, 3) + 0.035 * grain
    nuclei = _cells(rng, relief, _NUCLEUS_SPACING, inside=0.95, outside=0.22)
    round_cells = _cells(rng, relief, 2 * _NUCLEUS_SPACING, inside=0.3, outside=0.6)
    in_nucleus, tissue = np.minimum(nuclei / 0.7, 1), 1 - lumen
    first = nuclei * (1.35 + 0.2 * grain) + 0.17 * epithelium * (1 - in_nucleus)
    second = (epithelium * cytoplasm + (1 - epithelium) * stroma) * (1 - 0.95 * in_nucleus)
    third = round_cells * (1 - in_nucleus) * (1 + 0.06 * grain)
    return [np.maximum(stain * tissue, 0) for stain in (first, second, third)]


def _field(rng: np.random.Generator, shape: tuple[int, int], scale: float) -> NDArray[np.floating]:
    """Return Gaussian noise of unit variance, blurred over `scale` pixels."""
    rows, columns = (max(side, int(8 * scale)) for side in shape)
    frequency = np.fft.fftfreq(rows)[:, None] ** 2 + np.fft.rfftfreq(columns) ** 2
    blur = np.exp(-2 * (np.pi * scale) ** 2 * frequency)
    spectrum = np.fft.rfft2(rng.standard_normal((rows, columns))) * blur
    field = np.fft.irfft2(spectrum, (rows, columns))
    return np.asarray((field - field.mean()) / field.std(), np.float32)[: shape[0], : shape[1]]


def _step(values: NDArray[np.floating], softness: float) -> NDArray[np.floating]:
    return np.asarray(0.5 + 0.5 * np.tanh(values / (2 * softness)))


def _cells(
    rng: np.random.Generator,
    relief: NDArray[np.floating],
    spacing: int,
    *,
    inside: float,
    outside: float,
) -> NDArray[np.floating]:
    """Scatter ellipses, with these chances inside and outside the epithelium."""
    reach = 14
    height, width = relief.shape
    canvas = np.zeros((height + 2 * reach, width + 2 * reach), np.float32)
    y, x = np.mgrid[-reach:reach, -reach:reach]
    grid = np.mgrid[0:height:spacing, 0:width:spacing].reshape(2, -1).T
    centres = np.minimum(
        grid + rng.integers(4 * spacing // 5, size=grid.shape), [height - 1, width - 1]
    )
    for row, column in centres:
        is_inside = relief[row, column] > 0.15
        if rng.random() > (inside if is_inside else outside) or relief[row, column] > 1.15:
            continue
        length, turn, darkness = rng.uniform([6.5, 0, 0.7], [9.5, np.pi, 1.25])
        breadth = length * (rng.uniform(0.65, 0.9) if is_inside else rng.uniform(0.35, 0.6))
        along, across = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
        radius = np.hypot(along / length, across / breadth)
        window = canvas[row : row + 2 * reach, column : column + 2 * reach]
        np.maximum(
            window, darkness * _step(1 - radius, 0.05) * (0.85 + 0.25 * radius**2), out=window
        )
    return canvas[reach:-reach, reach:-reach]
