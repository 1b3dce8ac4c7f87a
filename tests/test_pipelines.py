"""Pipelines as data: each operation against a NumPy executor, and building them by hand."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stainrs as sr
from reference import operations
from reference.density import to_fractions
from stainrs import _core
from stainrs.pipelines import Pipeline, density_map, recolor
from support.checks import assert_same_picture
from support.strategies import DTYPES, full_scale, images, profiles, seeds, whites

ROWS = [[0.9, 0.1, 0.0], [0.2, 1.1, -0.1], [0.0, 0.3, 0.8]]
LOG, EXP2 = {"kind": "log", "floor": [1 / 255] * 3}, {"kind": "exp2"}
CURVES = {
    "kind": "curves",
    "offset": [0.0, 0.1, -0.1],
    "slope": [1.0, 0.8, 1.2],
    "knots": [[0.7, 0.6, 0.5], [0.3, 0.2, 0.1]],
    "bends": [[0.3, -0.2, 0.1], [-0.4, 0.5, 0.2]],
}
PATH = {
    "kind": "path",
    "matrix": np.multiply(ROWS, 1.4),
    "offset": [0.0, -0.1, 0.1],
    "reading": [-0.8, -0.3, 0.2],
    "starts": [0.0, 0.2, 0.22, 0.9, 1.5],
    "widths": [0.2, 0.02, 0.68, 0.6, 1.0],
    "steps": [[-0.1, 0.1, 0], [0.1, -0.1, 0.05], [-0.5, 0.2, 0.1], [0.3, 0.3, -0.2], [0.2, 0, 0]],
}
STATISTICS = [[60, 20, -10], [15, 8, 6]], [[70, 25, -18], [12, 10, 4]]


def reinhard():
    source, target = (
        _core.normalize.Colors("reinhard", rows, [0.95] * 3, 1e4) for rows in STATISTICS
    )
    return source.pipeline(target)


EXAMPLES = {
    "affine": Pipeline([{"kind": "affine", "matrix": ROWS, "offset": [0.1, 0, -0.1]}]),
    "clamp": Pipeline([{"kind": "clamp", "low": 0.2, "high": 0.7}]),
    "curves": Pipeline([CURVES]),
    "path": Pipeline([LOG, PATH, EXP2]),
    "power": Pipeline(
        [
            {"kind": "power", "knee": 0.04, "top": 0.9, "toe": [5, 0], "exponent": 0.5}
            | {"inner": [1, 0], "outer": [1, 0]}
        ]
    ),
    "round": Pipeline([{"kind": "round", "steps": 4, "shift": 0.4999, "step": 0.25}]),
    "keep_black": Pipeline([EXP2, {"kind": "keep_black", "level": 0.30001}]),
    "hsv": Pipeline([{"kind": "hsv", "turn": 0.1, "saturation": 1.2, "value": 0.9}]),
    "masked": Pipeline([{"kind": "masked", "gain": [0.5, 1.2], "offset": [0.1, 0]}]),
    "density": density_map(ROWS, white=0.95),
    "chain": density_map(ROWS, (-0.3, 0, 0)).then(density_map(1.3 * np.eye(3))),
    "reinhard": reinhard(),
}
every_example = pytest.mark.parametrize("pipeline", EXAMPLES.values(), ids=EXAMPLES)


def expected_picture(pipeline, image):
    result = operations.run(pipeline, to_fractions(image)) * full_scale(image.dtype)
    return (result.round() if image.dtype.kind == "u" else result).astype(image.dtype)


@every_example
@given(image=images(DTYPES))
def test_the_pass_does_what_the_operations_say(vector_level, pipeline, image):
    assert_same_picture(recolor(image, pipeline, bits=16), expected_picture(pipeline, image))


@given(image=images(), profile=profiles())
def test_non_negative_concentrations_follow_from_their_operations(vector_level, image, profile):
    pipeline = Pipeline.unmix(profile.native, True, 0.0)
    actual = np.empty(image.shape, np.float32)
    _core.run(pipeline, image, actual)
    np.testing.assert_allclose(actual, operations.run(pipeline, to_fractions(image)), atol=2e-3)


@every_example
def test_a_pipeline_survives_pickling_printing_and_rebuilding(pipeline):
    assert pickle.loads(pickle.dumps(pipeline)) == pipeline
    assert eval(repr(pipeline)) == pipeline
    assert Pipeline(pipeline.operations) == pipeline != Pipeline([])


def test_options_are_part_of_the_data():
    pipeline = Pipeline.density([0.9] * 3, ROWS)
    assert (pipeline.input, pipeline.output) == ("intensity", "unbounded")
    assert pickle.loads(pickle.dumps(pipeline)) == eval(repr(pipeline)) == pipeline
    assert Pipeline(pipeline.operations) != pipeline


def test_neighbouring_affine_maps_fuse():
    double = Pipeline.linear(2 * np.eye(3))
    assert double.then(double) == Pipeline.linear(4 * np.eye(3))


@given(image=images([np.float32]), seed=seeds, white=whites, target_white=whites)
def test_a_density_map_maps_density(image, seed, white, target_white):
    rng = np.random.default_rng(seed)
    matrix, offset = np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3)), rng.uniform(-0.1, 0.1, 3)
    expected = sr.od_to_rgb(
        sr.rgb_to_od(image, white=white) @ matrix + offset, white=target_white, dtype=np.float32
    )
    pipeline = density_map(matrix, offset, white=white, target_white=target_white)
    assert_same_picture(recolor(image, pipeline, bits=16), expected)


@given(image=images([np.float32]), names=st.permutations(["affine", "density", "hsv", "reinhard"]))
def test_a_chain_equals_its_parts_in_turn(image, names):
    first, second = (EXAMPLES[name] for name in names[:2])
    image = image.clip(0.3, 1)  # Padding is told from the chain's input.
    assert_same_picture(recolor(image, first.then(second)), recolor(recolor(image, first), second))


def test_numpy_arrays_serve_as_numbers():
    operation = {"kind": "affine", "matrix": np.array(ROWS), "offset": np.zeros(3, int)}
    assert Pipeline([operation]).operations[0]["matrix"] == tuple(map(tuple, ROWS))


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        ({"kind": "blur"}, "blur"),
        ({"low": 0, "high": 1}, "kind"),
        ({"kind": "clamp", "low": 0}, "high"),
        ({"kind": "clamp", "low": 0, "high": 1, "hihg": 1}, "hihg"),
        ({"kind": "clamp", "low": 1, "high": 0}, "low is above high"),
        ({"kind": "clamp", "low": np.nan, "high": 0}, "finite"),
        ({"kind": "log", "floor": [0, 0, 0]}, "positive"),
        ({"kind": "log", "floor": [1, 1]}, "length"),
        (PATH | {"widths": [0] * 5}, "positive width"),
        (CURVES | {"knots": []}, "as many knots"),
        ({"kind": "non_negative", "stains": 2, "cosines": [0, 0, 1]}, "distinct"),
    ],
)
def test_an_unsound_operation_is_refused_with_its_cause(operation, cause):
    with pytest.raises(sr.OptionError, match=cause):
        Pipeline([LOG, operation])


@pytest.mark.parametrize("matrix", [np.eye(2), "abc", np.full((3, 3), np.inf), [[1], [1, 2]]])
def test_a_density_map_needs_a_finite_matrix(matrix):
    with pytest.raises(sr.OptionError, match="matrix must be finite"):
        density_map(matrix)
