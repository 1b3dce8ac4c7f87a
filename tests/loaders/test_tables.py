"""Banks from the columns that people keep their data in."""

from pathlib import Path

import numpy as np
import pytest

import stainrs as sr
from stainrs.files import write_image

TILES = [sr.datasets.synthetic_tissue((64, 72), seed=seed).image for seed in range(4)]
SLIDES, SITES = ["b", "b", "a", "a"], [2, 2, 1, 1]
EXPECTED = sr.StainBank.fit(TILES, groups=SLIDES, domains=SITES)


def need(module):
    return pytest.importorskip(module, reason=f"needs {module}: run `make test-loaders`")


def assert_is_expected(bank):
    assert (list(bank.items()), bank.domains) == (list(EXPECTED.items()), EXPECTED.domains)
    assert {type(label) for pair in bank.domains.items() for label in pair} == {str, int}


@pytest.fixture
def columns(tmp_path):
    paths = [str(tmp_path / f"{index}.png") for index in range(len(TILES))]
    for path, tile in zip(paths, TILES, strict=True):
        write_image(path, tile)
    return {"image": paths, "slide": SLIDES, "site": SITES}


def hugging_face(columns, **options):
    datasets = need("datasets")
    return datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image(**options))


def embedded(columns):
    files = [{"bytes": Path(path).read_bytes(), "path": None} for path in columns["image"]]
    return hugging_face(columns | {"image": files}, decode=False)


TABLES = {
    "numpy": lambda columns: {name: np.array(column) for name, column in columns.items()},
    "numpy bytes": lambda columns: (
        columns | {name: np.array(columns[name], "S") for name in ("image", "slide")}
    ),
    "pandas": lambda columns: need("pandas").DataFrame(columns, index=[3, 0, 2, 1]),
    "pandas categories": lambda columns: need("pandas").DataFrame(columns, dtype="category"),
    "pandas images": lambda columns: need("pandas").DataFrame(columns | {"image": TILES}),
    "polars": lambda columns: need("polars").DataFrame(columns),
    "datasets": hugging_face,
    "datasets as tensors": lambda columns: (
        need("torch") and hugging_face(columns).with_format("torch")
    ),
    "datasets undecoded": lambda columns: hugging_face(columns, decode=False),
    "datasets embedded": embedded,
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_columns_give_the_bank_that_lists_do(make, columns):
    table = make(columns)
    assert_is_expected(
        sr.StainBank.fit(table["image"], groups=table["slide"], domains=table["site"])
    )


@pytest.mark.parametrize("name", ["numpy", "pandas", "polars"])
def test_a_column_of_keys_is_a_batchs_source(name, columns):
    mixup, batch = sr.StainMixup(EXPECTED, other_domains=True), np.stack(TILES)
    result = mixup(batch, source=TABLES[name](columns)["slide"], draw=0)
    np.testing.assert_array_equal(result, mixup(batch, source=SLIDES, draw=0))


def test_a_series_by_slide_names_each_slides_domain(columns):
    table = need("pandas").DataFrame(columns)
    sites = table.groupby("slide")["site"].first()
    assert list(sites.index) != list(EXPECTED)
    assert_is_expected(sr.StainBank.fit(table["image"], groups=table["slide"], domains=sites))
    assert_is_expected(sr.StainBank(dict(EXPECTED), domains=sites))
    slides = {np.str_(slide): rows["image"] for slide, rows in table.groupby("slide", sort=False)}
    assert_is_expected(sr.StainBank.fit(slides, domains=sites))


@pytest.mark.parametrize("name", ["pandas", "polars"])
def test_a_whole_table_and_a_gap_are_refused(name, columns):
    with pytest.raises(sr.StainTypeError, match="pass the column"):
        sr.StainBank.fit(TABLES[name](columns))
    with pytest.raises(sr.StainTypeError, match="text or whole numbers"):
        sr.StainBank.fit(TILES, groups=TABLES[name](columns | {"slide": [*"aab", None]})["slide"])
