"""``stainrs demo``."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from .. import (
    StainBank,
    StainMixup,
    StainProfile,
    datasets,
    estimate,
    od_to_rgb,
    rgb_to_od,
    separate,
)
from ..augment.mixup import MixupParams
from ..batch.outputs import claim_files
from ..batch.paths import regular_file
from ..files import read_image
from ..files.picture import Picture
from ..files.write import encode
from .options import FilledPath

type Panel = tuple[str, NDArray[Any]]

#: Made-up labs that span the usual look of H&E: their vectors, and how strongly they stain.
_LABS = {
    "bluish": ([[0.70, 0.68, 0.20], [0.30, 0.90, 0.28]], (1.2, 0.8)),
    "reddish": ([[0.50, 0.76, 0.42], [0.14, 0.82, 0.55]], (1.0, 1.3)),
    "faded": ([[0.58, 0.74, 0.33], [0.22, 0.84, 0.48]], (0.6, 0.6)),
    "deep purple": ([[0.58, 0.76, 0.27], [0.33, 0.88, 0.33]], (1.6, 1.3)),
}
_SIDE, _MARGIN, _CAPTION = 320, 8, 26


@click.command()
@click.argument("image", required=False, type=FilledPath(dir_okay=False, path_type=Path))
@click.option(
    "--out",
    type=FilledPath(file_okay=False, path_type=Path),
    default="demo",
    show_default=True,
    help="The folder for the picture.",
)
@click.option("--overwrite", is_flag=True, help="Replace a picture that the demo did not draw.")
def demo(image: Path | None, out: Path, overwrite: bool) -> None:
    """Separate and mix up the stains of one H&E image, and draw the results.

    Without IMAGE it uses synthetic tissue.

    \b
    Examples:
      stainrs demo --out demo/
      stainrs demo tile.png --out demo/
    """
    if image is None:
        pixels = datasets.synthetic_tissue((512, 512), seed=3).image
    else:
        pixels = read_image(regular_file(image))
    result, separating = _timed(lambda: separate(pixels))
    profile = result.profile
    stains = [(name, result.render(name)) for name in profile.names]
    residual = np.abs(result.residual(pixels))
    top = [("input", pixels), *stains, ("unexplained, 4x", od_to_rgb(4 * residual))]

    bottom, mixing = [], []
    for name in _LABS:
        mixup = StainMixup(StainBank([_lab_profile(name)]))
        params = MixupParams(choice=0, weight=0.8, gain=(1, 1, 1))
        mixed, seconds = _timed(partial(mixup.apply, pixels, params, source=profile))
        bottom.append((f"mix-up towards a {name} lab", mixed))
        mixing.append(seconds)

    path = out / ("demo.png" if image is None else f"{image.stem}-demo.png")
    with claim_files(out, [path.name], maker="demo", overwrite=overwrite) as write:
        write(path.name, bytes(encode(Picture(_sheet([top, bottom]), "png"))))
    for name, vector in zip(profile.names, profile.vectors, strict=True):
        click.echo(
            f"{name:12} {vector.round(3)}{' (too weak to measure)' * (name in profile.missing)}"
        )
    click.echo(f"{'white':12} {profile.white.round(3)}")
    click.echo(f"{'size':12} {pixels.shape[1]}x{pixels.shape[0]}")
    click.echo(f"{'separation':12} {1000 * separating:.2f} ms")
    click.echo(f"{'mix-up':12} {1000 * min(mixing):.2f} ms")
    click.echo(f"wrote {path}")


def _timed[T](call: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def _lab_profile(name: str) -> StainProfile:
    """Estimate synthetic tissue as one of the labs would stain it."""
    vectors, strength = _LABS[name]
    concentrations = datasets.synthetic_tissue((192, 192), seed=3).concentrations
    return estimate(
        od_to_rgb(concentrations * strength @ StainProfile(vectors).vectors, white=0.97)
    )


def _sheet(rows: Sequence[Sequence[Panel]]) -> NDArray[np.uint8]:
    """Lay the panels out in a grid, each under its caption."""
    width, height = _SIDE + _MARGIN, _SIDE + _CAPTION
    size = (width * max(map(len, rows)) + _MARGIN, height * len(rows) + _MARGIN)
    sheet = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for row, panels in enumerate(rows):
        for column, (caption, pixels) in enumerate(panels):
            left, top = _MARGIN + column * width, row * height
            draw.text((left, top + 5), caption, "black", font)
            panel = Image.fromarray(od_to_rgb(rgb_to_od(pixels, channel_axis=-1), channel_axis=-1))
            sheet.paste(ImageOps.contain(panel, (_SIDE, _SIDE)), (left, top + _CAPTION))
    return np.asarray(sheet)
