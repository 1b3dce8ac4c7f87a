"""Options of HistomicsTK's slide reader."""

from collections.abc import Mapping

from .....errors import OptionError


def refuse_restyling(options: Mapping[str, object]) -> None:
    """Raise if an option asks for other pixels than the slide's own colours."""
    for name in ("invert_image", "style", "frame"):
        if options.get(name):
            raise OptionError(f"{name} is not offered: slides are read as brightfield RGB")
