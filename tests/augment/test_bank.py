import pickle

import numpy as np
import pytest

import stainrs as sr
from stainrs.files import write_image

TILES = [sr.datasets.synthetic_tissue((64, 72), seed=seed).image for seed in range(5)]
BLANK = np.full_like(TILES[0], 250)


class Dataset:
    """Like many a map-style dataset, it never raises IndexError."""

    def __init__(self, sample):
        self.sample = sample

    def __len__(self):
        return len(TILES)

    def __getitem__(self, index):
        return self.sample(TILES[index % len(TILES)])


def test_every_kind_of_collection_gives_the_same_bank(tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(len(TILES))]
    for path, tile in zip(paths, TILES, strict=True):
        write_image(path, tile)
    expected = dict(enumerate(map(sr.estimate, TILES)))
    datasets = [Dataset(lambda tile: (tile, 1)), Dataset(lambda tile: {"image": tile})]
    loader = iter([[np.stack(TILES[:3]), np.zeros(3)], [np.stack(TILES[3:]), np.zeros(2)]])
    for images in (loader, TILES, np.stack(TILES), iter(TILES), paths, *datasets):
        assert dict(sr.StainBank.fit(images)) == expected
    assert list(sr.StainBank.fit({"x": TILES[0], "y": paths[1]})) == ["x", "y"]
    assert len(sr.StainBank.fit(TILES[0])) == 1


@pytest.mark.parametrize("count", [1, 3])
def test_groups_pool_their_tiles(threads, count):
    threads(count)
    groups, domains = np.array(["b", "a", "b", "c", "b"]), [1, 2, 1, 2, 1]
    bank = sr.StainBank.fit(TILES, groups=groups, domains=domains, method="macenko")
    assert dict(bank.domains) == {"b": 1, "a": 2, "c": 2}
    assert bank["b"] == sr.estimate(TILES[::2], "macenko")
    assert bank["a"] == sr.estimate(TILES[1], "macenko")


def test_the_tiles_under_one_key_are_pooled():
    bank = sr.StainBank.fit({"list": [BLANK, *TILES], "batch": np.stack([BLANK, *TILES])})
    assert bank["list"] == bank["batch"] == sr.estimate([BLANK, *TILES])


def test_keys_never_shift():
    bank = sr.StainBank.fit([BLANK, *TILES[:3]], domains=["a", "a", "b", "a"])
    assert bank[0].status == "blank"
    assert dict(bank.select(domains="a")) == {key: bank[key] for key in (0, 1, 3)}
    assert 4 not in bank


def test_saving_and_pickling_keep_everything(tmp_path):
    method = sr.Vahadane(reference="hed", sparsity=0.2, white=0.95)
    images = {"Zürich/1": TILES[0], 7: TILES[1], "7": BLANK}
    bank = sr.StainBank.fit(images, domains=["x", 2, "x"], method=method)
    bank.save(tmp_path / "bank.json")
    for copy in (sr.StainBank.load(tmp_path / "bank.json"), pickle.loads(pickle.dumps(bank))):
        assert list(copy.items()) == list(bank.items())
        assert (copy.domains, copy.method) == (bank.domains, method)


def test_a_bank_of_other_stains_estimates_those():
    bank = sr.StainBank([sr.preset("hed")])
    assert bank.method.estimate(TILES[0]).names == ("hematoxylin", "eosin", "dab")


def test_progress_is_shown_on_request(capsys):
    sr.StainBank.fit(TILES)
    assert capsys.readouterr().err == ""
    sr.StainBank.fit(TILES, progress=True)
    assert "5/5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sr.StainBank([]), "at least one"),
        (lambda: sr.StainBank(TILES), "StainBank.fit"),
        (lambda: sr.StainBank([sr.preset("he"), sr.preset("hed")]), "3 stains"),
        (lambda: sr.StainBank([sr.preset("he")], domains={1: "a"}), "no domain for 0"),
        (lambda: sr.StainBank([sr.preset("he")]).select(domains=["z"]), "no domain 'z'"),
        (lambda: sr.StainBank.fit(TILES, groups=[1, 2]), "2 groups"),
        (lambda: sr.StainBank.fit(iter(TILES), groups=[1, 2, 3, 4]), "4 groups"),
        (lambda: sr.StainBank.fit(iter(TILES), groups=range(6)), "6 groups"),
        (lambda: sr.StainBank.fit(TILES[:2], groups=[0, 0], domains=[1, 2]), "two domains"),
        (lambda: sr.StainBank.fit(TILES[:1], groups=[0.5]), "whole numbers"),
        (lambda: sr.StainBank.fit([BLANK, BLANK[..., 0]]), "at key 1.*one channel"),
        (lambda: sr.StainBank.fit(["nowhere.png"]), "nowhere.png"),
    ],
)
def test_misuse_is_named(call, cause):
    with pytest.raises(sr.StainError, match=cause):
        call()
