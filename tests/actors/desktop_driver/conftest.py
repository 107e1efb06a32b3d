import pytest
from Xlib.display import Display

from tests.actors.desktop_driver.applications import ALLOWED, Applications
from tests.support.desktop import Desktop
from tests.support.shared import SharedSession

# Cua reads slowly and looks once, so most of its variants depend on timing. These cover its code in CI.
CUA_IN_CI = ("test_background_steps", "test_refusals_are_truthful", "test_gtk_4_passwords", "test_no_key_goes_astray")


def pytest_itemcollected(item):
    if "[cua" in item.name and not item.name.startswith(CUA_IN_CI):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def desktop():
    with Desktop("1800x900") as started:
        yield started


@pytest.fixture
def server(desktop):
    display = Display(desktop.environ["DISPLAY"])
    yield display
    display.close()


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
