"""The layers."""

import json
from typing import Any

import torch
from torch import Tensor, nn

from .. import _core, _options
from ..augment import Augmenter
from ..errors import OptionError, StainTypeError
from ..images.inputs import Pipelines, per_image
from ..normalize import BaseNormalizer
from ..profile import StainProfile
from ..transforms.base import sources_of_batch
from ..transforms.randomness import Draw
from . import batches


class _Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._has_seen_values = False

    def _as_batch(self, images: Tensor) -> Tensor:
        """Return checked `images`, with a batch axis."""
        batches.check(images)
        batch = images if images.ndim == 4 else images[None]
        # Reading values waits for the device, so only the first batch shows a wrong scale.
        if not (batches.is_recorded() or self._has_seen_values or batch.is_meta):
            if batch.is_floating_point() and torch.func.debug_unwrap(batch) is batch:
                batches.as_images(batch).to_floats(_core.metrics.intensities(), 1)
            self._has_seen_values = True
        return batch


class FixedMap(nn.Module):  # type: ignore[misc]
    """One colour map. Its numbers are constants of the graph, which ``.half()`` cannot round."""

    def __init__(self, pipeline: _core.Pipeline, channels: int) -> None:
        super().__init__()
        self._set(pipeline, channels)

    def forward(self, batch: Tensor, dtype: torch.dtype) -> Tensor:
        """Return what the map makes of `batch`."""
        if batches.suits_the_core(batch):
            return batches.run_in_core(self.pipeline, batch, dtype, self.channels)
        return batches.run(self.steps, batch, dtype, self.channels)

    def get_extra_state(self) -> Tensor:
        """Return the map as JSON in a tensor, which every format of checkpoint can hold."""
        pipeline = self.pipeline
        fields = {"operations": pipeline.operations, "output": pipeline.output}
        text = json.dumps(fields | {"channels": self.channels})
        return torch.frombuffer(bytearray(text, "ascii"), dtype=torch.uint8).clone()

    def set_extra_state(self, state: Tensor) -> None:
        """Take the map of a checkpoint."""
        fields = json.loads(bytes(map(int, state.tolist())))
        self._set(_core.Pipeline(fields["operations"], output=fields["output"]), fields["channels"])

    def extra_repr(self) -> str:
        """Name the operations."""
        return ", ".join(step["kind"] for step in self.steps)

    def _set(self, pipeline: _core.Pipeline, channels: int) -> None:
        self.pipeline, self.steps, self.channels = pipeline, batches.steps_of(pipeline), channels


