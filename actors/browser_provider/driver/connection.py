"""One connection to a browser, and its pages."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright import async_api as playwright

from ....protocol.urls import BLANK
from .. import timing
from .bridge import Listeners, Sent, wait
from .errors import BrowserError
from .interception import Interceptor
from .page import Page
from .process import PlaywrightProcess
from .scripts import InitScript
from .traffic import Request

_PRINT_DIALOGS = ("chrome://print/", "edge://print/")


class Connection:
    def __init__(
        self,
        context: playwright.BrowserContext,
        process: PlaywrightProcess,
        new_page: Callable[[playwright.BrowserContext], Awaitable[playwright.Page]],
        disconnect: Callable[[playwright.BrowserContext], Awaitable[None]],
    ) -> None:
        self.on_page = Listeners[[Page]]()
        self.on_navigation_request = Listeners[[Request]]()  # of any frame
        self.on_closed = Listeners[[]]()
        self._context = context
        self._process = process
        self._new_page = new_page
        self._disconnect = disconnect
        self._pages: dict[playwright.Page, Page] = {}
        self._expects_page = False
        context.on("request", self._on_request)

    def announce_pages(self) -> list[Page]:
        """From here on `on_page` hears of each page. Returns those that are open already."""
        self._context.on("page", self._on_page)
        self._context.on("dialog", self._on_dialog)
        self._context.on("close", lambda _: self.on_closed.tell())
        return [self._page_of(page) for page in self._context.pages]

    async def open_page(self) -> Page:
        self._expects_page = True
        try:
            # The process that the browser kept ready for a new page may have died along with the old one.
            with suppress(BrowserError):
                return self._page_of(await self._new_page(self._context))
            return self._page_of(await self._new_page(self._context))
        finally:
            self._expects_page = False

    async def interceptor(self) -> Interceptor | None:
        """At this level, popups, cross-site frames and workers are covered from their first request."""
        browser = self._context.browser
        return Interceptor(await wait(browser.new_browser_cdp_session())) if browser else None

    def run_in_new_documents(self, source: str) -> InitScript:
        return InitScript(self._context, source)

    def probe(self) -> Sent[object]:
        """Fails if the browser has ended. It involves no page."""
        return Sent(self._context.cookies("http://reins.invalid/"))

    def close_print_dialogs(self) -> None:
        if self._context.browser:
            Sent(_close_print_dialogs(self._context.browser))

    async def close(self) -> None:
        await self._disconnect(self._context)

    def _page_of(self, page: playwright.Page) -> Page:
        if page not in self._pages:
            self._pages[page] = Page(page, self._process)
            self._pages[page].on_closed.append(lambda: self._pages.pop(page, None))
            self.on_page.tell(self._pages[page])
        return self._pages[page]

    def _on_page(self, page: playwright.Page) -> None:
        popup, is_expected = self._page_of(page), self._expects_page and page.url == BLANK

        async def announce() -> None:
            named = await page.opener()
            if named or not is_expected:
                # The browser names no opener for a link that was opened with a modifier or the middle button.
                openers = [one for raw, one in self._pages.items() if (raw is named if named else one.popups_expected)]
                popup.on_popup.tell(openers)
                for opener in openers[:1]:
                    opener.note_popup()

        Sent(announce())

    def _on_dialog(self, dialog: playwright.Dialog) -> None:
        if dialog.page is not None:
            self._page_of(dialog.page).note_dialog(dialog)

    def _on_request(self, request: playwright.Request) -> None:
        if request.is_navigation_request():
            self.on_navigation_request.tell(Request(request))


async def _close_print_dialogs(browser: playwright.Browser) -> None:
    """Such a dialog closes only at its own page's request, which that cannot make until it has loaded."""
    session = await browser.new_browser_cdp_session()
    closing = {"id": 1, "method": "Runtime.evaluate", "params": {"expression": "chrome.send('dialogClose')"}}
    for _ in range(round(timing.PRINT_CLOSE_S / timing.PRINT_CLOSE_EVERY_S)):
        targets = (await session.send("Target.getTargets"))["targetInfos"]
        if not (dialogs := [one["targetId"] for one in targets if one["url"] in _PRINT_DIALOGS]):
            break
        with suppress(playwright.Error):
            attached = await session.send("Target.attachToTarget", {"targetId": dialogs[0]})
            await session.send("Target.sendMessageToTarget", attached | {"message": json.dumps(closing)})
        await asyncio.sleep(timing.PRINT_CLOSE_EVERY_S)
    await session.detach()
