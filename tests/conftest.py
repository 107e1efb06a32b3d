from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.backends import BACKENDS, on_backend
from tests.support.counter import Counter
from tests.support.desktop import Desktop
from tests.support.service import Reins
from tests.support.shared import SharedSession
from tests.support.site import Site

ALONE = [Path(__file__).parent / folder for folder in ("actors/desktop_driver", "bench", "chaos")]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--backend", choices=BACKENDS, default="playwright", help="for the sessions of the shared service")


def pytest_itemcollected(item):
    if any(map(item.path.is_relative_to, ALONE)):
        item.add_marker(pytest.mark.alone)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    Desktop.is_allowed = bool(item.get_closest_marker("alone"))
    if (fit := item.get_closest_marker("backends")) and item.config.getoption("backend") not in fit.args:
        pytest.skip("docs/backends.md lists how this backend differs")


def pytest_runtest_call(item):
    if isinstance(shared := item.funcargs.get("reins"), Reins):
        shared.overlook_requests()


@pytest.fixture(scope="session")
def reins(tmp_path_factory, pytestconfig):
    """A service that many tests share. Tests that hold every session, store grants or kill it use `own_reins`."""
    with on_backend(pytestconfig.getoption("backend"), tmp_path_factory.mktemp("home")) as service:
        yield service


@pytest.fixture
def own_reins(tmp_path):
    service = Reins(tmp_path / "home")
    yield service
    service.stop()


@pytest.fixture(scope="module")
def agent(reins):
    """A headless session with default settings, shared by a module's tests. They close the tabs they open."""
    with SharedSession(reins.connect("--headless")) as shared:
        yield shared


@pytest.fixture
def site():
    served = Site()
    yield served
    served.close()


@pytest.fixture
def counter(site):
    page = Counter(site)
    yield page
    page.answering.set()
