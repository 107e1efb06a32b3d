"""When pages are the person's, so that their keys, clipboard and prompts work: all of a session's while it is stopped
or taken over, and in their own browser a tab that they have used since the agent did."""

import asyncio
import json
from contextlib import AsyncExitStack, suppress

import trio
from playwright.async_api import Browser, BrowserContext, Error, Page

from ..backends.base import Backend
from ..bridge import start, wait
from ..page.scripts import hook_command
from .tab import Tab

PRINT_CLOSE_TRIES = 40
PRINT_CLOSE_EVERY_S = 0.25

_PRINT_DIALOGS = ("chrome://print/", "edge://print/")


async def _tell_new_documents(of: BrowserContext | Page, command: str) -> AsyncExitStack:
    """Until the result is closed."""
    scripts = AsyncExitStack()
    await scripts.enter_async_context(await of.add_init_script(command))
    return scripts


async def _stop_telling(telling: asyncio.Future[AsyncExitStack] | None) -> None:
    if telling:
        with suppress(Error):  # the tab or the browser has gone
            await wait((await wait(telling)).aclose())


async def _close_print_dialogs(browser: Browser) -> None:
    """Such a dialog closes only at its own page's request, which that cannot make until it has loaded."""
    session = await browser.new_browser_cdp_session()
    closing = json.dumps(
        {"id": 1, "method": "Runtime.evaluate", "params": {"expression": "chrome.send('dialogClose')"}}
    )
    for _ in range(PRINT_CLOSE_TRIES):
        targets = (await session.send("Target.getTargets"))["targetInfos"]
        if not (dialogs := [one["targetId"] for one in targets if one["url"] in _PRINT_DIALOGS]):
            break
        with suppress(Error):
            attached = await session.send("Target.attachToTarget", {"targetId": dialogs[0]})
            await session.send("Target.sendMessageToTarget", attached | {"message": closing})
        await asyncio.sleep(PRINT_CLOSE_EVERY_S)
    await session.detach()


class Handover:
    def __init__(self, backend: Backend, tabs: dict[int, Tab]) -> None:
        self._backend = backend
        self._tabs = tabs
        self._held: asyncio.Future[AsyncExitStack] | None = None
        self._touched: dict[Tab, asyncio.Future[AsyncExitStack]] = {}
        self._turn = trio.Lock()

    def watch(self, tab: Tab) -> None:
        def on_touched() -> None:
            if tab not in self._touched and not self._backend.owns_browser:
                self._touched[tab] = start(_tell_new_documents(tab.page, hook_command("touched")))
                tab.chooser.stop_intercepting()

        def forget(_: object) -> None:
            self._touched.pop(tab, None)

        tab.on_touched = on_touched
        tab.page.on("close", forget)

    async def take_for_agent(self, tab: Tab) -> None:
        await _stop_telling(self._touched.pop(tab, None))

    async def set_held(self, context: BrowserContext | None, is_held: bool) -> None:
        command = hook_command("held", is_held)
        self._backend.give_input(is_held)
        async with self._turn:
            await _stop_telling(self._held)
            self._held = start(_tell_new_documents(context, command)) if context and is_held else None
            for tab in self._tabs.values():
                if is_held:
                    tab.chooser.stop_intercepting()
                for frame in tab.page.frames:
                    start(frame.evaluate(command))
            if context and context.browser and self._backend.owns_browser and not is_held:
                start(_close_print_dialogs(context.browser))
