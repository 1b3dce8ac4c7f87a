"""What the stains of a typed-in profile are for, where the user does not say."""

import math
from collections.abc import Sequence
from typing import Literal, get_args

from ..errors import ProfileError

type Role = Literal["nuclear", "counterstain", "chromogen"]

#: The first role of which a word is in a stain's name.
_WORDS: dict[Role, tuple[str, ...]] = {
    "chromogen": (
        "dab",
        "diaminobenzidine",
        "aec",
        "fast red",
        "fast_red",
        "fast_blue",
        "chromogen",
    ),
    "nuclear": ("matoxylin", "nuclear", "feulgen", "methyl_green", "methylene_blue", "azocarmine"),
    "counterstain": ("eosin", "orange_g", "ponceau", "methyl_blue", "aniline_blue"),
}
HEMATOXYLIN = (0.650, 0.704, 0.286)
#: A stain without a telling name is nuclear within this angle of hematoxylin.
_NUCLEAR_COSINE = math.cos(math.radians(12))


def roles_of(
    names: Sequence[str], vectors: Sequence[Sequence[float]], given: Sequence[Role] | None
) -> list[Role]:
    """Return the `given` roles if they are sound, and otherwise guess one for each unit vector."""
    if given is None:
        return list(map(_guess, names, vectors, strict=True))
    known = get_args(Role.__value__)
    if isinstance(given, str) or len(given) != len(names) or any(r not in known for r in given):
        raise ProfileError(f"{len(names)} stains need a role each, of {known}, not {given!r}")
    return list(given)


def _guess(name: str, vector: Sequence[float]) -> Role:
    for role, words in _WORDS.items():
        if any(word in name.casefold() for word in words):
            return role
    red, green, blue = vector
    if blue > red and blue > 0.95 * green:  # brown or brick red
        return "chromogen"
    return "nuclear" if math.sumprod(vector, HEMATOXYLIN) > _NUCLEAR_COSINE else "counterstain"
