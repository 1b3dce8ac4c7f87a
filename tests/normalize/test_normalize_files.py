"""Saved normalizers."""

import json
from pathlib import Path

import numpy as np
import pytest

import stainrs as sr
from support.labs import LAB_B, color_gap, tissue
from support.methods import every_normalizer, fitted

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = {
    "normalizer": sr.Normalizer,
    "reinhard_normalizer": sr.ReinhardNormalizer,
    "histogram_normalizer": sr.HistogramNormalizer,
}
every_kind = pytest.mark.parametrize("kind", KINDS)


def fields_of(kind):
    return json.loads((FIXTURES / f"{kind}_v1.json").read_text())


@every_normalizer
def test_a_saved_normalizer_does_the_same(name, tmp_path):
    path, normalizer = tmp_path / "lab.json", fitted(name)
    normalizer.save(path)
    assert path.stat().st_size < 3000
    for loaded in (sr.load_normalizer(path), type(normalizer).load(path)):
        np.testing.assert_array_equal(loaded.transform(tissue()), normalizer.transform(tissue()))


@pytest.mark.parametrize(
    "normalizer",
    [
        sr.Normalizer(match_strength=False, reference="he", white=(0.9, 0.95, 1)),
        sr.Normalizer(sr.Vahadane(n_stains=3, sparsity=0.05)),
        sr.Normalizer(sr.VariationalBayes(mode="known", reference=LAB_B)),
        sr.HistogramNormalizer(reference=LAB_B, white=0.9),
    ],
    ids=["default", "vahadane", "bayes", "histogram"],
)
def test_options_are_saved(normalizer, tmp_path):
    normalizer.fit(tissue()).save(tmp_path / "lab.json")
    loaded = sr.load_normalizer(tmp_path / "lab.json")
    assert repr(loaded) == repr(normalizer)
    assert loaded.estimate(tissue(LAB_B)) == normalizer.estimate(tissue(LAB_B))


@every_kind
def test_version_1_still_opens(kind):
    normalizer = sr.load_normalizer(FIXTURES / f"{kind}_v1.json")
    assert type(normalizer) is KINDS[kind]
    assert color_gap(normalizer.transform(tissue(LAB_B, (0.7, 0.7))), tissue(LAB_B)) < 4


def test_colors_are_saved(tmp_path):
    colors = sr.TissueColors.load(FIXTURES / "colors_v1.json")
    assert colors == sr.load_normalizer(FIXTURES / "reinhard_normalizer_v1.json").target
    colors.save(tmp_path / "colors.json")
    assert sr.TissueColors.load(tmp_path / "colors.json") == colors


@every_kind
def test_a_file_saved_again_by_hand_loads_the_same(kind, tmp_path):
    text = json.dumps(fields_of(kind), indent=4, sort_keys=True).replace(".0,", ",")
    (tmp_path / "edited.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    edited = sr.load_normalizer(tmp_path / "edited.json")
    assert edited.target == sr.load_normalizer(FIXTURES / f"{kind}_v1.json").target


@pytest.mark.parametrize(
    ("kind", "damage", "cause"),
    [
        ("normalizer", lambda f: f.update(version=3), "upgrade"),
        ("normalizer", lambda f: f.pop("target"), "'target' is missing"),
        ("normalizer", lambda f: f.update(method="magic"), "magic"),
        ("normalizer", lambda f: f["estimator"].update(speed=3), "speed"),
        ("normalizer", lambda f: f["target"]["anchors"].pop(), "anchors"),
        ("normalizer", lambda f: f.update(format="stainrs.profile"), "StainProfile.load"),
        ("reinhard_normalizer", lambda f: f["target"]["statistics"].pop(), "1 rows"),
        ("reinhard_normalizer", lambda f: f["target"].update(statistics=[]), "blank"),
        ("reinhard_normalizer", lambda f: f["target"].update(white=255), "white"),
        ("histogram_normalizer", lambda f: f["target"]["statistics"].reverse(), "rise"),
        ("histogram_normalizer", lambda f: f.update(format="stainrs.normalizer"), "damaged"),
    ],
)
def test_damage_is_named(kind, damage, cause, tmp_path):
    fields = fields_of(kind)
    damage(fields)
    (tmp_path / "lab.json").write_text(json.dumps(fields))
    with pytest.raises(sr.FileFormatError, match=cause):
        sr.load_normalizer(tmp_path / "lab.json")


def test_a_class_opens_only_its_own_files():
    with pytest.raises(sr.FileFormatError, match="reinhard_normalizer"):
        sr.Normalizer.load(FIXTURES / "reinhard_normalizer_v1.json")
