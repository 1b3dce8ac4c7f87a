"""`stainrs.torch`. A gradient is asked for wherever the tensor operations are to run on the CPU."""

import copy
import io
import pickle

import numpy as np
import pytest

import stainrs as sr
from support import labs
from support.methods import (
    AUGMENTERS,
    NORMALIZERS,
    every_augmenter,
    every_normalizer,
    fitted,
    source_for,
)

torch = pytest.importorskip("torch", reason="needs PyTorch: run `make test-loaders`")

from stainrs.torch import Recolor, Unmix, batches, operations  # noqa: E402

TILE = labs.tissue()[:64, :72].copy()
TILE[:4, :9], TILE[4:8, :9], TILE[8:12, :9] = 0, 255, 128
IMAGES = np.stack([TILE, labs.tissue(labs.LAB_C)[:64, :72], np.full_like(TILE, 245), TILE[::-1]])
BYTES = torch.from_numpy(IMAGES).permute(0, 3, 1, 2).contiguous()
FLOATS = BYTES / 255


def levels(batch):
    return batch.detach().permute(0, 2, 3, 1).double().numpy() * (
        255 if batch.is_floating_point() else 1
    )


def with_gradient(batch):
    return batch.clone().requires_grad_()


def fixed(name):
    if name.startswith("Unmix"):
        profile = sr.preset("hed" if name == "Unmix(3)" else "he").with_white(0.96)
        return Unmix(profile, nonnegative=name != "Unmix")
    return Recolor(fitted(name), source_for(name, labs.tissue()))


FIXED = ["Normalizer", "Normalizer(vahadane)", "ReinhardNormalizer", "HistogramNormalizer"]
every_fixed_layer = pytest.mark.parametrize("name", [*FIXED, "Unmix", "Unmix(2)", "Unmix(3)"])


@pytest.mark.parametrize("name", [*NORMALIZERS, *AUGMENTERS])
@pytest.mark.parametrize("is_known", [False, True])
def test_both_executors_give_the_transforms_colours(name, is_known, monkeypatch):
    source = source_for(name, labs.tissue()) if is_known else None
    layer, expected = Recolor(fitted(name), source), fitted(name)(IMAGES, source=source, draw=3)
    np.testing.assert_array_equal(levels(layer(BYTES, draw=3)), expected)
    batch = with_gradient(FLOATS)
    result = layer(batch, draw=3)
    np.testing.assert_allclose(levels(result), expected, atol=1.5)
    np.testing.assert_allclose(levels(result), levels(layer(FLOATS, draw=3)), atol=0.05)
    result.sum().backward()
    assert batch.grad.isfinite().all()
    assert batch.grad.abs().mean() > 0.1
    monkeypatch.setattr(batches, "suits_the_core", lambda batch: False)
    np.testing.assert_allclose(levels(layer(BYTES, draw=3)), expected, atol=1)


@pytest.mark.parametrize(
    "operation",
    [
        {"kind": "round", "steps": 7.0, "shift": 0.5, "step": 1 / 7},
        {
            "kind": "path",
            "matrix": 0.8 * np.eye(3) + 0.05,
            "offset": [0.0, 0.1, -0.1],
            "reading": [0.5, 0.3, 0.2],
            "starts": [0.3, 0.6],
            "widths": [0.3, 0.2],
            "steps": [[0.1, -0.1, 0.0], [0.0, 0.1, 0.1]],
        },
        {"kind": "masked", "gain": [0.5, 2.0], "offset": [0.1, -0.1]},
    ],
    ids=lambda operation: operation["kind"],
)
def test_operations_of_a_users_own_map(operation):
    pipeline = sr.Pipeline([operation])
    result = batches.run(batches.steps_of(pipeline), BYTES, torch.uint8, 3)
    np.testing.assert_allclose(levels(result), sr.recolor(IMAGES, pipeline), atol=1)


