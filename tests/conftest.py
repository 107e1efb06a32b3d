import pytest
from hypothesis import settings

from tests.support.counter import Counter
from tests.support.service import Reins
from tests.support.shared import SharedSession
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def _private_service(root):
    service = Reins(root)
    yield service
    service.stop()


@pytest.fixture(scope="session")
def reins(tmp_path_factory):
    """A service that many tests share. Tests that hold every session, store grants or kill it use `own_reins`."""
    yield from _private_service(tmp_path_factory.mktemp("home"))


@pytest.fixture
def own_reins(tmp_path):
    yield from _private_service(tmp_path / "home")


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
