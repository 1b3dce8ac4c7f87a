import importlib
import pickle

import numpy as np
import pytest
from agreement import (
    assert_same_attributes,
    assert_small_mean_difference,
    assert_within_one_level,
    fitted,
    seeded,
)

import stainrs as sr
from stainrs.compat import torchstain as ours
from support import peers

torch = peers.require("torch")
theirs = peers.require("torchstain")
BOTH = (ours, theirs)
backends = pytest.mark.parametrize("backend", ["numpy", "torch"])


def held(image, backend="torch"):
    return image if backend == "numpy" else torch.tensor(image).permute(2, 0, 1).float()


@backends
def test_macenko(pairs, backend):
    def results():
        for image, target in pairs:
            made = (tool.normalizers.MacenkoNormalizer(backend) for tool in BOTH)
            normalizers = fitted(held(target, backend), *made)
            assert_same_attributes(*normalizers, tolerance=5e-3)
            yield from zip(*(n.normalize(held(image, backend)) for n in normalizers), strict=True)

    assert_within_one_level(results())


@backends
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32])
def test_unfitted_macenko_with_options(tile, backend, dtype):
    image = (tile * 0.97).astype(dtype)
    image = image if backend == "numpy" else torch.tensor(image).permute(2, 0, 1)
    normalizers = [tool.normalizers.MacenkoNormalizer(backend) for tool in BOTH]
    assert_same_attributes(*normalizers, tolerance=0)
    actual, expected = (each.normalize(image, 250, 5, 0.2, False) for each in normalizers)
    assert actual[1:] == expected[1:] == (None, None)
    assert_within_one_level([(actual[0], expected[0])])


def test_a_reference_can_be_assigned(tile):
    normalizers = [tool.normalizers.MacenkoNormalizer() for tool in BOTH]
    for normalizer in normalizers:
        normalizer.HERef = torch.tensor([[0.65, 0.07], [0.7, 0.99], [0.29, 0.11]])
        normalizer.maxCRef = torch.tensor([1.2, 0.7])
    assert_within_one_level([[each.normalize(held(tile))[0] for each in normalizers]])


def upright_symeig(matrix, eigenvectors):
    """Stands in for what PyTorch has removed, with signs that can be averaged."""
    values, vectors = torch.linalg.eigh(matrix)
    return values, vectors * vectors[0].sign()


@pytest.mark.parametrize(
    "mode", ["avg-post", "avg-pre", "concat", "fixed-single", "stochastic-single"]
)
def test_several_targets(pairs, mode, monkeypatch):
    monkeypatch.setattr(torch, "symeig", upright_symeig)
    image, target = map(held, pairs[0])
    normalizers = [tool.normalizers.MultiMacenkoNormalizer(norm_mode=mode) for tool in BOTH]
    for normalizer in normalizers:
        normalizer.fit([target, held(pairs[1][1]), target.flip(1)[:, :50]])
    assert_same_attributes(*normalizers, tolerance=5e-3)
    assert_within_one_level(zip(*(each.normalize(image) for each in normalizers), strict=True))


@backends
@pytest.mark.parametrize("options", [(), (250, 5, 0.2)])
def test_augmentor_makes_the_same_draws(pairs, backend, options):
    def draw(augmentor):
        torch.manual_seed(0)
        return seeded(augmentor.augment, *options)

    def results():
        for image, _ in pairs[::3]:
            made = (tool.augmentors.MacenkoAugmentor(backend, 0.3, 0.1) for tool in BOTH)
            augmentors = fitted(held(image, backend), *made)
            assert_same_attributes(*augmentors, tolerance=5e-3)
            yield map(draw, augmentors)

    assert_within_one_level(results())


@backends
@pytest.mark.parametrize("method", [None, "modified"])
def test_reinhard(pairs, backend, method):
    def results():
        for image, target in pairs[:: 2 if method else 1]:
            made = (tool.normalizers.ReinhardNormalizer(backend, method) for tool in BOTH)
            normalizers = fitted(held(target, backend), *made)
            assert_same_attributes(*normalizers, tolerance=0.02)
            yield [normalizer.normalize(held(image, backend)) for normalizer in normalizers]

    assert_small_mean_difference(results())


@backends
@pytest.mark.parametrize("dark_pixels", [0, 1])
@pytest.mark.filterwarnings("ignore")
def test_a_blank_raises_what_the_tool_raises(backend, dark_pixels):
    blank = np.full((32, 32, 3), 250, np.uint8)
    blank[0, :dark_pixels] = 50
    with pytest.raises((ValueError, IndexError, RuntimeError)) as expected:
        theirs.normalizers.MacenkoNormalizer(backend).normalize(held(blank, backend))
    with pytest.raises(expected.type, match="blank") as actual:
        ours.normalizers.MacenkoNormalizer(backend).normalize(held(blank, backend))
    assert pickle.loads(pickle.dumps(actual.value)).args == actual.value.args


def utils(backend):
    return [importlib.import_module(f"{tool.__name__}.{backend}.utils") for tool in BOTH]


@backends
def test_utils(tile, backend):
    def check(name, *arguments, tolerance=1e-4):
        # Some of the tool's change their arguments.
        actual, expected = (getattr(u, name)(*(1 * x for x in arguments)) for u in utils(backend))
        assert type(actual) is type(expected)
        is_several = isinstance(expected, list | tuple)
        for pair in zip(actual, expected, strict=True) if is_several else [(actual, expected)]:
            np.testing.assert_allclose(*map(np.asarray, pair), atol=tolerance, strict=True)
        return expected

    lab = check("rgb2lab", held(tile, backend) / 255, tolerance=0.01)
    check("lab2rgb", lab * 1.1, tolerance=1e-3)
    check("cmerge", *check("csplit", lab))
    check("lab_merge", *check("lab_split", lab))
    check("standardize", lab, *check("get_mean_std", lab))
    if backend == "torch":
        check("cov", lab.flatten(1), tolerance=1e-2)
        check("percentile", lab, 37.5, tolerance=0)


def test_a_gradient_is_never_lost_where_the_tool_has_one(tile):
    image = held(tile).requires_grad_()
    for convert in (utils("torch")[0].rgb2lab, utils("torch")[0].lab2rgb):
        with pytest.raises(sr.StainTypeError, match=r"stainrs\.torch"):
            convert(image)
        with torch.no_grad():
            assert torch.equal(convert(image), convert(image.detach()))
    assert all(plane.requires_grad for plane in utils("torch")[0].lab_split(image))
    # The normalizers give integers, which have none.
    normalizers = [tool.normalizers.MacenkoNormalizer() for tool in BOTH]
    assert_within_one_level([[each.normalize(image)[0] for each in normalizers]])


def test_the_torch_back_end_pickles(tile):
    (normalizer,) = fitted(held(tile), ours.normalizers.MacenkoNormalizer())
    copy = pickle.loads(pickle.dumps(normalizer))
    assert torch.equal(copy.normalize(held(tile))[0], normalizer.normalize(held(tile))[0])
