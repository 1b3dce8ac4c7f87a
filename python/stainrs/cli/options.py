"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..batch.paths import regular_file
from ..batch.staining import DEFAULT_METHOD, expecting
from ..errors import OptionError
from ..estimators import Estimator
from ..files.write import DEFAULT_QUALITY
from ..profile import StainProfile
from ..profile.presets import preset, preset_names
from ..threads import set_num_threads

type Decorator = Callable[[Any], Any]


class _Filled(click.ParamType[Any]):
    """Refuses the empty value that an unset variable leaves, which would mean something else."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("it is empty", param, ctx)
        return super().convert(value, param, ctx)


class _Text(_Filled):
    name = "text"


class FilledPath(_Filled, click.Path):
    """A path that is not empty."""


ESTIMATORS = ("default", "vahadane", "macenko", "bayes")
TEXT = _Text()
EXISTING_PATH = FilledPath(exists=True, path_type=Path)
EXISTING_FILE = FilledPath(exists=True, dir_okay=False, path_type=Path)


def _all_of(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _use_threads(context: click.Context, option: click.Parameter, count: int | None) -> None:
    if count is not None:
        set_num_threads(count)


inputs = _all_of(
    # Readability is not checked here, so that one locked file does not stop the others.
    click.argument(
        "inputs",
        metavar="INPUT...",
        nargs=-1,
        required=True,
        type=FilledPath(readable=False, path_type=Path),
    ),
    click.option(
        "--exclude",
        metavar="PATTERN",
        multiple=True,
        help="Pass over files and folders of this name, such as masks or '*_mask.png'. Repeatable.",
    ),
)
output_folder = _all_of(
    click.option(
        "--out",
        metavar="FOLDER",
        required=True,
        type=FilledPath(file_okay=False, path_type=Path),
        help="Where results go. Run the same command again to resume.",
    ),
    click.option(
        "--overwrite",
        is_flag=True,
        help="Replace files there that were not made from these inputs.",
    ),
)
per_folder = click.option(
    "--per-folder",
    is_flag=True,
    help="Pool the images of each folder into one profile, as for tiles of one slide.",
)
reference = click.option(
    "--reference",
    metavar="PRESET_OR_JSON",
    type=TEXT,
    help=f"The expected stains, if neither H&E nor H-DAB: {', '.join(preset_names())}.",
)
storage = _all_of(
    click.option(
        "--quality",
        type=click.IntRange(1, 100),
        default=DEFAULT_QUALITY,
        show_default=True,
        help="Of JPEG and lossy WebP output.",
    ),
    click.option(
        "--compression",
        type=click.Choice(["jpeg", "lossless"]),
        help="For slides. By default JPEG, unless the slide was stored without loss.",
    ),
    click.option("--ome", is_flag=True, help="Write slides as OME-TIFF, NAME.ome.tif."),
)
workers = _all_of(
    click.option(
        "--threads",
        type=click.IntRange(min=1),
        callback=_use_threads,
        expose_value=False,
        help="By default one for each core.",
    ),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        type=TEXT,
        help="Spread the files over a Dask cluster that sees them under the same paths.",
    ),
)


def method(default: str = DEFAULT_METHOD) -> Decorator:
    """Add ``--method`` and ``--reference``, which `estimator` puts together."""
    choice = click.Choice(ESTIMATORS)
    return _all_of(
        click.option(
            "--method", type=choice, default=default, show_default=True, help="How to find stains."
        ),
        reference,
    )


def output_file(suffix: str, *, required: bool = True) -> Decorator:
    """Add ``--out`` for a single file. Insisting on its suffix keeps it from being an image."""

    def check(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
        if path is not None and path.resolve().suffix.lower() != suffix:
            raise click.BadParameter(f"the name must end in {suffix}")
        return path

    out = click.option(
        "--out",
        metavar=f"FILE{suffix}",
        required=required,
        type=FilledPath(dir_okay=False, path_type=Path),
        callback=check,
        help="The file to write.",
    )
    overwrite = click.option("--overwrite", is_flag=True, help="Replace a file of another kind.")
    return _all_of(out, overwrite)


def estimator(method: str, reference: str | None) -> Estimator:
    """Return the estimator that ``--method`` and ``--reference`` ask for."""
    return expecting(None if reference is None else stains(reference), method)


def stains(name: str) -> StainProfile:
    """Return a preset, or the profile in a file."""
    if name in preset_names():
        return preset(name)
    if not regular_file(name).exists():
        raise OptionError(f"{name} is neither a file nor one of {', '.join(preset_names())}")
    return StainProfile.load(name)


def files_among(*names: str | Path | None) -> list[Path]:
    """Return the option values that are files, which the run must not overwrite."""
    return [Path(name) for name in names if name is not None and Path(name).is_file()]
