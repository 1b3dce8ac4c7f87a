"""The augmentor, for either back end."""

from typing import Any

from ... import _options
from .. import _shared
from ._macenko import HasReference, Separator


class HEAugmentor:
    """The base of the augmentors."""

    def fit(self, I: Any) -> None:
        """Take the image to draw."""

    def augment(self) -> Any:
        """Return a new version of it."""
        raise NotImplementedError


class MacenkoAugmentor(HasReference, HEAugmentor):
    """Draws one image again and again, with randomly changed concentrations.

    Parameters
    ----------
    sigma1, sigma2
        Each stain gets a gain within `sigma1` of 1, and an offset within `sigma2` of 0, from the
        global generator of the back end.

    Attributes
    ----------
    I
        The image.
    HERef, CRef, maxCRef
        Its stains, ``(3, 2)``; their concentrations, ``(2, height * width)``; and the 99th
        percentiles of those.
    """

    def __init__(self, sigma1: float = 0.2, sigma2: float = 0.2) -> None:
        super().__init__()
        self.sigma1 = _options.number("sigma1", sigma1)
        self.sigma2 = _options.number("sigma2", sigma2)
        self.I: Any = None
        self._separated: Any = None

    def fit(self, I: Any, Io: float = 240, alpha: float = 1, beta: float = 0.15) -> None:
        """Separate the image; the options are those of `MacenkoNormalizer.normalize`."""
        separator = Separator(self.conventions, Io, alpha, beta)
        stains, self._planes = separator.separate(I)
        self._strengths = separator.strengths(self._planes)
        self.set_reference(stains, self._strengths, like=I)
        self.CRef = self.conventions.attribute(self._planes.reshape(2, -1), like=I)
        self.I = self._separated = I
        self._settings = (Io, alpha, beta)

    def augment(self, Io: float = 240, alpha: float = 1, beta: float = 0.15) -> Any:
        """Return a new version of the image, ``(height, width, 3)``: uint8, or an int32 tensor."""
        image = _shared.fitted(self, "I")
        separator = Separator(self.conventions, Io, alpha, beta)
        if image is self._separated and (Io, alpha, beta) == self._settings:
            planes, strengths = self._planes, self._strengths
        else:
            _, planes = separator.separate(image)
            strengths = separator.strengths(planes)
        gains = self.gains(strengths)
        jitter = _shared.jitter(self.conventions.draws(), self.sigma1, self.sigma2, gains)
        return separator.draw(planes, self.reference_stains(), image, first=jitter)
