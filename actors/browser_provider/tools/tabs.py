"""Listing, opening, choosing and closing tabs."""

from ....protocol.errors import Refusal
from ....protocol.observations import Observation, Remark
from ....protocol.tools.page import Navigate, Snapshot, Tabs
from ..engine.call import BrowserCall
from ..remarks import Remarks, with_remarks
from . import gate


async def manage(call: BrowserCall, tool: Tabs) -> Observation:
    browser = call.browser
    is_first_use = browser.connection is None
    await browser.started(call)
    if tool.action == "new":
        # The blank tab that a browser starts with is as good as a new one, once.
        only = next(iter(browser.tabs.values())) if len(browser.tabs) == 1 else None
        unused = only if only and is_first_use and only.url == "about:blank" and browser.last_used is not only else None
        tab = browser.last_used = unused or await browser.new_tab(call)
        browser.default = tab.id if tool.active or len(browser.tabs) == 1 else None
        first = Navigate(url=tool.url, tab_id=tab.id) if tool.url else Snapshot(tab_id=tab.id)
        try:
            return await gate.perform(call, first)
        except Refusal as refusal:
            raise with_remarks(refusal, [Remark(f"tab {tab.id} is open all the same", "tab_kept", tab.id)]) from None
    if tool.action == "switch":
        tab = await browser.tab(call, tool.tab_id)
        browser.default = tab.id
        return await gate.perform(call, Snapshot(tab_id=tab.id))
    remarks = Remarks()
    if tool.action == "close":
        tab = await browser.tab(call, tool.tab_id)
        async with tab.lock:
            if len(browser.tabs) == 1 and not browser.backend.always_paints:
                await browser.new_tab(call)  # closing a window's last tab would end the browser and its logins
            with call.sending():
                await tab.page.close()
        remarks.add(f"closed tab {tab.id}")
    if len(browser.tabs) > 1 and browser.default:
        remarks.add(f"calls that name no tab go to tab {browser.default}")
    remarks += (Remark(f"tab {tab.id} shows a dialog") for tab in browser.tabs.values() if tab.page.dialog)
    remarks += browser.notices.take()
    return Observation([*(await browser.listing() or [Remark("no tab is open")]), *remarks])
