"""Opening pages, moving through history, and answering dialogs."""

import time
from contextlib import suppress

import trio
from playwright.async_api import Error

from ....protocol.errors import Refusal
from ....protocol.observations import (
    Item,
)
from ....protocol.tools.page import Dialog, Navigate
from ....protocol.urls import BLANK, normalize_url
from ..bridge import start, wait
from ..engine.acting import finish, report
from ..engine.loading import not_loaded
from ..engine.quoting import address
from ..engine.settling import settle, time_left
from ..engine.tab import NAVIGATION_START_S, Navigation, Tab
from ..engine.world import Gone
from ..safety.entry import prepare_entry
from ..safety.filling import filled
from ..step import Step, handles
from ..visibility import without_site

ERROR_PAGE_S = 5
LOAD_S_MIN = 0.2

_MAYBE_POSTED = ("form_submit", "reload")  # the history says how a page was reached, but not by which method


@handles(Navigate, "leaves")
async def navigate(step: Step, tool: Navigate) -> list[Item]:
    tab = step.tab
    if tool.width and tool.height:
        await wait(tab.page.set_viewport_size({"width": tool.width, "height": tool.height}))
    limit_s = time_left(step, tool.timeout_ms / 1000)
    if limit_s < min(LOAD_S_MIN, tool.timeout_ms / 1000):
        raise Refusal("TIMEOUT", "Getting the browser ready took all of this call's time. Try again.")
    started = trio.current_time()
    if tool.url or tool.action:
        await _leave(step, tool, limit_s)
    tab.told = None
    await settle(step, navigation_s=limit_s - (trio.current_time() - started), then=None if tool.expect else ())
    if tab.navigation:
        raise await _give_up(step, limit_s)
    return await report(step, tool.expect)


async def _leave(step: Step, tool: Navigate, limit_s: float) -> None:
    tab = step.tab
    if tab.navigation:
        tab.navigations.pop(tab.frame_id, None)  # a page that is silent from here on is stuck, not loading
        with suppress(Error):  # refused while another process is taking the page over
            await tab.send("Page.stopLoading")
    url, method, parameters = await _destination(step, tool)
    try:
        await prepare_entry(step, tool, url)
    except Refusal as refusal:  # the history may be the person's
        raise without_site(refusal, url, "that site") if tool.action and tab.hides(url) else refusal from None
    if world := tab.worlds.get(tab.frame_id):
        # A page that is stuck would hold the navigation up unnoticed; and a route within it starts work to wait for.
        with suppress(Gone):
            await world.call("arm")
    step.began_at = time.time()
    tab.traffic.start_anew()
    before = tab.commits
    with step.call.sending():
        with trio.move_on_after(limit_s) as waiting:
            answer = await tab.send(method, parameters)
        if waiting.cancelled_caught:
            raise await _give_up(step, limit_s)
        error = answer.get("errorText", "")
        if error and "ABORTED" not in error:
            raise await _failure(step, url, error, before)
    if error:
        tab.navigations.pop(tab.frame_id, None)
        step.remarks.add(f"{address(url)} {'is a download' if answer.get('isDownload') else 'gave no page to show'}")
    elif tab.commits == before and not tab.navigation:  # its first event may still be on the way
        tab.navigations[tab.frame_id] = Navigation(url, trio.current_time() + NAVIGATION_START_S)


async def _destination(step: Step, tool: Navigate) -> tuple[str, str, dict[str, object]]:
    if tool.url:
        return tool.url, "Page.navigate", {"url": tool.url}
    tab = step.tab
    if tool.action == "reload":
        if not tool.resubmit and await _may_be_posted(tab):
            raise _would_repeat("Reloading", tab.url)
        return tab.url, "Page.reload", {}
    entry = await tab.history_entry(1 if tool.action == "forward" else -1)
    if entry is None:
        raise Refusal("INVALID_ARGUMENT", f"This tab has no page to go {tool.action} to.")
    if not (tool.resubmit or step.browser.backend.uses_cache) and entry["transitionType"] in _MAYBE_POSTED:
        raise _would_repeat(f"Going {tool.action}", entry["url"])
    return normalize_url(entry["url"] or BLANK), "Page.navigateToHistoryEntry", {"entryId": entry["id"]}


async def _may_be_posted(tab: Tab) -> bool:
    if tab.is_rerouted or tab.page_method:
        return not tab.is_rerouted and tab.page_method != "GET"
    # It was loaded before Reins had the tab, as a popup is.
    return (await tab.history_entry())["transitionType"] in _MAYBE_POSTED


def _would_repeat(action: str, url: str) -> Refusal:
    advice = "Give that url to fetch it afresh, or resubmit=true to send the form twice."
    return Refusal("INVALID_ARGUMENT", f"{action} could repeat the form that led to {address(url)}. {advice}")


async def _failure(step: Step, url: str, error: str, commits_before: int) -> Refusal:
    tab = step.tab
    status = 0
    tab.told = None
    with trio.move_on_after(time_left(step, ERROR_PAGE_S)), suppress(Gone):
        await tab.until(lambda: tab.commits > commits_before)
        if "RESPONSE_CODE" in error:
            status = (await (await tab.world()).call("facts"))["status"]
    redirected_to = tab.traffic.redirected_to
    return not_loaded(url, redirected_to, step.browser.fence.true_error(error, redirected_to or url), status)


async def _give_up(step: Step, limit_s: float) -> Refusal:
    start(step.tab.session.send("Page.stopLoading"))
    with trio.move_on_after(NAVIGATION_START_S / 2):
        await step.tab.until(lambda: not step.tab.navigation)
    message = f"The server did not answer within {limit_s:.1f} s, so loading was stopped. The tab is as it was."
    return Refusal("TIMEOUT", message, "delivered")


@handles(Dialog, "answers")
async def answer_dialog(step: Step, tool: Dialog) -> list[Item]:
    tab = step.tab
    dialog = tab.dialog
    if dialog is None:
        raise Refusal("INVALID_ARGUMENT", f"Tab {tab.id} shows no alert, confirm or prompt. Click a page's own dialog.")
    text = dialog.default_value if tool.text is None else await filled(step, tool.text, None)
    step.began_at = time.time()
    with step.call.sending():
        tab.dialog = None
        await wait(dialog.accept(text) if tool.accept else dialog.dismiss())
    if dialog.type == "beforeunload" and not tool.accept:
        tab.navigations.pop(tab.frame_id, None)
    await tab.ready()
    return await finish(step, tool.expect)
