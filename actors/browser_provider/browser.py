"""The session's browser and its tabs. It is started on first use, and again after it has died."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import trio
from playwright.async_api import BrowserContext, Dialog, Error, Page

from ...protocol.errors import Refusal
from ...protocol.observations import (
    Item,
    Observation,
)
from ...protocol.urls import BLANK
from ..runtime.calls import Call
from .backends.base import Backend
from .bridge import start, wait
from .engine.handover import Handover
from .engine.news import News
from .engine.refs import Refs
from .engine.tab import Tab
from .page.scripts import hook_script
from .records.downloads import Downloads
from .records.logs import Logs
from .safety.fence import Fence
from .safety.secrets import Secrets
from .tab_numbers import TabNumbers
from .visibility import Visibility

if TYPE_CHECKING:
    from .engine.reading import Cursor

TABS_MAX = 100
CLOSE_WAIT_S = 2


class Browser:
    def __init__(self, backend: Backend, ref_prefix: str) -> None:
        self.backend = backend
        self.settings = backend.settings
        self.refs = Refs(ref_prefix)
        self.context: BrowserContext | None = None
        self.tabs: dict[int, Tab] = {}
        self.cursors: dict[str, Cursor] = {}
        self.cursor_count = 0
        self.notices = backend.notices  # for the next reply, whatever its tab
        self.default: int | None = None  # the tab for calls that name none; None once that would be a guess
        self.last_used: Tab | None = None
        self.fence = Fence(backend, self.tabs)
        self.visibility = Visibility(self.fence)
        self.secrets = Secrets(backend.attach.session.environ)
        self.downloads = Downloads(backend)
        self.logs = Logs()
        self.news = News()
        self.handover = Handover(backend, self.tabs)
        # Called for each new tab, from a Playwright event.
        watchers = (self.fence, self.downloads, self.logs, self.news, self.handover, self.visibility)
        self.on_tab: list[Callable[[Tab], None]] = [watcher.watch for watcher in watchers]
        self._numbers = TabNumbers(backend.channel, backend.attach.last_tab)
        self._opening = trio.Lock()
        self._expects_page = False

    async def started(self, call: Call) -> BrowserContext:
        if self.context is None or self._opening.locked():
            async with self._opening:
                if self.context is None:
                    await self.backend.prepare(call)
                    # A launch that is abandoned halfway would hold the profile against the next one.
                    with trio.CancelScope(shield=True, deadline=call.deadline + CLOSE_WAIT_S):
                        await self._adopt(await self.backend.connect(call))
        if self.context is None:
            raise Refusal("TIMEOUT", "The browser did not start in time. Try again, or run `reins doctor`.")
        return self.context

    async def _adopt(self, context: BrowserContext) -> None:
        hook = hook_script(is_private=self.backend.owns_browser, has_window=self.backend.has_window)
        await wait(context.add_init_script(hook))
        await self.fence.adopt(context)
        self.context = context
        context.on("page", self._on_page)
        context.on("dialog", self._on_dialog)
        context.on("close", self._on_closed)
        had_tabs = self._numbers.last > 0  # the agent may still have those in mind
        for page in context.pages:
            self._tab_of(page).blind = had_tabs
            start(page.evaluate(hook))
        self.default = next(iter(self.tabs)) if len(self.tabs) == 1 else None

    async def probe(self) -> None:
        """A Playwright call that fails if the browser has ended. It involves no page."""
        if self.context:
            await self.context.cookies("http://reins.invalid/")

    async def close(self) -> None:
        if context := self.context:
            self.context = None
            with trio.CancelScope(shield=True, deadline=trio.current_time() + CLOSE_WAIT_S):
                await self.backend.disconnect(context)

    async def new_tab(self, call: Call) -> Tab:
        context = await self.started(call)
        if len(self.tabs) >= TABS_MAX:
            raise Refusal("TABS_BAD_ACTION", f"{TABS_MAX} tabs are open, which is the limit. Close some.")
        async with self._opening:
            return await self._open(context)

    async def _open(self, context: BrowserContext) -> Tab:
        self._expects_page = True
        try:
            # The process that the browser kept ready for a new page may have died along with the old one.
            with suppress(Error):
                return self._tab_of(await self.backend.new_page(context))
            return self._tab_of(await self.backend.new_page(context))
        finally:
            self._expects_page = False

    async def tab(self, call: Call, number: int | None) -> Tab:
        """The tab with this number, or the one that a call without a number means."""
        context = await self.started(call)
        if not self.tabs and number is None:
            async with self._opening:
                if not self.tabs:
                    first = await self._open(context)
                    self.default, first.blind = first.id, first.id > 1
        if number is None:
            number = next(iter(self.tabs)) if len(self.tabs) == 1 else self.default
        if number not in self.tabs:
            problem = "Several tabs are open" if number is None else f"There is no tab {number}"
            advice = "Give a tabId, or choose one with browser_tabs switch."
            raise Refusal(
                "NO_ACTIVE_TAB", f"{problem}. {advice}", observation=Observation([*self.notices, *await self.listing()])
            )
        tab = self.tabs[number]
        if tab.stuck:
            tab.stuck = False
            if not await tab.answers(CLOSE_WAIT_S / 2) and not tab.dialog:
                tab.lose("hung")
        if tab.lost:
            async with self._opening:
                if (lost := self.tabs.get(number)) and lost.lost:
                    await self._replace(context, lost)
            return await self.tab(call, number)
        return tab

    async def _replace(self, context: BrowserContext, lost: Tab) -> None:
        """A page that crashed or hung is of no more use; an empty one takes over its number."""
        fresh = await self._open(context)
        del self.tabs[fresh.id]
        fresh.id = lost.id
        fresh.blind = True
        self.tabs[lost.id] = fresh
        fresh.notices.add(f"this tab's page {lost.lost} at {lost.address} and is now blank; navigate to go on")
        with trio.move_on_after(CLOSE_WAIT_S):
            await wait(lost.page.close())

    async def listing(self) -> list[Item]:
        with trio.move_on_after(CLOSE_WAIT_S):
            async with trio.open_nursery() as nursery:
                for tab in self.tabs.values():
                    nursery.start_soon(tab.refresh_title)
        return [tab.header for tab in self.tabs.values()]

    def void(self) -> None:
        self.cursors.clear()
        for tab in self.tabs.values():
            tab.void()

    def _tab_of(self, page: Page) -> Tab:
        if known := next((tab for tab in self.tabs.values() if tab.page is page), None):
            return known
        number = self._numbers.take()
        tab = self.tabs[number] = Tab(number, page, self.refs)
        page.on("close", lambda _: self._on_page_closed(tab))
        for listener in self.on_tab:
            listener(tab)
        return tab

    def _on_page(self, page: Page) -> None:
        start(self._announce(self._tab_of(page), is_expected=self._expects_page and page.url == BLANK))

    async def _announce(self, popup: Tab, is_expected: bool) -> None:
        named = await popup.page.opener()
        if is_expected and not named:
            return
        # The browser names no opener for a link that was opened with a modifier or the middle button.
        openers = [tab for tab in self.tabs.values() if (tab.page is named if named else tab.popups_expected)]
        notices = openers[0].notices if len(openers) == 1 else self.notices
        notices.add(f"tab {popup.id} opened at {popup.address}; give its tabId to use it", "tab_opened", popup.id)
        for opener in openers[:1]:
            opener.popups_expected = max(0, opener.popups_expected - 1)
            opener.wake()

    def _on_page_closed(self, tab: Tab) -> None:
        if self.tabs.get(tab.id) is tab:
            del self.tabs[tab.id]
        if self.default not in self.tabs:
            self.default = next(iter(self.tabs)) if len(self.tabs) == 1 else None

    def _on_dialog(self, dialog: Dialog) -> None:
        if dialog.page is not None:
            tab = self._tab_of(dialog.page)
            tab.dialog = dialog
            tab.interrupt()

    def _on_closed(self, context: BrowserContext) -> None:
        if context is self.context:
            self.context = None
            self.notices.add(self.backend.after_loss())
            for tab in self.tabs.values():
                tab.lose("closed")
            self.tabs.clear()
