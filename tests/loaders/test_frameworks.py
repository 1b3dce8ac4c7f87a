"""Inside other libraries' pipelines."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stainrs as sr
from support import peers

TILE = sr.datasets.synthetic_tissue((64, 72)).image
MASK = (TILE[..., 0] < 120).astype(np.uint8)
BANK = sr.StainBank({"slide": sr.estimate(TILE), "he": sr.preset("he")})
EXPECTED = sr.StainMixup(BANK, seed=0)(TILE)


def need(module):
    return pytest.importorskip(module, reason=f"needs {module}: run `make test-loaders`")


@pytest.mark.parametrize("image", [TILE, Image.fromarray(TILE)], ids=["array", "pil"])
def test_torchvision_compose_with_a_mask(image):
    v2, tv_tensors = need("torchvision.transforms.v2"), need("torchvision.tv_tensors")
    compose = v2.Compose([v2.ToImage(), sr.StainMixup(BANK, seed=0), v2.RandomHorizontalFlip(1)])
    image, mask, label = pickle.loads(pickle.dumps(compose))(image, tv_tensors.Mask(MASK), 3)
    assert (type(image), type(mask), label) == (tv_tensors.Image, tv_tensors.Mask, 3)
    np.testing.assert_array_equal(image.permute(1, 2, 0), EXPECTED[:, ::-1])
    np.testing.assert_array_equal(mask, MASK[:, ::-1])


@pytest.mark.parametrize(
    "transform", [sr.HEDJitter("strong"), sr.Normalizer().fit(TILE[..., ::-1])]
)
def test_torchvisions_types_tell_the_image_from_the_mask(transform):
    types = need("torchvision.tv_tensors")
    image, mask = (kind(TILE.transpose(2, 0, 1)) for kind in (types.Image, types.Mask))
    expected = transform(TILE, draw=0).transpose(2, 0, 1)
    assert (expected != image.numpy()).any()
    calls = [(mask, image)], [[mask, image]], [mask, image], [mask, TILE.transpose(2, 0, 1)]
    for inputs in calls:
        same, changed = transform(*inputs, draw=0)
        assert same is mask
        np.testing.assert_array_equal(changed, expected)
    with pytest.raises(sr.StainTypeError, match="Mask is no image"):
        transform(mask)


def test_monai_dict_samples():
    transforms, data = peers.require("monai.transforms"), peers.require("monai.data")
    compose = transforms.Compose(
        [
            transforms.EnsureChannelFirstd("image", channel_dim=-1),
            sr.StainMixup(BANK, seed=0).on("image", source="slide"),
            transforms.Flipd("image", spatial_axis=1),
        ]
    )
    image = data.MetaTensor(TILE, meta={"scanner": "x"})
    result = compose({"image": image, "slide": "slide"})["image"]
    assert (type(result), result.meta["scanner"]) == (data.MetaTensor, "x")
    np.testing.assert_array_equal(result.permute(1, 2, 0), EXPECTED[:, ::-1])


def test_the_manuals_recipe_for_albumentations(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    need("albumentations")
    page = (Path(__file__).parents[2] / "docs" / "augmentation.md").read_text()
    (recipe,) = re.findall(r"```py\n(import albumentations.*?)```", page, re.DOTALL)
    names = {"mixup": sr.StainMixup(BANK, seed=0), "image": TILE, "mask": MASK}
    exec(recipe, names)
    step = -1 if (names["sample"]["mask"] != MASK).any() else 1
    np.testing.assert_array_equal(names["sample"]["image"], EXPECTED[:, ::step])
