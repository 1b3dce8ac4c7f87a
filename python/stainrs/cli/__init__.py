"""The ``stainrs`` command."""

import logging
import warnings
from importlib import import_module
from typing import Any

import click

from .._core import __version__
from ..errors import StainError
from .printing import Refusal, printing_log

_COMMANDS = ("demo", "estimate", "separate", "measure", "normalize", "bank", "augment", "report")


class _Commands(click.Group):
    """Imports only the command that is run, and turns errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with printing_log():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (StainError, OSError) as error:
            raise Refusal(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="stainrs")
def main() -> None:
    """Separate, normalize and augment the stains of images, folders and whole slides.

    \b
    Examples:
      stainrs normalize tiles/ slide.svs --target reference.png --out normalized/
      stainrs report cohort/ --out report.html
      stainrs normalize --help
    """
    # Damaged and oversized files are reported by name, which these do not do.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="PIL")
