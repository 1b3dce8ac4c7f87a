"""``stainrs bank``."""

from pathlib import Path

import click

from ..augment import StainBank
from . import options
from .batch.inputs import find_inputs
from .batch.messages import Refusal, counted, say
from .batch.outputs import protect, protect_other_kinds
from .batch.staining import estimate_groups, group_inputs
from .batch.workers import Workers


@click.command()
@options.inputs
@options.output_file(".json")
@options.per_folder
@options.method("vahadane")
@options.workers
def bank(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    out: Path,
    per_folder: bool,
    overwrite: bool,
    method: str,
    reference: str | None,
    scheduler: str | None,
) -> None:
    """Collect the stains of a cohort, for Mix-up.

    Each image or slide gets a profile, under its name. Each top folder is a domain, such as a
    hospital, and Mix-up draws evenly across domains.

    \b
    Examples:
      stainrs bank hospital-a/ hospital-b/ --out bank.json
      stainrs bank tiles/ --per-folder --out bank.json
    """
    found, estimator = find_inputs(inputs, exclude), options.estimator(method, reference)
    protect([out], found, options.files_among(reference))
    if not overwrite:
        protect_other_kinds(out, '"stainrs.bank"')
    groups = group_inputs(found, per_folder=per_folder)
    with Workers(scheduler) as workers:
        profiles = estimate_groups(groups, estimator, workers)
        blank = sum(profile.status == "blank" for profile in profiles.values())
        if blank == len(profiles):
            raise Refusal("no readable input shows tissue, so there is no bank to save")
        tops = {key: groups[key][0].folder.partition("/")[0] for key in profiles}
        domains = {key: key if top == "." else top for key, top in tops.items()}
        StainBank(profiles, domains=domains, method=estimator).save(out)
        say(
            f"Saved {counted(len(profiles), 'profile')} ({blank:,} blank) "
            f"in {counted(len(set(domains.values())), 'domain')} to {out}."
        )
