"""``stainrs estimate``."""

from pathlib import Path

import click

from .. import batch
from ..batch.outputs import protect
from ..batch.wording import printable
from ..profile import StainProfile
from . import options
from .printing import finish


@click.command()
@options.inputs
@options.output_file(".json", required=False)
@options.method()
@options.workers
def estimate(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    out: Path | None,
    overwrite: bool,
    method: str,
    reference: str | None,
    scheduler: str | None,
) -> None:
    """Find the stains of all inputs together.

    Prints one profile, which --out saves for use as a --target or --profile. For a profile of
    each input, see `stainrs bank` and `stainrs report`.

    \b
    Examples:
      stainrs estimate slide.svs
      stainrs estimate good-tiles/ --out target.json
      stainrs estimate smear.png --reference giemsa --method macenko
    """
    protect([out] if out else [], [], options.files_among(reference))
    result = batch.estimate(
        inputs,
        options.estimator(method, reference),
        out=out,
        overwrite=overwrite,
        exclude=exclude,
        scheduler=scheduler,
    )
    if result.value is not None:
        click.echo(_describe(result.value))
    finish(result.failures)


def _describe(profile: StainProfile) -> str:
    if profile.status == "blank" or profile.strength is None:
        return "status: blank"
    names = [printable(name) for name in profile.names]
    width = max(map(len, [*names, "white"]))
    lines = [f"{'':{width}}     red   green    blue  strength"]
    for name, vector, strength in zip(names, profile.vectors, profile.strength, strict=True):
        lines.append(f"{name:{width}}{''.join(f'{x:8.3f}' for x in vector)}{strength:10.3f}")
    lines.append(f"{'white':{width}}{''.join(f'{x:8.3f}' for x in profile.white)}")
    missing = f" ({printable(', '.join(profile.missing))})" if profile.missing else ""
    return "\n".join([*lines, f"status: {profile.status}{missing}"])