class Recolor(_Layer):
    """A normalizer or an augmenter as a layer.

    It takes ``(batch, 3, height, width)`` or one image, as uint8 or floats in 0..1, and returns the
    same dtype and memory format on the same device. Gradients flow through the colour map, and not
    through an estimate.

    Parameters
    ----------
    transform
        A fitted normalizer; or an augmenter, which draws for each image in training and changes
        nothing after ``.eval()``.
    source
        The staining of all images. A normalizer is then one fixed map, which ``state_dict``,
        ``torch.compile`` and every export keep. Without it each image is estimated.

    Examples
    --------
    >>> import stainrs as sr
    >>> image, target = (sr.datasets.synthetic_tissue((64, 64), seed=seed).image for seed in (0, 1))
    >>> normalizer = sr.Normalizer().fit(target)
    >>> layer = Recolor(normalizer, source=normalizer.estimate(image))
    >>> layer(torch.from_numpy(image).permute(2, 0, 1)[None]).shape
    torch.Size([1, 3, 64, 64])
    """

    def __init__(self, transform: BaseNormalizer[Any] | Augmenter[Any], source: Any = None) -> None:
        super().__init__()
        if not isinstance(transform, BaseNormalizer | Augmenter):
            raise StainTypeError(
                f"Recolor takes a normalizer or an augmenter, not {type(transform).__name__}"
            )
        if isinstance(source, list | tuple):
            raise StainTypeError("a layer has one source; pass one for each image to its call")
        self.transform, self.source = transform, source
        self.is_random = isinstance(transform, Augmenter)
        self.fixed = None
        if source is not None and not self.is_random:
            (pipeline,) = per_image("maps", self._color_maps(None, source, None), 1)
            self.fixed = FixedMap(pipeline, 3)

    def forward(self, images: Tensor, source: Any = None, draw: Draw | None = None) -> Tensor:
        """Return `images` in their new colours.

        `source` and `draw` are as in a transform's call: one for all images, or one for each.
        """
        if self.is_random and not self.training:
            return images
        batch = self._as_batch(images)
        if self.fixed is not None and source is None:
            result = self.fixed(batch, batch.dtype)
        else:
            result = self._recolor(batch, self.source if source is None else source, draw)
        return result if images.ndim == 4 else result[0]

    def extra_repr(self) -> str:
        """Name the transform."""
        return repr(self.transform)

    def _recolor(self, batch: Tensor, source: Any, draw: Draw | None) -> Tensor:
        if torch.compiler.is_exporting() or torch.jit.is_tracing():
            raise OptionError(
                "an export cannot hold estimates or draws; give Recolor a source=, and call "
                ".eval() on a model that augments"
            )
        if batches.suits_the_core(batch):
            return batches.run_in_core(self._color_maps(batch, source, draw), batch, batch.dtype, 3)
        groups = self._grouped_maps(batch, source, draw)
        if len(groups) == 1:
            return batches.run(groups[0][1], batch, batch.dtype, 3)
        result = torch.empty_like(batch)
        for indices, steps in groups:
            result[indices] = batches.run(steps, batch[indices], batch.dtype, 3)
        return result

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _grouped_maps(
        self, batch: Tensor, source: Any, draw: Draw | None
    ) -> list[tuple[Tensor, batches.Operations]]:
        maps = self._color_maps(batch, source, draw)
        return batches.grouped(per_image("maps", maps, len(batch)), batch)

    def _color_maps(self, batch: Tensor | None, source: Any, draw: Draw | None) -> Pipelines:
        transform, count = self.transform, 1 if batch is None else len(batch)
        if isinstance(transform, Augmenter):
            stainings = map(transform.staining, sources_of_batch(source, count))
            estimates = transform.estimator is not None and any(own is None for own in stainings)
        else:
            estimates = source is None
        images = batches.as_images(batch) if estimates else batches.unseen(count)
        return transform.color_maps(images, source=source, draw=draw)


class Unmix(_Layer):
    """The concentration of each known stain, as `separate` gives it, as a layer.

    It takes what `Recolor` does, and returns ``(batch, n_stains, height, width)`` in natural-log
    units of density: float32 for uint8, and otherwise in the input's dtype. It is differentiable,
    and ``state_dict``, ``torch.compile`` and every export keep it.

    Parameters
    ----------
    profile
        The stains, and the colour of glass.
    nonnegative
        Solve each pixel for the best concentrations that are not negative.

    Examples
    --------
    >>> import stainrs as sr
    >>> Unmix(sr.preset("hed"))(torch.rand(8, 3, 32, 32)).shape
    torch.Size([8, 3, 32, 32])
    """

    def __init__(self, profile: StainProfile, *, nonnegative: bool = False) -> None:
        super().__init__()
        if not isinstance(profile, StainProfile):
            raise StainTypeError(
                f"Unmix takes a StainProfile, such as preset('he'), not {type(profile).__name__}"
            )
        stains = profile.native.at_bits(None)
        pipeline = _core.Pipeline.unmix(stains, _options.flag("nonnegative", nonnegative), 0.0)
        self.fixed = FixedMap(pipeline, profile.n_stains)

    def forward(self, images: Tensor) -> Tensor:
        """Return the concentrations in `images`."""
        batch = self._as_batch(images)
        result = self.fixed(batch, batch.dtype if batch.is_floating_point() else torch.float32)
        return result if images.ndim == 4 else result[0]
