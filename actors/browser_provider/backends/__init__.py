"""A backend produces a Playwright BrowserContext. The engine needs nothing else, not even a browser-level session."""

from playwright.async_api import Playwright

from ....protocol.messages.worker import Attach
from ....protocol.system.channel import Channel
from .base import Backend
from .linked import ElectronGuests, LinkedBrowser
from .playwright import PrivateBrowser
from .remote import RemoteBrowser

BACKENDS: dict[str, type[Backend]] = {
    "playwright": PrivateBrowser,
    "chrome": LinkedBrowser,
    "electron": ElectronGuests,
    "remote": RemoteBrowser,
}


def backend_for(playwright: Playwright, attach: Attach, channel: Channel) -> Backend:
    return BACKENDS[attach.session.settings.backend](playwright, attach, channel)
