import pytest
from click.testing import CliRunner

from stainrs.cli import main
from stainrs.files import read_image, write_image


@pytest.mark.parametrize("picture", ["demo.png", "tile-demo.png", "blank-demo.png"])
def test_the_demo_draws_a_picture_and_prints_the_stains(picture, tile, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("tile.png", tile.astype("uint16") * 257)
    write_image("blank.png", tile[:3, :1] | 255)
    image = [] if picture == "demo.png" else [picture.replace("-demo", "")]
    result = CliRunner().invoke(main, ["demo", *image, "--out", "new/folder"])
    assert result.exit_code == 0, result.output
    assert "eosin" in result.output
    assert ("too weak" in result.output) == ("blank" in picture)
    assert read_image(f"new/folder/{picture}").shape == (700, 1320, 3)
