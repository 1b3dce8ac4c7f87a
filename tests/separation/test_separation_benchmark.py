import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stainrs as sr

SCRIPT = Path(__file__).parents[2] / "benches" / "separation.py"
STAINS = sr.StainProfile([[0.58, 0.75, 0.32], [0.22, 0.86, 0.46]])


def run(folder, entries):
    (folder / "manifest.json").write_text(json.dumps(entries))
    command = [sys.executable, SCRIPT, folder / "manifest.json"]
    return subprocess.run(command, capture_output=True, text=True)


def parse(table):
    """Return `cells[group][method]`, as numbers for H and for E."""
    header, _, *rows = [line[2:-2].split(" | ") for line in table.splitlines()]
    return {
        h[0]: {
            method: np.array([cell.replace("-", "nan").split("/") for cell in cells], float)
            for method, *cells in zip(header[2:], h[2:], e[2:], strict=True)
        }
        for h, e in zip(rows[::2], rows[1::2], strict=True)
    }


def test_tables_for_each_kind_of_truth(tmp_path):
    def save(name, pixels):
        Image.fromarray(pixels).save(tmp_path / name)
        return name

    image, amounts = sr.datasets.synthetic_tissue((96, 96), profile=STAINS)
    singles = [sr.od_to_rgb(amounts[..., [row]] * STAINS.vectors[row]) for row in (0, 1)]
    nucleus = np.pad(np.ones((32, 32), bool), 32)
    pure = sr.od_to_rgb(STAINS.vectors[np.where(nucleus, 0, 1)] * (0.8 + amounts[..., 1:]))
    files = [save(f"{row}.png", single) for row, single in enumerate(singles)]
    tissue = {"image": save("tissue.png", image), "reference": STAINS.vectors.tolist()}
    masked = {"image": save("pure.png", pure), "nuclei": save("mask.png", nucleus)}
    entries = [
        tissue | {"group": "listed", "vectors": STAINS.vectors.tolist()},
        tissue | {"group": "imaged", "stain_images": files},
        masked | {"group": "masked", "reference": "group"},
    ]
    settings, _, images, _, vectors = run(tmp_path, entries).stdout.split("\n\n")
    images, vectors = parse(images), parse(vectors)

    assert "sigma=1.5" in settings
    assert list(vectors) == ["listed (1)", "masked (1)", "**Mean**"]
    ruifrok = sr.metrics.vector_distance(sr.preset("he"), STAINS)
    for row in vectors.values():
        np.testing.assert_allclose(row["Ruifrok"].ravel(), ruifrok, atol=0.005)
        assert max(row["prior"].max(), row["Macenko"].max()) < ruifrok.max()
    fixed = sr.separate(image, sr.preset("he"))
    expected = [sr.metrics.psnr(fixed.render(row), singles[row]) for row in (0, 1)]
    np.testing.assert_allclose(images["imaged (1)"]["Ruifrok"][:, 0], expected, atol=0.01)
    assert np.isnan(images["imaged (1)"]["known"]).all()
    assert (images["listed (1)"]["known"] > (35, 0.95)).all()
    assert np.isfinite(list(images["**Mean**"].values())).all()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [({"vector": []}, "one of"), ({"nuclei": "mask.png"}, "absent.png")],
)
def test_a_wrong_manifest_is_explained(tmp_path, entry, cause):
    result = run(tmp_path, [{"image": "absent.png", "group": "Colon"} | entry])
    assert result.returncode == 1
    assert result.stderr.startswith("error: ")
    assert cause in result.stderr
