import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import stainrs as sr
from stainrs import _core

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(params=_core.vector_levels())
def vector_level(request):
    """Run the test with each set of vector instructions that this CPU has."""
    _core.set_vector_level(request.param)
    yield request.param
    _core.set_vector_level(_core.vector_levels()[0])


@pytest.fixture
def threads():
    """Give the test `set_num_threads`, and undo its effect."""
    before = sr.get_num_threads()
    yield sr.set_num_threads
    sr.set_num_threads(before)


@pytest.fixture(scope="session")
def real_data():
    if "STAINRS_TEST_DATA" not in os.environ:
        pytest.skip("needs real images: set STAINRS_TEST_DATA (see CONTRIBUTING.md)")
    return Path(os.environ["STAINRS_TEST_DATA"])


@pytest.fixture(scope="session")
def tile():
    """A read-only H&E tile of 128x160 pixels."""
    image = sr.datasets.synthetic_tissue((128, 160)).image
    image.flags.writeable = False
    return image


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_raises():
    """A shell's background jobs inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip what imports PyTorch where it is not installed, such as a page of the manual."""
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if error.name not in {"torch", "torchvision", "timm"}:
            raise
        pytest.skip(f"needs {error.name}: run `make test-loaders`")
