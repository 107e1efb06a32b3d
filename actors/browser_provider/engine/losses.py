"""What a call is told when its tab or browser has gone. The answer must not depend on when the news arrives."""

import re
from collections.abc import Awaitable, Callable

import trio
from playwright.async_api import Error

from ....protocol.errors import Refusal
from ....protocol.observations import Observation
from ..bridge import wait
from ..browser import Browser
from .tab import Tab

NEWS_S = 0.15  # a call can fail just before the event that says why
NEWS_MAX_S = 5  # once it is certain that such an event is on its way

_ENDED = re.compile("closed|crashed|Detached|Debugger is not attached")


async def await_news(probe: Callable[[], Awaitable[None]], has_come: Callable[[], object]) -> None:
    """On a busy machine the news can take long, so `probe` finds out whether there is any to wait for."""
    await trio.sleep(NEWS_S)
    with trio.move_on_after(NEWS_MAX_S):
        try:
            await wait(probe())
        except Error as error:
            while means_loss(error) and not has_come():
                await trio.sleep(NEWS_S)


def means_loss(error: Error) -> bool:
    return bool(_ENDED.search(error.message))


async def require_browser(browser: Browser) -> None:
    """Its tabs end before the browser is reported gone."""
    await await_news(browser.probe, lambda: browser.context is None)
    if browser.context is None:
        raise browser.backend.loss()


async def rule_out_crash(browser: Browser, tab: Tab) -> None:
    """For a lost tab. Returns if it has only closed."""
    if tab.lost in ("crashed", "hung"):
        message = f"The page in tab {tab.id} {tab.lost}. The tab will be blank on the next call."
        raise Refusal("ACTOR_CRASHED" if tab.lost == "crashed" else "TIMEOUT", message)
    await require_browser(browser)
    await browser.backend.await_returning_tabs()


async def require_tab(browser: Browser, tab: Tab) -> None:
    if tab.lost:
        await rule_out_crash(browser, tab)
        raise Refusal(
            "NO_ACTIVE_TAB", f"Tab {tab.id} was closed. Open tabs:", observation=Observation(await browser.listing())
        )
