"""Estimating one staining from any number of images, as estimators and normalizers do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import _options
from ..errors import ImageError
from ..images.inputs import ImageLike, Images, each_input

type Inputs = ImageLike | Iterable[ImageLike]
type Masks = NDArray[np.bool_] | None


class Summary(Protocol):
    """What an estimator keeps of some images. Its size is bounded, and it pickles."""

    def merge(self, other: Any) -> Summary:
        """Return the summary of both sets of images."""


class Pooling[Staining](ABC):
    """Summarizes images, merges the summaries, and estimates a staining from the result."""

    def estimate(
        self, images: Inputs, *, mask: Inputs | None = None, channel_axis: int | None = None
    ) -> Staining:
        """Return one staining for an image, a batch or any iterable of them, in constant memory.

        Parameters
        ----------
        images
            Pooled by area of tissue. Glass, pen marks and black or transparent padding are left
            out.
        mask
            True where a pixel may be used; one for all images, or one for each.
        channel_axis
            Settles a shape that fits both channels first and channels last.
        """
        return self.from_summary(self.summarize(images, mask=mask, channel_axis=channel_axis))

    def estimate_each(
        self, images: Inputs, *, mask: Inputs | None = None, channel_axis: int | None = None
    ) -> list[Staining]:
        """Return what `estimate` gives for each image alone."""
        inputs = each_input(images, mask, channel_axis)
        return [own for batch, masks in inputs for own in self.estimate_batch(batch, masks)]

    def summarize(
        self,
        images: Inputs,
        *,
        mask: Inputs | None = None,
        index: int = 0,
        channel_axis: int | None = None,
    ) -> Summary:
        """Return what `from_summary` needs of `images`, to be merged with other such summaries.

        The images are numbered from `index` on. Giving each chunk of a slide its own number
        makes the chunks be sampled in different places.
        """
        if type(index) is not int or not 0 <= index < 2**63:
            index = _options.integer("index", index, 0, 2**63)
        total = None
        for batch, masks in each_input(images, mask, channel_axis):
            part = self.summarize_batch(batch, masks, index)
            total = part if total is None else total.merge(part)
            index += len(batch)
        if total is None:
            raise ImageError("there are no images to estimate from; is the iterator used up?")
        return total

    @abstractmethod
    def from_summary(self, summary: Summary) -> Staining:
        """Return the staining of the images that `summarize` saw."""

    @abstractmethod
    def summarize_batch(self, images: Images, masks: Masks, index: int) -> Summary:
        """Summarize one image or batch."""

    def estimate_batch(self, images: Images, masks: Masks) -> list[Staining]:
        """Estimate each image of a batch by itself."""
        summaries = (
            self.summarize_batch(Images(image, -1), None if masks is None else masks[i : i + 1], 0)
            for i, image in enumerate(images.batch)
        )
        return list(map(self.from_summary, summaries))