def test_every_kind_of_operation_can_run():
    with pytest.raises(sr.OptionError, match="expected one of") as refusal:
        sr.Pipeline([{"kind": "unknown"}])
    kinds = str(refusal.value).partition("expected one of")[2].split("`")[1::2]
    assert set(kinds) == {*operations.OPERATIONS, "keep_black"}


@pytest.mark.parametrize("preset", ["he", "hed"])
@pytest.mark.parametrize("nonnegative", [False, True])
def test_unmixing_is_separates(preset, nonnegative):
    profile = sr.preset(preset).with_white(0.96 * 4095 / 65535)
    images = np.random.default_rng(0).integers(0, 256, (2, 40, 40, 3), np.uint8)
    expected = sr.separate(images, profile, nonnegative=nonnegative).concentrations
    layer, batch = (
        Unmix(profile, nonnegative=nonnegative),
        torch.from_numpy(images).permute(0, 3, 1, 2),
    )
    for result in (layer(batch), layer(with_gradient(batch / 255))):
        np.testing.assert_allclose(result.detach().permute(0, 2, 3, 1), expected, atol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("needs_gradient", [False, True])
def test_dtype_and_memory_format_are_kept(dtype, layout, needs_gradient):
    batch = FLOATS.to(dtype, memory_format=layout).requires_grad_(needs_gradient)
    for layer in (fixed("Normalizer"), Recolor(fitted("Normalizer")), fixed("Unmix")):
        expected = layer(batch.detach().float())
        with torch.autocast("cpu"):
            result = layer.to(dtype)(batch)
        assert (result.dtype, result.is_contiguous(memory_format=layout)) == (dtype, True)
        torch.testing.assert_close(result.float(), expected, atol=1e-3, rtol=2**-8)
        torch.testing.assert_close(layer(batch[0]), result[0])


def test_a_batch_with_a_known_source_never_leaves_its_device():
    batch = torch.empty(BYTES.shape, dtype=torch.uint8, device="meta")
    mixup = Recolor(fitted("StainMixup"))
    results = [fixed("Normalizer")(batch), mixup(batch, torch.tensor([0, 1, 1, 0]))]
    results.append(Recolor(sr.HSVJitter(p=0.5, seed=0))(batch, draw=1))
    assert all(
        (own.device, own.dtype, own.shape) == (batch.device, batch.dtype, batch.shape)
        for own in results
    )


def test_the_sample_is_small_and_gives_a_tiles_colours():
    assert max(batches.sample(torch.empty(3, 500, 700)).shape) <= 128
    image = sr.datasets.synthetic_tissue((256, 256)).image
    sample = batches.sample(torch.from_numpy(image).permute(2, 0, 1))
    assert sample.shape == (3, 128, 128)
    normalizer = fitted("Normalizer")
    result = normalizer(image, source=normalizer.estimate(sample))
    # These are two different samples of the tile.
    assert np.abs(result - normalizer(image).astype(float)).mean() < 2


@every_augmenter
def test_augmenters_draw_for_each_image_in_training_only(name):
    layer, batch = Recolor(fitted(name)), BYTES[:1].expand(4, -1, -1, -1)
    assert len({image.numpy().tobytes() for _ in range(2) for image in layer(batch)}) == 8
    assert layer.eval()(batch) is batch
    assert not layer.state_dict()


@every_normalizer
def test_each_image_may_have_a_source_of_its_own(name):
    sources = [source_for(name, image) for image in IMAGES[::-1]]
    result = Recolor(fitted(name)).eval()(with_gradient(FLOATS), sources)
    np.testing.assert_allclose(levels(result), fitted(name)(IMAGES, source=sources), atol=1.5)


@every_fixed_layer
def test_gradients_are_those_of_finite_differences(name):
    generator = torch.Generator().manual_seed(0)
    batch = 0.2 + 0.6 * torch.rand((1, 3, 2, 3), dtype=torch.float64, generator=generator)
    layer = fixed(name)
    # The checker's own calls ask for no gradient, and the Rust pass has single precision.
    assert torch.autograd.gradcheck(
        torch.enable_grad()(lambda x: layer(x + 0 * batch)), batch.requires_grad_().clone()
    )
    jacobian = torch.func.jacfwd(layer)(batch.detach())
    torch.testing.assert_close(jacobian, torch.autograd.functional.jacobian(layer, batch.detach()))


@every_fixed_layer
def test_a_checkpoint_restores_the_map(name):
    layer, file = fixed(name), io.BytesIO()
    torch.save(layer.state_dict(), file)
    other = Unmix(sr.preset("hdab")) if isinstance(layer, Unmix) else fixed("Normalizer(macenko)")
    other.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    for restored in (other, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        for batch in (FLOATS, with_gradient(FLOATS)):
            torch.testing.assert_close(restored(batch), layer(batch), atol=0, rtol=0)


@every_fixed_layer
def test_a_fixed_layer_is_one_graph(name):
    torch.compiler.reset()
    layer, other = fixed(name), FLOATS[1:, :, :40, :30].contiguous()
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(FLOATS), layer(FLOATS), atol=1e-3, rtol=0)
    sides = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    exported = torch.export.export(layer, (FLOATS,), dynamic_shapes=[sides])
    torch.testing.assert_close(exported.module()(other), layer(other), atol=1e-3, rtol=0)


def test_a_compiled_model_still_draws_and_estimates():
    torch.compiler.reset()
    layer = Recolor(fitted("StainMixup"))
    compiled = torch.compile(layer, backend="aot_eager")
    for draw in range(2):
        torch.testing.assert_close(
            compiled(FLOATS, draw=draw), layer(FLOATS, draw=draw), atol=1e-3, rtol=0
        )


@pytest.mark.parametrize(
    ("name", "batch"), [("Normalizer", BYTES), ("ReinhardNormalizer", FLOATS), ("Unmix(3)", FLOATS)]
)
def test_onnx_runtime_gives_the_same(name, batch, tmp_path):
    runtime = pytest.importorskip("onnxruntime", reason="needs it: run `make test-loaders`")
    model = torch.nn.Sequential(Recolor(sr.HEDJitter()), fixed(name)).eval()
    shapes = [{0: "batch"}]
    torch.onnx.export(
        model, (batch,), tmp_path / "model.onnx", input_names=["x"], dynamic_shapes=shapes
    )
    (result,) = runtime.InferenceSession(tmp_path / "model.onnx").run(
        None, {"x": batch[:3].numpy()}
    )
    tolerance = 1 if batch is BYTES else 1e-3
    np.testing.assert_allclose(result.astype(float), model(batch[:3]), atol=tolerance)


@pytest.mark.parametrize("transform", ["Normalizer", "HEDJitter"])
def test_an_export_of_estimates_or_draws_is_refused(transform):
    with pytest.raises(sr.OptionError, match="source="):
        torch.export.export(Recolor(fitted(transform)), (FLOATS,))


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (IMAGES, "tensor"),
        (BYTES.long(), "uint8"),
        (BYTES.permute(0, 2, 3, 1), r"\(batch, 3, height, width\)"),
        (with_gradient(BYTES.float()), r"0\.\.1"),
    ],
)
def test_refusals_name_the_cause(batch, cause):
    for layer in (fixed("Normalizer"), fixed("Unmix"), Recolor(sr.HEDJitter())):
        with pytest.raises(sr.StainError, match=cause):
            layer(batch)


def test_an_empty_batch_stays_empty():
    for batch in (FLOATS[:0], with_gradient(FLOATS[:0])):
        for layer in (fixed("Normalizer"), Recolor(fitted("Normalizer")), Recolor(sr.HEDJitter())):
            assert layer(batch).shape == batch.shape
