import numpy as np
import pytest
from skimage import color

import stainrs as sr

# scikit-image carries the same published matrices.
SCIKIT_IMAGE = {
    "he": "hed",
    "hed": "hed",
    "hdab": "hdx",
    "haec": "hax",
    "hpas": "hpx",
    "giemsa": "bex",
    "masson": "bpx",
    "azan": "bro",
    "alcian_blue": "ahx",
    "feulgen": "fgx",
    "methyl_green_dab": "gdx",
    "fast_red_blue_dab": "rbd",
}


@pytest.mark.parametrize("name", sorted(set(sr.preset_names()) - {"he_qupath"}))
def test_vectors_are_the_published_ones(name):
    profile = sr.preset(name)
    rows = getattr(color, f"rgb_from_{SCIKIT_IMAGE[name]}")[: profile.n_stains]
    np.testing.assert_allclose(profile.vectors, rows / np.linalg.norm(rows, axis=1, keepdims=True))
    assert profile.strength is None


def test_qupaths_default_is_what_its_scripts_show():
    shown = [[0.65111, 0.70119, 0.29049], [0.2159, 0.8012, 0.5581]]
    np.testing.assert_allclose(sr.preset("he_qupath").vectors, shown, atol=1e-5)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(sr.OptionError, match="'giemsa'"):
        sr.preset("gimsa")
