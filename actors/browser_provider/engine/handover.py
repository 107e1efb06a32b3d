"""When pages are the person's, so that their keys, clipboard and prompts work: all of a session's while it is stopped
or taken over, and in their own browser a tab that they have used since the agent did."""

from collections.abc import Iterable

import trio

from ..backends.base import Backend
from ..driver.connection import Connection
from ..driver.scripts import InitScript
from ..page.scripts import hook_command
from .tab import Tab


class Handover:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._held: InitScript | None = None
        self._touched: dict[Tab, InitScript] = {}
        self._turn = trio.Lock()

    def watch(self, tab: Tab) -> None:
        def on_touched() -> None:
            if tab not in self._touched and not self._backend.owns_browser:
                self._touched[tab] = tab.page.run_in_new_documents(hook_command("touched"))
                tab.page.choosers.stop()

        tab.events.on_touched.append(on_touched)
        tab.page.on_shared.append(on_touched)
        tab.page.on_closed.append(lambda: self._touched.pop(tab, None))

    async def take_for_agent(self, tab: Tab) -> None:
        if script := self._touched.pop(tab, None):
            await script.remove()

    async def set_held(self, connection: Connection | None, tabs: Iterable[Tab], is_held: bool) -> None:
        command = hook_command("held", is_held)
        self._backend.give_input(is_held)
        async with self._turn:
            if self._held:
                await self._held.remove()
            self._held = connection.run_in_new_documents(command) if connection and is_held else None
            for tab in tabs:
                if is_held:
                    tab.page.choosers.stop()
                tab.page.run_in_frames(command)
            if connection and self._backend.owns_browser and not is_held:
                connection.close_print_dialogs()
