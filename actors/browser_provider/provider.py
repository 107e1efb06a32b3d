"""The actor's message handler."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import trio

from ...protocol.messages.provider import ForbidPorts, HoldChanged, KeepLogin, Look, PersonInput
from ...protocol.messages.worker import Attach, GrantedSites, HaltCall, PerformCall, VoidRefs
from ...protocol.system.channel import Channel, Handler
from ..runtime.calls import Calls
from .backends import BACKENDS
from .driver.process import open_playwright
from .engine.browser import Browser
from .engine.call import BrowserCall
from .live_view import LiveView
from .liveness import Liveness
from .tools import dispatch


class Provider:
    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        self.liveness = Liveness(browser)
        self._calls = Calls()
        self._live_view = LiveView(browser)

    async def handle(self, message: Any) -> Any:
        browser = self.browser
        match message:
            case PerformCall():
                with self.liveness.during_call():
                    return await self._calls.run(BrowserCall(message, browser), dispatch.perform)
            case HaltCall():
                self._calls.halt(message)
            case VoidRefs():
                browser.void_refs()
            case HoldChanged():
                await browser.handover.set_held(browser.connection, browser.tabs.values(), message.is_held)
            case ForbidPorts():
                browser.guard.forbid(message.ports)
            case GrantedSites():
                browser.visibility.granted = message.origins
            case Look():
                return await self._live_view.look(message)
            case PersonInput():
                await self._live_view.send(message)
            case KeepLogin():
                await browser.backend.keep_login(message.profile)
                browser.backend.policy.holds_logins = True
        return None


@asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    provider: Provider | None = None  # a spare has no session yet

    async def handle(message: Any) -> Any:
        nonlocal provider
        if not isinstance(message, Attach):
            return provider and await provider.handle(message)
        provider = Provider(Browser(BACKENDS[message.session.settings.backend](process, message, channel, nursery)))
        nursery.start_soon(provider.liveness.watch)
        return None

    async with open_playwright() as process, trio.open_nursery() as nursery:
        try:
            yield handle
        finally:
            if provider:
                await provider.browser.close()
            nursery.cancel_scope.cancel()
