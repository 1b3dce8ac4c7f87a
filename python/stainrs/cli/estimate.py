"""``stainrs estimate``."""

from pathlib import Path

import click

from ..profile import StainProfile
from . import options
from .batch.inputs import find_inputs
from .batch.messages import Refusal, printable
from .batch.outputs import protect, protect_other_kinds
from .batch.staining import estimate_groups
from .batch.workers import Workers


@click.command()
@options.inputs
@options.output_file(".json", required=False)
@options.method("vahadane")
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
    found, estimator = find_inputs(inputs, exclude), options.estimator(method, reference)
    protect([out] if out else [], found, options.files_among(reference))
    if out and not overwrite:
        protect_other_kinds(out, '"stainrs.profile"')
    with Workers(scheduler) as workers:
        for profile in estimate_groups({"all": found}, estimator, workers).values():
            if profile.status == "blank" and out is not None:
                raise Refusal("the inputs show no tissue, so there is no profile to save")
            click.echo(_describe(profile))
            if out is not None:
                profile.save(out)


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
