"""Reading the stains that QuPath writes into scripts."""

import re
from typing import NamedTuple

import numpy as np

from ..errors import ProfileError, StainTypeError

_CALL = "setColorDeconvolutionStains"
_COMMENT = re.compile(r"^[ \t]*(?://[^\n]*|/\*.*?(?:\*/|\Z))", re.MULTILINE | re.DOTALL)
# QuPath does not escape names, so its text need not be valid JSON.
_STRING_ENTRY = re.compile(
    r'"(Stain [123]|Values [123]|Background)"\s*:\s*"([^"]*)"', re.IGNORECASE
)
_MAP_ENTRY = re.compile(r"""(?:"([^"]+)"|'([^']+)'|\b(\w+))\s*:\s*\[([^\[\]]*)\]""")
_PLAIN_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")

# The other spellings under which QuPath recognises these stains.
_NAMES = {
    **dict.fromkeys(("haematoxylin", "haem", "h"), "hematoxylin"),
    **dict.fromkeys(("eos", "e"), "eosin"),
    "d": "dab",
}
# The cosine between perpendicular vectors that were rounded to three decimals.
_PERPENDICULAR = 2e-3


class Stains(NamedTuple):
    """What a profile is made of."""

    names: list[str]
    vectors: list[list[float]]
    white: list[float]


def parse(text: str) -> Stains:
    """Return the stains and background that a QuPath script, one line of it or its JSON sets."""
    if not isinstance(text, str):
        raise StainTypeError(f"QuPath's stains are text, not {type(text).__name__}")
    # A workflow sets the defaults first, and then what the user estimated.
    setting = _COMMENT.sub("", text).rpartition(_CALL)[2]
    entries = _entries(setting.translate(_PLAIN_QUOTES).replace('\\"', '"'))
    stains = [(name, values) for name, values in entries if name != "Background"]
    if len(stains) not in (2, 3) or len(entries) != len(stains) + 1:
        raise ProfileError(
            "found no two or three stains with a background in this text; copy the whole "
            f"{_CALL}(...) line from QuPath's workflow"
        )
    decimal_comma = not any("." in values for _, values in stains) and any(
        re.search(r"\d,\d", values) for _, values in stains
    )
    vectors = [_triple(name, values, decimal_comma) for name, values in stains]
    names = [_name(name) for name, _ in stains]
    white = _white(_triple("Background", dict(entries)["Background"], decimal_comma))
    if len(names) == 3 and "residual" in names:
        row = names.index("residual")
        if _is_perpendicular(vectors[row], vectors[:row] + vectors[row + 1 :]):
            del names[row], vectors[row]
    return Stains(names, vectors, white)


def _entries(setting: str) -> list[tuple[str, str]]:
    """Return each stain's name and numbers, and the background's, from either notation."""
    fields: dict[str, str] = {}
    for key, value in _STRING_ENTRY.findall(setting):
        fields.setdefault(key.capitalize(), value)
    if not fields:
        return _map_entries(setting)
    numbers = [n for n in "123" if f"Stain {n}" in fields or f"Values {n}" in fields]
    entries = [
        (fields.get(f"Stain {n}") or f"stain_{n}", fields.get(f"Values {n}", "")) for n in numbers
    ]
    return entries + [(key, value) for key, value in fields.items() if key == "Background"]


def _map_entries(setting: str) -> list[tuple[str, str]]:
    """Return the entries of the map that has a background; a script may hold other maps."""
    entries: list[tuple[str, str]] = []
    end = 0
    for match in _MAP_ENTRY.finditer(setting):
        if setting[end : match.start()].strip() not in ("", ","):
            if "Background" in dict(entries):
                break
            entries = []
        name, end = "".join(match.groups("")[:3]), match.end()
        is_background = name.strip().lower() == "background"
        entries.append(("Background" if is_background else name, match[4].replace(",", " ")))
    # A map has no order, and QuPath's own stainings start with hematoxylin.
    return sorted(entries, key=lambda entry: _name(entry[0]) != "hematoxylin")


def _name(written: str) -> str:
    name = written.strip().lower()
    return _NAMES.get(name, name)


def _triple(name: str, values: str, decimal_comma: bool) -> list[float]:
    words = [word.strip("[],\"'") for word in values.split()]
    try:
        red, green, blue = (
            float(word.replace(",", "." if decimal_comma else "")) for word in words if word
        )
    except ValueError:
        raise ProfileError(
            f"{name!r} needs three numbers with spaces between them, not {values[:80]!r}"
        ) from None
    return [red, green, blue]


def _white(background: list[float]) -> list[float]:
    """Return a background in the image's own levels as fractions of its full scale."""
    for full_scale in (1, 255, 65535):
        if all(0 < level <= 1.5 * full_scale for level in background):
            return [level / full_scale for level in background]
    raise ProfileError(f"the background must be the colour of glass, not {background}")


def _is_perpendicular(vector: list[float], others: list[list[float]]) -> bool:
    """Tell whether a vector leaves the other two stains' least squares as they are."""
    with np.errstate(all="ignore"):
        lengths = np.linalg.norm(others, axis=1) * np.linalg.norm(vector)
        return bool((np.abs(np.dot(others, vector)) <= _PERPENDICULAR * lengths).all())
