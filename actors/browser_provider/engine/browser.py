"""The session's browser and its tabs. It is started on first use, and again after it has died."""

from functools import partial

import trio

from ....protocol.errors import Refusal
from ....protocol.messages.worker import TabNumbered
from ....protocol.observations import Item, Observation
from ...runtime.calls import Call
from .. import timing
from ..backends.base import Backend
from ..driver.connection import Connection
from ..driver.page import Page
from ..guard.network import NetworkGuard
from ..guard.visibility import Visibility
from ..page.scripts import hook_script
from ..policy.secrets import Secrets
from .cursors import Cursors
from .document import Refs
from .downloads import Downloads
from .handover import Handover
from .page_events import Clipboard
from .tab import Tab

TABS_MAX = 100


class Browser:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.connection: Connection | None = None
        self.tabs: dict[int, Tab] = {}
        self.default: int | None = None  # the tab for calls that name none; None once that would be a guess
        self.last_used: Tab | None = None
        self.notices = backend.notices  # for the next reply, whatever its tab
        self.refs = Refs(backend.attach.ref_prefix)
        self.cursors = Cursors()
        self.clipboard = Clipboard()
        self.guard = NetworkGuard(backend)
        self.visibility = Visibility(self.guard)
        self.secrets = Secrets(backend.attach.session.environ)
        self.downloads = Downloads(backend)
        self.handover = Handover(backend)
        self._last_number = backend.attach.last_tab
        self._opening = trio.Lock()

    async def started(self, call: Call) -> Connection:
        if self.connection is None or self._opening.locked():
            async with self._opening:
                if self.connection is None:
                    await self.backend.prepare(call)
                    # A launch that is abandoned halfway would hold the profile against the next one.
                    with trio.CancelScope(shield=True, deadline=call.deadline + timing.CLOSE_S):
                        await self._adopt(await self.backend.open(call, self.guard.may_connect))
        if self.connection is None:
            raise Refusal("TIMEOUT", "The browser did not start in time. Try again, or run `reins doctor`.")
        return self.connection

    async def _adopt(self, connection: Connection) -> None:
        hook = hook_script(is_private=self.backend.owns_browser, has_window=self.backend.has_window)
        await connection.run_in_new_documents(hook).adding.result()
        await self.guard.guard(connection)
        self.connection = connection
        connection.on_page.append(self._on_page)
        connection.on_closed.append(lambda: self._on_disconnected(connection))
        had_tabs = self._last_number > 0  # the agent may still have those in mind
        for page in connection.announce_pages():
            page.run_in_frames(hook, main_only=True)
        if had_tabs:
            self.void_refs()
        self.default = self._only_tab()

    async def close(self) -> None:
        if connection := self.connection:
            self.connection = None
            with trio.move_on_after(timing.CLOSE_S, shield=True):
                await connection.close()

    async def new_tab(self, call: Call) -> Tab:
        connection = await self.started(call)
        if len(self.tabs) >= TABS_MAX:
            raise Refusal("TABS_BAD_ACTION", f"{TABS_MAX} tabs are open, which is the limit. Close some.")
        async with self._opening:
            return await self._open(connection)

    async def _open(self, connection: Connection) -> Tab:
        if tab := self.tab_of(await connection.open_page()):
            return tab
        raise self.backend.loss_error()

    async def tab(self, call: Call, number: int | None) -> Tab:
        """The tab with this number, or the one that a call without a number means."""
        connection = await self.started(call)
        if not self.tabs and number is None:
            async with self._opening:
                if not self.tabs:
                    first = await self._open(connection)
                    self.default = first.id
                    if first.id > 1:
                        first.void_refs()
        if number is None:
            number = self._only_tab() or self.default
        if number not in self.tabs:
            problem = "Several tabs are open" if number is None else f"There is no tab {number}"
            message = f"{problem}. Give a tabId, or choose one with browser_tabs switch."
            raise Refusal("NO_ACTIVE_TAB", message, observation=Observation([*self.notices, *await self.listing()]))
        tab = self.tabs[number]
        await tab.give_up_if_silent()
        if tab.page.lost:
            async with self._opening:
                if (lost := self.tabs.get(number)) and lost.page.lost:
                    await self._replace(connection, lost)
            return await self.tab(call, number)
        return tab

    async def _replace(self, connection: Connection, lost: Tab) -> None:
        """A page that crashed or hung is of no more use; an empty one takes over its number."""
        fresh = self.tabs[lost.id] = self.tabs.pop((await self._open(connection)).id)
        fresh.renumber(lost.id)
        fresh.notices.add(f"this tab's page {lost.page.lost} at {lost.address} and is now blank; navigate to go on")
        with trio.move_on_after(timing.CLOSE_S):
            await lost.page.close()

    def tab_of(self, page: Page) -> Tab | None:
        return next((tab for tab in self.tabs.values() if tab.page is page), None)

    async def listing(self) -> list[Item]:
        with trio.move_on_after(timing.CLOSE_S):
            async with trio.open_nursery() as nursery:
                for tab in self.tabs.values():
                    nursery.start_soon(tab.refresh_title)
        return [tab.header for tab in self.tabs.values()]

    def void_refs(self) -> None:
        self.cursors.clear()
        for tab in self.tabs.values():
            tab.void_refs()

    def _only_tab(self) -> int | None:
        return next(iter(self.tabs)) if len(self.tabs) == 1 else None

    def _on_page(self, page: Page) -> None:
        # The supervisor stores the number before it passes on any reply that names it, so none is ever given twice.
        self._last_number += 1
        self.backend.channel.tell(TabNumbered(self._last_number))
        tab = self.tabs[self._last_number] = Tab(self._last_number, page, self.refs, self.visibility, self.clipboard)
        page.on_closed.append(lambda: self._on_tab_closed(tab))
        page.on_popup.append(partial(self._on_popup, tab))
        self.downloads.watch(tab)
        self.handover.watch(tab)

    def _on_popup(self, popup: Tab, openers: list[Page]) -> None:
        opener = self.tab_of(openers[0]) if len(openers) == 1 else None
        text = f"tab {popup.id} opened at {popup.address}; give its tabId to use it"
        (opener or self).notices.add(text, "tab_opened", popup.id)

    def _on_tab_closed(self, tab: Tab) -> None:
        if self.tabs.get(tab.id) is tab:
            del self.tabs[tab.id]
        if self.default not in self.tabs:
            self.default = self._only_tab()

    def _on_disconnected(self, connection: Connection) -> None:
        if connection is self.connection:
            self.connection = None
            self.notices.add(self.backend.loss_remark())
            for tab in self.tabs.values():
                tab.page.lose("closed")
            self.tabs.clear()
