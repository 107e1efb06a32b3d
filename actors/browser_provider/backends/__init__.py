"""A backend produces a Playwright BrowserContext. The engine needs nothing else, not even a browser-level session."""

from .base import Backend
from .linked import ElectronGuests, LinkedBrowser
from .private import PrivateBrowser
from .remote import RemoteBrowser

BACKENDS: dict[str, type[Backend]] = {
    "playwright": PrivateBrowser,
    "chrome": LinkedBrowser,
    "electron": ElectronGuests,
    "remote": RemoteBrowser,
}
