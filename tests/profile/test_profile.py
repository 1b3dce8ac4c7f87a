import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import stainrs as sr

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = {"profile.json": sr.StainProfile, "bank.json": sr.StainBank}


def test_typed_in_vectors_are_rescaled_and_immutable():
    profile = sr.StainProfile([[0, 3, 4], [2, 0, 0]], names=["A", "b"], white=0.9)
    np.testing.assert_allclose(profile.vectors, [[0, 0.6, 0.8], [1, 0, 0]])
    assert (profile.index("a"), profile.strength, profile.status) == (0, None, "ok")
    with pytest.raises(ValueError, match="read-only"):
        profile.vectors[0, 0] = 1
    with pytest.raises(AttributeError):
        profile.white = 1


@pytest.mark.parametrize(
    ("vectors", "options", "cause"),
    [
        ([[1, 2, 3], [2, 4, 6]], {}, "singular"),
        ([[1, 0, 0], [0, 1, 0], [1, 1, 0]], {}, "singular"),
        ([[1, 2, np.nan]], {}, "NaN"),
        ([[1, 2, 3], [0, 0, 0]], {}, "no direction"),
        (np.ones((3, 2)), {}, "transpose"),
        (np.ones((4, 3)), {}, "1 to 3"),
        ([[1, 2, 3], [1, 2]], {}, "three numbers"),
        ([[1, 2, 3]], {"white": 255}, "fraction"),
        ([[1, 2, 3]], {"white": (1, 1)}, "triple"),
        ([[1, 2, 3]], {"names": ["a", "b"]}, "names"),
    ],
)
def test_unusable_vectors_are_refused(vectors, options, cause):
    with pytest.raises(sr.StainError, match=cause):
        sr.StainProfile(vectors, **options)


def test_saving_and_pickling_keep_every_bit(tile, tmp_path):
    for profile in (sr.estimate(tile), sr.estimate(tile[:1, :1]), sr.preset("hed")):
        profile.save(tmp_path / "profile.json")
        assert sr.StainProfile.load(tmp_path / "profile.json") == profile
        assert pickle.loads(pickle.dumps(profile)) == profile
    assert [path.name for path in tmp_path.iterdir()] == ["profile.json"]


def assert_holds(new, old):
    """Every old field is still there, but for the anchors, which have become tones."""
    if isinstance(old, dict):
        assert ("tones" in new) == ("anchors" in old)
        for key in old.keys() - {"anchors"}:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


@pytest.mark.parametrize("name", KINDS)
def test_files_of_format_1_open_whole(name, tmp_path):
    KINDS[name].load(FIXTURES / name).save(tmp_path / name)
    saved, fixture = (json.loads((folder / name).read_text()) for folder in (tmp_path, FIXTURES))
    assert_holds(saved, fixture | {"version": 2})


def test_a_file_of_format_1_takes_its_depth_from_its_white_point(tmp_path):
    fields = json.loads((FIXTURES / "profile.json").read_text()) | {"white": [0.06, 0.059, 0.06]}
    (tmp_path / "old.json").write_text(json.dumps(fields))
    assert sr.StainProfile.load(tmp_path / "old.json").bits == 12
    assert sr.StainProfile.load(FIXTURES / "profile.json").bits is None


def test_whole_numbers_may_be_saved_as_floats(tile, tmp_path):
    bank = sr.StainBank.fit([tile * np.uint16(257)], method="bayes")
    bank.save(tmp_path / "bank.json")
    fields = json.loads((tmp_path / "bank.json").read_text(), parse_int=float)
    (tmp_path / "bank.json").write_text(json.dumps(fields))
    loaded = sr.StainBank.load(tmp_path / "bank.json")
    assert (loaded, loaded.method, loaded.domains) == (bank, bank.method, bank.domains)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_hand_loads_the_same(name, encoding, tmp_path):
    def number(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    fields = json.loads((FIXTURES / name).read_text(), parse_float=number)
    text = json.dumps(fields, indent="\t", sort_keys=True).replace("\n", "\r\n")
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert KINDS[name].load(tmp_path / name) == KINDS[name].load(FIXTURES / name)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:100], "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "[]", "no stainrs file"),
        (lambda text: text.replace("stainrs.profile", "stainrs.bank"), "holds a stainrs.bank"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "upgrade"),
        (lambda text: text.replace('"vectors"', '"vector"'), "'vectors' is missing"),
        (lambda text: text.replace('"strength"', '"white"'), "'white' stands twice"),
        (lambda text: text.replace('"strength": [', '"strength": [1, '), "3 strengths"),
        (lambda text: text.replace('"strength": [', '"strength": [NaN, '), "strength"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(damage, cause, tmp_path):
    (tmp_path / "bad.json").write_text(damage((FIXTURES / "profile.json").read_text()))
    with pytest.raises(sr.FileFormatError, match=f"bad.json.*{cause}"):
        sr.StainProfile.load(tmp_path / "bad.json")


def test_names_stay_text_in_notebooks(tile):
    profile = sr.StainProfile(sr.preset("he").vectors, names=["<script>", "b"])
    for shown in (profile, sr.separate(tile, profile)):
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<script>" not in shown._repr_html_()
