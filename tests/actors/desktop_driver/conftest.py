import pytest

from tests.actors.desktop_driver.applications import ALLOWED, PACKAGES, Applications
from tests.support import packages
from tests.support.desktop import Desktop
from tests.support.shared import SharedSession

# Cua reads these applications slowly, and its other tests cover the same code.
SLOW = ("[cua-FeatherPad", "[cua-gnome-calculator]", "[cua-1]")


def pytest_itemcollected(item):
    if any(part in item.name for part in SLOW):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def desktop():
    packages.apt(*PACKAGES)
    with Desktop("1800x900") as started:
        yield started


@pytest.fixture
def applications(desktop, tmp_path):
    with Applications(desktop, tmp_path) as opened:
        yield opened


@pytest.fixture(scope="module", params=["direct", "cua"])
def driver(request):
    return request.param


@pytest.fixture(scope="module")
def user(reins, desktop, driver):
    """A session that has every desktop grant, once for each driver."""
    with SharedSession(reins.connect(f"--desktop_driver={driver}", *ALLOWED, env=desktop.environ)) as shared:
        yield shared
