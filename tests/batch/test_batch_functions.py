import pickle
from pathlib import Path

import numpy as np
import pytest
import tifffile

import stainrs as sr
from stainrs import batch
from stainrs.files import read_image
from support.commands import NORMALIZE, files, run, small_tile, workspace  # noqa: F401
from support.slide_files import section, write_slide


def test_results_and_failures_are_values(capsys, caplog):
    broken = Path("in/a/broken.png").absolute()
    broken.write_text("no image")
    normalizer = batch.fit(sr.Normalizer(), "target.png")
    result = pickle.loads(pickle.dumps(batch.normalize("in", "out", normalizer)))
    assert list(result.failures) == [broken]
    assert isinstance(result.failures[broken], sr.FileFormatError)
    assert "broken.png" in caplog.text
    assert capsys.readouterr() == ("", "")
    [path] = result.value[Path("in/b/1.png").absolute()]
    assert np.array_equal(read_image(path), normalizer.transform(small_tile(2)))
    assert batch.normalize("in", "out", normalizer).value == result.value
    assert "4 already done" in run(NORMALIZE, status=1)


def test_progress_counts_files_and_parts_of_slides(tile):
    write_slide("in/scan.tif", section((300, 2300)))
    calls = []
    normalizer = sr.Normalizer().fit(tile)
    batch.normalize("in", "out", normalizer, progress=lambda *call: calls.append(call))
    done = [done for _, done, _ in calls]
    assert done == sorted(done)
    assert any(4 < each < 5 for each in done)
    assert calls[-1] == ("Writing", 5, 5)


def test_an_estimators_options_are_part_of_the_settings():
    for white in (0.9, 1):
        method = sr.Macenko(white=white)
        batch.separate("in", "out", method=method, exclude="b")
        expected = sr.separate(small_tile(0), method=method).concentrations
        assert np.array_equal(np.moveaxis(tifffile.imread("out/a/1.ome.tif"), 0, -1), expected)
    assert len(files()) == 4


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: batch.estimate("nowhere"), batch.RunError),
        (lambda: batch.estimate([]), batch.RunError),
        (lambda: batch.estimate(""), sr.OptionError),
        (lambda: batch.normalize("in", "out", "target.png"), sr.StainTypeError),
        (lambda: batch.normalize("in", "out", sr.Normalizer()), sr.NotFittedError),
        (lambda: batch.augment("in", "out", sr.HEDJitter(), copies=0), sr.OptionError),
        (lambda: batch.augment("in", "in", sr.HEDJitter()), batch.RunError),
        (lambda: batch.separate("in", "out", "hdab", method="macenko"), sr.OptionError),
    ],
)
def test_refusals_are_exceptions(call, error):
    with pytest.raises(error):
        call()
    assert not Path("out").exists()
