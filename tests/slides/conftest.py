import pytest

import stainrs as sr
from support.slide_files import section


@pytest.fixture(scope="session")
def normalizer(tile):
    return sr.Normalizer().fit(tile)


@pytest.fixture(scope="session")
def image():
    pixels = section((601, 1043))
    pixels.flags.writeable = False
    return pixels
