"""A backend produces a Playwright BrowserContext. The engine needs nothing else, not even a browser-level session."""

from playwright.async_api import Playwright

from ....protocol.channel import Channel
from ....protocol.errors import Refusal
from ....protocol.messages.worker import Attach
from .base import Backend
from .playwright import PrivateBrowser

BACKENDS: dict[str, type[Backend]] = {"playwright": PrivateBrowser}


def backend_for(playwright: Playwright, attach: Attach, channel: Channel) -> Backend:
    name = attach.session.settings.backend
    if name not in BACKENDS:
        raise Refusal("INVALID_ARGUMENT", f"This version has no {name} backend.")
    return BACKENDS[name](playwright, attach, channel)
