import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import stainrs as sr

SCRIPT = Path(__file__).parents[2] / "benches" / "separation.py"


def run(folder):
    return subprocess.run([sys.executable, SCRIPT, folder], capture_output=True, text=True)


def row(table, method):
    header, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
    cells = next(cells for name, *cells in rows if name == method)
    return dict(zip(header[1:], map(float, cells), strict=True))


def test_true_vectors_score_well_on_each_kind_of_truth(tmp_path):
    he = sr.preset("he")
    image, amounts = sr.datasets.synthetic_tissue((128, 128), profile=he)
    y, x = np.unravel_index(amounts[16:-16, 16:-16, 0].argmax(), (96, 96))
    for name, pixels in {
        "hematoxylin/gland/stained": image,
        "hematoxylin/gland/truth": sr.od_to_rgb(amounts[..., :1] * he.vectors[0]),
        "nuclei/images/a": image,
        "nuclei/masks/a": amounts[..., 0] > 0.6,
        "mitoses/a": image[y : y + 32, x : x + 32],
    }.items():
        (path := tmp_path / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    measured, drawn = (row(x, "Ruifrok's vectors") for x in run(tmp_path).stdout.split("\n\n")[:2])
    assert measured["gland: correlation"] > 0.99
    assert measured["gland: PSNR"] > 40
    assert drawn["Nucleus AUC"] > 0.99
    assert drawn["Texture"] > 0.7
    assert drawn["Negative"] == drawn["Mitosis in eosin"] == 0


def test_a_folder_without_cases_is_explained(tmp_path):
    result = run(tmp_path)
    assert result.returncode == 2
    assert "holds no hematoxylin/" in result.stderr
