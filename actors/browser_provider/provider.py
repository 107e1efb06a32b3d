"""The actor's message handler."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from playwright.async_api import Playwright, async_playwright

from ...protocol.channel import Channel, Handler
from ...protocol.messages.worker import Attach, Halt, Invoke, Void
from ..calls import Calls
from . import tools
from .backends import backend_for
from .bridge import wait
from .browser import Browser


class Provider:
    def __init__(self, playwright: Playwright, channel: Channel) -> None:
        self._playwright = playwright
        self._channel = channel
        self._calls: Calls
        self.browser: Browser | None = None

    async def handle(self, message: Any) -> Any:
        if isinstance(message, Attach):
            self._calls = Calls(self._channel, message.session.settings)
            self.browser = Browser(backend_for(self._playwright, message, self._channel), message.ref_prefix)
        elif browser := self.browser:
            match message:
                case Invoke():
                    return await self._calls.run(message, lambda call, tool: tools.perform(browser, call, tool))
                case Halt():
                    self._calls.halt(message)
                case Void():
                    browser.void()
        return None


@asynccontextmanager
async def start(channel: Channel) -> AsyncIterator[Handler]:
    playwright = await wait(async_playwright().start())
    provider = Provider(playwright, channel)
    try:
        yield provider.handle
    finally:
        if provider.browser:
            await provider.browser.close()
        await wait(playwright.stop())
