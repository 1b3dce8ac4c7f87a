"""Normalizers."""

import albumentations
import staintools
import stainx
import torch
import torchstain

import stainrs as sr
from jobs._peers import opencv_chain
from timing import Race

torch.set_num_threads(1)


def channels_first(image):
    return torch.from_numpy(image.copy()).permute(2, 0, 1).contiguous()


def macenko_peers(image, target):
    tensor, target_tensor = channels_first(image), channels_first(target)
    first = torchstain.normalizers.MacenkoNormalizer(backend="torch")
    first.fit(target_tensor)
    second = stainx.Macenko(device="cpu").fit(target_tensor[None])
    return {
        "torchstain": lambda: first.normalize(tensor, stains=False),
        "stainx": lambda: second.transform(tensor[None]),
    }


def races(image, target):
    def ours(normalizer, *, is_source_known=False):
        source = normalizer.fit(target).estimate(image) if is_source_known else None
        normalizer.fit(target)
        return lambda: normalizer.transform(image, source=source)

    chain = {"OpenCV chain": lambda: opencv_chain(image)}
    known = ours(sr.Normalizer(), is_source_known=True)
    yield Race("Normalization, source known", known, chain, 5, {"memcpy": image.copy})
    known = ours(sr.Normalizer("vahadane"), is_source_known=True)
    yield Race("Vahadane normalization, source known", known, chain)

    peers = macenko_peers(image, target)
    yield Race("Default normalization", ours(sr.Normalizer()), peers, 10)
    yield Race("Macenko normalization", ours(sr.Normalizer("macenko")), peers, 20)
    yield Race("Vahadane normalization", ours(sr.Normalizer("vahadane")), peers, 10)

    reinhard = staintools.ReinhardColorNormalizer()
    reinhard.fit(target)
    peers = {"StainTools": lambda: reinhard.transform(image)}
    yield Race("Reinhard normalization", ours(sr.ReinhardNormalizer()), peers, 12)

    matching = albumentations.HistogramMatching(blend_ratio=(1, 1), p=1)
    peers = {"albumentations": lambda: matching(image=image, hm_metadata=[target])}
    yield Race("Histogram matching", ours(sr.HistogramNormalizer()), peers, 2)
