"""What a call is told when its tab or browser has gone. The answer must not depend on when the event arrives."""

from collections.abc import Awaitable, Callable

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Observation
from .. import timing
from ..driver.errors import BrowserError, TargetLost
from .browser import Browser
from .tab import Tab


async def await_loss_event(probe: Callable[[], Awaitable[object]], has_come: Callable[[], object]) -> None:
    """On a busy machine the event can take long, so `probe` finds out whether there is one to wait for."""
    await trio.sleep(timing.LOSS_EVENT_S)
    with trio.move_on_after(timing.LOSS_EVENT_MAX_S):
        try:
            await probe()
        except BrowserError as error:
            while isinstance(error, TargetLost) and not has_come():
                await trio.sleep(timing.LOSS_EVENT_S)


async def require_browser(browser: Browser) -> None:
    """Its tabs end before the browser is reported gone."""

    async def probe() -> None:
        if browser.connection:
            await browser.connection.probe().result()

    await await_loss_event(probe, lambda: browser.connection is None)
    if browser.connection is None:
        raise browser.backend.loss_error()


async def rule_out_crash(browser: Browser, tab: Tab) -> None:
    """For a lost tab. Returns if it has only closed."""
    if tab.page.lost in ("crashed", "hung"):
        message = f"The page in tab {tab.id} {tab.page.lost}. The tab will be blank on the next call."
        raise Refusal("ACTOR_CRASHED" if tab.page.lost == "crashed" else "TIMEOUT", message)
    await require_browser(browser)
    await browser.backend.await_returning_tabs()


async def require_tab(browser: Browser, tab: Tab) -> None:
    if tab.page.lost:
        await rule_out_crash(browser, tab)
        listing = Observation(await browser.listing())
        raise Refusal("NO_ACTIVE_TAB", f"Tab {tab.id} was closed. Open tabs:", observation=listing)
