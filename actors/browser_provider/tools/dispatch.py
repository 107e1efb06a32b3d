"""Where a call enters the tools. Importing a family's module puts its handlers in the table."""

from collections.abc import Iterator

from ....protocol.errors import Refusal
from ....protocol.observations import Observation
from ....protocol.tools.base import BrowserTool
from ....protocol.tools.page import Tabs
from ..driver.errors import BrowserError, TargetLost
from ..engine.browser import Browser
from ..engine.call import BrowserCall
from ..engine.losses import require_browser
from . import developer, forms, gate, logs, navigation, observing, pointing, screenshots, tabs, transfers, waiting

# A new module of handlers must be named here.
FAMILIES = (developer, forms, logs, navigation, observing, pointing, screenshots, transfers, waiting)


async def perform(call: BrowserCall, tool: BrowserTool) -> Observation:
    browser = call.browser
    await browser.secrets.learn_values(_addresses(browser))
    try:
        # Tabs chooses its own tab, and then passes the gate.
        return await (tabs.manage(call, tool) if isinstance(tool, Tabs) else gate.perform(call, tool))
    except (BrowserError, Refusal) as error:
        browser.backend.process.exit_if_dead()
        if isinstance(error, TargetLost):
            await require_browser(browser)
        raise error if isinstance(error, Refusal) else error.as_refusal() from None
    finally:
        await browser.secrets.learn_values(_addresses(browser))


def _addresses(browser: Browser) -> Iterator[str]:
    for tab in browser.tabs.values():
        yield from (tab.url, *tab.page.frame_urls)
