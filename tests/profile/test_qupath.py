import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stainrs as sr
from reference import qupath
from support.strategies import images

from_qupath = sr.StainProfile.from_qupath

H, DAB, RED = (0.65111, 0.70119, 0.29049), (0.26917, 0.56824, 0.77759), (0.2, 0.95, 0.2)
GLASS = (243, 238.5, 246)


def setting(vectors=(H, DAB), names=("Hematoxylin", "DAB"), background=GLASS):
    fields = {"Name": "H-DAB estimated"}
    for number, (name, vector) in enumerate(zip(names, vectors, strict=True), 1):
        fields |= {f"Stain {number}": name, f"Values {number}": " ".join(map(str, vector)) + " "}
    fields["Background"] = " " + " ".join(map(str, background))
    return json.dumps(fields, separators=(", ", " : "), ensure_ascii=False)


def line(**options):
    return f"setColorDeconvolutionStains('{setting(**options)}');"


def log10_channels(image, profile):
    result = sr.separate(image, profile)
    return np.stack([result.stain(name, units="log10") for name in profile.names], axis=-1)


DEFAULTS = line(vectors=(H, RED), names=("Hematoxylin", "Eosin"), background=(255, 255, 255))
PASTED = {
    "line": line(),
    "json": setting(),
    "indented json": json.dumps(json.loads(setting()), indent=2, sort_keys=True),
    "double quotes": f"setColorDeconvolutionStains({json.dumps(setting())})",
    "typographic quotes": line().replace(' "', " \u201c").replace('"', "\u201d"),
    "decimal commas": line().replace(".", ","),
    "commas between": line(vectors=[[f"{x}," for x in vector] for vector in (H, DAB)]),
    "unescaped name": line().replace("estimated", 'of 5" slides'),
    "british": line(names=("Haematoxylin ", "D")),
    "workflow": f"\ufeffsetImageType('BRIGHTFIELD_H_DAB');\r\n{DEFAULTS}\r\n{line()}\r\n"
    "runPlugin('PositiveCellDetection', '{\"threshold\": 0.1}');",
    "comments": f"{line()}\n  // {DEFAULTS}\n/*\n{DEFAULTS}\n*/",
    "map": f"""setColorDeconvolutionStains("H-DAB", [Hematoxylin: {list(H)}, 'DAB': {list(DAB)},
        "Residual": {np.cross(H, DAB).tolist()}, "Background": {list(GLASS)}])
        other(colour: [1, 2, 3])""",
    "background first": json.dumps({"Background": GLASS, "Hematoxylin": H, "DAB": DAB}),
    "background between": json.dumps({"Hematoxylin": H, "background": GLASS, "DAB": DAB}, indent=2),
    "sorted keys": json.dumps({"Hematoxylin": H, "DAB": DAB, "Background": GLASS}, sort_keys=True),
    "quoted numbers": json.dumps({"H": list(map(str, H)), "D": DAB, "Background": GLASS}),
    "residual first": json.dumps(
        {"residual": np.cross(H, DAB).tolist(), "H": H, "DAB": DAB, "BACKGROUND": GLASS}
    ),
    "after another map": "size = [box: [1, 2, 3]]\nstains = "
    + json.dumps({"Hematoxylin": H, "DAB": DAB, "Background": GLASS}),
    "lower case": line().lower().replace("colordeconvolutionstains", "ColorDeconvolutionStains"),
}


@pytest.mark.parametrize("text", PASTED.values(), ids=PASTED)
def test_every_way_to_paste_gives_the_same_profile(text):
    white = np.divide(GLASS, 255)
    assert from_qupath(text) == sr.StainProfile([H, DAB], names=["hematoxylin", "dab"], white=white)


@pytest.mark.parametrize("third", [None, "Fast Red", "Residual"])
@given(image=images())
def test_log10_units_are_qupaths_numbers(third, image):
    vectors = (H, DAB, RED)[: 3 if third else 2]
    profile = from_qupath(line(vectors=vectors, names=("H", "DAB", third)[: len(vectors)]))
    expected = qupath.deconvolve(image, vectors, GLASS)[..., : len(vectors)]

    unclamped = ((image >= 1) & (image <= GLASS)).all(axis=-1)
    actual = log10_channels(image, profile)
    np.testing.assert_allclose(actual[unclamped], expected[unclamped], atol=1e-5)
    clamped = np.clip(image / 255, 1 / 255, profile.white)
    np.testing.assert_allclose(log10_channels(clamped, profile), expected, atol=1e-5)


@given(images())
def test_all_pixels_and_the_residual_agree_on_the_default_background(image):
    profile = from_qupath(line(background=(255, 255, 255)))
    expected = qupath.deconvolve(image, (H, DAB), 255)
    np.testing.assert_allclose(log10_channels(image, profile), expected[..., :2], atol=1e-5)

    normal = np.cross(*profile.vectors)
    residual = sr.separate(image, profile).residual(image) @ (normal / np.linalg.norm(normal))
    np.testing.assert_allclose(residual / np.log(10), expected[..., 2], atol=1e-5)


def test_a_rounded_residual_is_no_stain():
    normal = np.cross(H, DAB) / np.linalg.norm(np.cross(H, DAB))
    text = line(vectors=(H, DAB, normal.round(3)), names=("Hematoxylin", "DAB", "Residual"))
    assert from_qupath(text) == from_qupath(line())


@pytest.mark.parametrize(
    ("level", "white"), [(0.9, 0.9), (260, 260 / 255), (4095, 4095 / 65535), ("65,535", 1)]
)
def test_background_of_other_depths(level, white):
    np.testing.assert_allclose(from_qupath(line(background=[level] * 3)).white, white)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "copy the whole"),
        ("stains.groovy", "copy the whole"),
        (line()[:-40], "background"),
        (line(vectors=[H], names=["H"]), "two or three"),
        (line(vectors=(H, DAB[:2])), "'DAB' needs three numbers"),
        (line().replace("Values 2", "Value 2"), "'DAB' needs three numbers"),
        (line(vectors=(H, H)), "singular"),
        (line(vectors=(H, ["NaN"] * 3)), "NaN"),
        (line(background=(0, 0, 0)), "colour of glass"),
        (b"bytes", "text"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(sr.StainError, match=cause):
        from_qupath(text)


@given(st.integers(0, len(line())), st.integers(0, 9), st.text(max_size=4))
def test_damaged_text_is_read_or_refused(start, length, filler):
    try:
        profile = from_qupath(line()[:start] + filler + line()[start + length :])
    except sr.StainError:
        return
    np.testing.assert_allclose(np.linalg.norm(profile.vectors, axis=1), [1, 1])
