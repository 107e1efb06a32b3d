"""The actor's message handler."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import trio
from playwright.async_api import Playwright, async_playwright

from ...protocol.home.paths import Home
from ...protocol.messages.provider import ForbidPorts, Held, KeepLogin, Look, PersonInput
from ...protocol.messages.worker import Attach, GrantedSites, HaltCall, PerformCall, VoidRefs
from ...protocol.system.channel import Channel, Handler
from ..runtime.calls import Call, Calls
from . import tools
from .backends import backend_for
from .bridge import wait
from .browser import Browser
from .live import LiveView
from .liveness import Liveness

# Playwright's Node process only passes messages on, and its default heaps keep 15 MB that it never uses again.
_LEAN_DRIVER = {"NODE_OPTIONS": "--max-semi-space-size=2", "MALLOC_ARENA_MAX": "1"}


class Provider:
    def __init__(self, playwright: Playwright, channel: Channel, nursery: trio.Nursery) -> None:
        self._playwright = playwright
        self._channel = channel
        self._nursery = nursery
        self._calls: Calls
        self._live: LiveView
        self._liveness: Liveness
        self.browser: Browser | None = None

    async def handle(self, message: Any) -> Any:
        if isinstance(message, Attach):
            self._calls = Calls()
            backend = backend_for(self._playwright, message, self._channel)
            backend.nursery = self._nursery
            self.browser = Browser(backend, message.ref_prefix)
            self._live = LiveView(self.browser)
            self._liveness = Liveness(self._playwright, self.browser)
            self._nursery.start_soon(self._liveness.watch)
        elif browser := self.browser:
            match message:
                case PerformCall():
                    with self._liveness.during_call():
                        return await self._calls.run(
                            Call(message, self._channel, browser.settings),
                            lambda call, tool: tools.perform(browser, call, tool),
                        )
                case HaltCall():
                    self._calls.halt(message)
                case VoidRefs():
                    browser.void()
                case Held():
                    await browser.handover.set_held(browser.context, message.is_held)
                case ForbidPorts():
                    browser.fence.forbid(message.ports)
                case GrantedSites():
                    browser.visibility.granted = message.origins
                case Look():
                    return await self._live.look(message)
                case PersonInput():
                    await self._live.send(message)
                case KeepLogin():
                    await browser.backend.keep_login(message.profile)
                    browser.backend.policy.holds_logins = True
        return None


@asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    os.environ.update(_LEAN_DRIVER, NODE_COMPILE_CACHE=str(Home().node_cache))
    playwright = await wait(async_playwright().start())
    try:
        async with trio.open_nursery() as nursery:
            provider = Provider(playwright, channel, nursery)
            try:
                yield provider.handle
            finally:
                if provider.browser:
                    await provider.browser.close()
                nursery.cancel_scope.cancel()
    finally:
        await wait(playwright.stop())
