"""Opening pages, moving through history, and answering dialogs."""

import time
from contextlib import suppress

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Item
from ....protocol.tools.page import Dialog, Navigate
from ....protocol.urls import BLANK, normalize_url
from ...runtime.redaction import PASSWORD, redactor
from .. import timing
from ..driver.commands import HistoryEntry
from ..driver.errors import DocumentGone
from ..driver.interception import Credentials
from ..driver.load_errors import LoadError
from ..engine.access import require_access
from ..engine.acting import finish, report
from ..engine.call import BrowserCall
from ..engine.secret_text import with_secrets
from ..engine.settling import settle
from ..engine.tab import Tab
from ..guard.visibility import without_site
from ..policy.origins import origin_in
from ..policy.shown_text import address
from .handlers import handles


@handles(Navigate, "navigates")
async def navigate(call: BrowserCall, tool: Navigate) -> list[Item]:
    tab = call.tab
    if tool.width and tool.height:
        await tab.page.resize(tool.width, tool.height)
    limit_s = call.time_left(tool.timeout_ms / 1000)
    if limit_s < min(timing.LOAD_MIN_S, tool.timeout_ms / 1000):
        raise Refusal("TIMEOUT", "Getting the browser ready took all of this call's time. Try again.")
    started = trio.current_time()
    if tool.url or tool.action:
        await _leave(call, tool, limit_s)
    tab.shown.forget_document()
    await settle(call, navigation_s=limit_s - (trio.current_time() - started), predicted=None if tool.expect else ())
    if tab.navigation.pending:
        raise await _give_up(call, limit_s)
    return await report(call, tool.expect)


async def _leave(call: BrowserCall, tool: Navigate, limit_s: float) -> None:
    tab = call.tab
    if tab.navigation.pending:
        tab.navigation.forget_pending()  # a page that is silent from here on is stuck, not loading
        await tab.page.commands.stop_loading()
    url, destination = await _destination(call, tool)
    try:
        await _prepare_entry(call, tool, url)
    except Refusal as refusal:  # the history may be the person's
        raise without_site(refusal, url, "that site") if tool.action and not tab.may_show(url) else refusal from None
    if document := tab.documents.entered_main:
        # A page that is stuck would hold the navigation up unnoticed; and a route within it starts work to wait for.
        with suppress(DocumentGone):
            await document.ask("beginAction")
    call.start_action()
    before = tab.navigation.commits
    with call.sending():
        with trio.move_on_after(limit_s) as waiting:
            error, is_download = await tab.page.commands.navigate(destination)
        if waiting.cancelled_caught:
            raise await _give_up(call, limit_s)
        if error and not error.is_aborted:
            raise await _failure(call, url, error, before)
    if error:
        tab.navigation.forget_pending()
        call.remarks.add(f"{address(url)} {'is a download' if is_download else 'gave no page to show'}")
    elif tab.navigation.commits == before and not tab.navigation.pending:  # its first event may still be on the way
        tab.navigation.expect(url)


async def _prepare_entry(call: BrowserCall, tool: Navigate, url: str) -> None:
    """The destination's grant, an exception for its certificate, and its HTTP credentials."""
    guard, secrets, page = call.browser.guard, call.browser.secrets, call.tab.page
    if tool.url:
        guard.sign_ins.forget(page)  # the agent's own address is no step of a sign-in
    await require_access(call, url)
    if (origin := origin_in(url)) is None:
        return
    if tool.accept_bad_certificate:
        await require_access(call, url, "bad_certificate")
        await guard.excuse_certificate(page, origin)
    if tool.username is not None:
        username, password = [await secrets.fill(one or "", origin) for one in (tool.username, tool.password)]
        redactor.add(password, PASSWORD)
        await guard.authenticate(page, Credentials(origin, username, password))
    elif tool.password is not None:
        raise Refusal("INVALID_ARGUMENT", "Give a username with the password.")


async def _destination(call: BrowserCall, tool: Navigate) -> tuple[str, str | HistoryEntry | None]:
    if tool.url:
        return tool.url, tool.url
    tab = call.tab
    if tool.action == "reload":
        if not tool.resubmit and await _may_be_posted(tab):
            raise _would_repeat("Reloading", tab.url)
        return tab.url, None
    entry = await tab.page.commands.history_entry(1 if tool.action == "forward" else -1)
    if entry is None:
        raise Refusal("INVALID_ARGUMENT", f"This tab has no page to go {tool.action} to.")
    if not (tool.resubmit or call.browser.backend.uses_cache) and entry.may_be_posted:
        raise _would_repeat(f"Going {tool.action}", entry.url)
    return normalize_url(entry.url or BLANK), entry


async def _may_be_posted(tab: Tab) -> bool:
    if tab.navigation.method:
        return tab.navigation.method != "GET"
    entry = await tab.page.commands.history_entry()  # it was loaded before Reins had the tab, as a popup is
    return bool(entry and entry.may_be_posted)


def _would_repeat(action: str, url: str) -> Refusal:
    advice = "Give that url to fetch it afresh, or resubmit=true to send the form twice."
    return Refusal("INVALID_ARGUMENT", f"{action} could repeat the form that led to {address(url)}. {advice}")


async def _failure(call: BrowserCall, url: str, error: LoadError, commits_before: int) -> Refusal:
    tab = call.tab
    status = 0
    tab.shown.forget_document()
    with trio.move_on_after(call.time_left(timing.ERROR_PAGE_S)), suppress(DocumentGone):
        await tab.page.until(lambda: tab.navigation.commits > commits_before)
        if error.is_http_status:
            status = (await (await tab.documents.enter_main()).ask("facts"))["status"]
    redirected_to = tab.navigation.redirected_to
    error = call.browser.guard.true_error(error, redirected_to or url)
    cause = f"the server answered HTTP {status}" if status >= 400 else error.meaning
    page = f"{address(url)} redirected to {address(redirected_to)}, which" if redirected_to else address(url)
    is_unsent = error.came_before_sending and not redirected_to
    return Refusal("TOOL_ERROR", f"{page} did not load: {cause}", "not_delivered" if is_unsent else "delivered")


async def _give_up(call: BrowserCall, limit_s: float) -> Refusal:
    with trio.move_on_after(timing.NAVIGATION_START_S / 2):
        await call.tab.page.commands.stop_loading()
        await call.tab.page.until(lambda: not call.tab.navigation.pending)
    message = f"The server did not answer within {limit_s:.1f} s, so loading was stopped. The tab is as it was."
    return Refusal("TIMEOUT", message, "delivered")


@handles(Dialog, "answers_dialog")
async def answer_dialog(call: BrowserCall, tool: Dialog) -> list[Item]:
    tab = call.tab
    if tab.page.dialog is None:
        raise Refusal("INVALID_ARGUMENT", f"Tab {tab.id} shows no alert, confirm or prompt. Click a page's own dialog.")
    text = tool.text and await with_secrets(call, tool.text, None)
    call.began_at = time.time()
    with call.sending():
        await tab.page.answer_dialog(tool.accept, text)
    await tab.page.ready()
    return await finish(call, tool.expect)
