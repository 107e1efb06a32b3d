"""The tools, one module for each family. Importing a module puts its handlers in the table."""

from collections.abc import Iterator

from playwright.async_api import Error

from ....protocol.errors import Refusal
from ....protocol.observations import Observation
from ....protocol.tools.base import BrowserTool
from ....protocol.tools.page import Tabs
from ...runtime.calls import Call
from .. import gate
from ..bridge import exit_if_driver_died
from ..browser import Browser
from ..engine.interruptions import refusal_for
from ..engine.losses import means_loss, require_browser
from . import developer, forms, logs, navigation, observing, pointing, screenshots, tabs, transfers, waiting

__all__ = [
    "developer",
    "forms",
    "logs",
    "navigation",
    "observing",
    "perform",
    "pointing",
    "screenshots",
    "transfers",
    "waiting",
]


async def perform(browser: Browser, call: Call, tool: BrowserTool) -> Observation:
    await browser.secrets.learn_values(_addresses(browser))
    try:
        if isinstance(tool, Tabs):  # it chooses its own tab, then passes the gate
            return await tabs.manage(browser, call, tool)
        return await gate.perform(browser, call, tool)
    except (Error, Refusal) as error:
        exit_if_driver_died()
        if isinstance(error, Error) and means_loss(error):
            await require_browser(browser)
        raise error if isinstance(error, Refusal) else refusal_for(error) from None
    finally:
        await browser.secrets.learn_values(_addresses(browser))


def _addresses(browser: Browser) -> Iterator[str]:
    for tab in browser.tabs.values():
        yield tab.url
        yield from (frame.url for frame in tab.page.frames)
