"""tiatoolbox's stain matrix, in files as people write them."""

import numpy as np
import pytest

import stainrs as sr
from stainrs.compat.tiatoolbox.tools.stainnorm import get_normalizer

STAINS = [[0.65, 0.7, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]]
PLAIN = "0.65,0.70,0.29\n0.07,0.99,0.11\n0.27,0.57,0.78\n"
LINES = PLAIN.splitlines()


def read(tmp_path, content, name="stains.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return get_normalizer("custom", path).extractor.stain_matrix


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        *(PLAIN.replace(",", mark) for mark in (";", "\t", " ", ", ", " ; ", "|", ",\t", "   ")),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", " ").replace(".", ","),
        PLAIN.replace("0.65,0.70,0.29", '"0.65","0.70","0.29"'),
        PLAIN.replace("0.65,0.70,0.29", '"0,65","0,70","0,29"'),
        PLAIN.replace("0.65,0.70,0.29", '"0.65,0.70,0.29"'),
        PLAIN.replace("\n", ",,\r\n,,,,\r\n"),
        PLAIN.replace("\n", "\r"),
        "\N{BYTE ORDER MARK}" + PLAIN,
        "red,green,blue\n" + PLAIN,
        "0,1,2\n" + PLAIN,
        "1,2,3\n" + PLAIN,
        "Stains of lab 2\nExported,2027\n\n# checked\nR,G,B\n" + PLAIN,
        "sep=;\n" + PLAIN.replace(",", ";"),
        ",0,1,2\n" + "".join(f"{index},{line}\n" for index, line in enumerate(LINES)),
        "stain,r,g,b\n"
        + "".join(map("{},{}\n".format, ["Hämalaun", "#2", "DAB"], LINES, strict=True)),
        "".join(f"Hämalaun;{line.replace(',', ';')}\n" for line in LINES).encode("cp1252"),
        "OD blue,OD green,OD red\n" + "\n".join(",".join(x.split(",")[::-1]) for x in LINES),
        str(np.array(STAINS)),
    ],
)
def test_the_same_matrix(tmp_path, content):
    np.testing.assert_array_equal(read(tmp_path, content, "STAINS.CSV"), STAINS)


@pytest.mark.parametrize("last", ["Total,0.72,1.69,0.4", "Summe,0.73,1.68,0.4", "0.36,0.85,0.2"])
def test_a_sum_or_mean_is_no_stain(tmp_path, last):
    np.testing.assert_array_equal(read(tmp_path, "\n".join([*LINES[:2], last])), STAINS[:2])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no line holds"),
        (PLAIN.replace("0.70", "O.70"), "line 1 must hold"),
        (PLAIN.replace("0.65,0.70,0.29", "0.65 0,70;;0.29"), "line 1 must hold"),
        (PLAIN.replace("0.65,0.70", "n/a,n/a"), "line 1 must hold"),
        (PLAIN.replace("0.99", ""), "line 2 must hold"),
        (PLAIN.replace("0.99", "nan"), "line 2 must hold"),
        (PLAIN.replace(".", ","), "line 1 must hold"),
        ("".join(map("{},{}\n".format, "RGB", LINES, strict=True)), "each line must be a stain"),
        ("hematoxylin,eosin,dab\n" + PLAIN, "each line must be a stain"),
        (PLAIN + "Total,1,1,1", "line 4 is a summary"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        (PLAIN * 10_000, "too large"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_the_error_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(sr.FileFormatError, match=f"stains.csv.*{cause}"):
        read(tmp_path, content)
