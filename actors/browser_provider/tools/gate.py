"""The one way in for every browser tool: which tab, in turn, with which grant, and whether the page can take it."""

from contextlib import nullcontext

import msgspec
import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Observation
from ....protocol.tools.base import BrowserTool
from ....protocol.tools.developer import GetCookie
from ....protocol.tools.page import Navigate, Snapshot
from ....protocol.tools.transfers import Download, UploadFile
from ....protocol.urls import without_query
from ...runtime.rendering import render
from .. import timing
from ..engine.access import require_access
from ..engine.acting import NO_CHANGE
from ..engine.browser import Browser
from ..engine.call import BrowserCall
from ..engine.document import stale
from ..engine.losses import require_tab
from ..guard.navigation_check import NavigationCheck
from ..policy.secrets import placeholder
from ..remarks import with_remarks
from .handlers import HANDLERS, Handler
from .interruptions import dialog_line, run_watched

# An approval of these is bound to the script, request or files, which only the handler can spell out.
_ASKED_BY_HANDLER = ("script", "cookies", "request", "upload", "download")
_ABOUT_ANOTHER_ORIGIN = (GetCookie, Download)


async def perform(call: BrowserCall, tool: BrowserTool) -> Observation:
    browser, handler, refs = call.browser, HANDLERS[type(tool)], _refs_in(tool)
    tab = call.tab = await browser.tab(call, tool.tab_id or _tab_named_by(browser, tool, refs))
    async with tab.lock:
        with browser.visibility.during_call(tab.page, tab.id):
            await require_tab(browser, tab)  # it may have gone while this call waited its turn
            browser.last_used = tab
            shown = tab.shown.document
            try:
                await _check_state(call, handler)
                with browser.guard.during_call(tab.page, call) as check:
                    await browser.guard.attach(tab.page)
                    if handler.kind != "navigates" and not isinstance(tool, _ABOUT_ANOTHER_ORIGIN):
                        await _require_page_access(call, tool, refs)
                    body = await _run(call, handler, tool, check)
                    if handler.kind != "needs_no_page" and not tab.page.lost:
                        await require_access(call, tab.url)  # what was read is the page that is there now
            except Refusal as refusal:
                raise with_remarks(refusal, call.remarks) from None
            finally:
                for document in tab.documents:
                    document.drop_early_answers()
                if call.has_unseen_effect:
                    tab.void_refs()
            if tool.effect == "act":
                await browser.backend.save_logins()
            if tab.shown.document is not shown or isinstance(tool, Snapshot | Navigate):
                _name_secrets(call)
            tab.shown.note_reply(is_observation=handler.kind == "observes")
            return _reply(call, body)


async def _require_page_access(call: BrowserCall, tool: BrowserTool, refs: list[str]) -> None:
    tab = call.tab
    if call.browser.guard.policy.is_personal and tab.navigation.pending and not tab.page.dialog:
        await tab.documents.main()  # the call would otherwise land on a page other than the one that was checked
    grant = "browse" if tool.grant in _ASKED_BY_HANDLER else tool.grant
    frames = [document.url for ref in refs if (document := call.browser.refs.document_of(ref)) and document.frame]
    checked = None
    while checked != tab.url:  # the page can move on while the person decides
        checked = tab.url
        for url in dict.fromkeys([checked, *frames]):
            await require_access(call, url, grant)


async def _run(call: BrowserCall, handler: Handler, tool: BrowserTool, check: NavigationCheck) -> list[Item]:
    tab, browser = call.tab, call.browser
    downloads = len(browser.downloads.all)
    has_window = not (browser.backend.owns_browser and browser.backend.always_paints)
    if handler.kind in ("acts", "navigates"):
        await browser.handover.take_for_agent(tab)
    try:
        with tab.page.choosers.during_action(has_window) if handler.kind == "acts" else nullcontext():
            body = await run_watched(call, handler, tool)
    except Refusal as refusal:
        await check.conclude(refusal.outcome, call.remarks)
        raise
    await check.conclude(call.outcome, call.remarks)
    if handler.kind in ("acts", "navigates") and not tab.page.dialog:
        await browser.downloads.await_start(tab, downloads, "download" in call.awaited, call.remaining_s / 2)
        if "chooser" in call.awaited and not isinstance(tool, UploadFile):
            await tab.await_chooser()
    if call.began_at and tab.page.lost != "closed":
        call.remarks += tab.failures.during_action(call.began_at)
    return body


def _name_secrets(call: BrowserCall) -> None:
    urls = {call.tab.url, *(document.url for document in call.tab.documents)}
    if names := call.browser.secrets.applying_to(urls):
        call.remarks.add(f"secrets that you can type here: {' '.join(map(placeholder, names))}")


def _refs_in(tool: BrowserTool) -> list[str]:
    holders = [tool, *(entry for entry in getattr(tool, "fields", ()) if isinstance(entry, msgspec.Struct))]
    return [ref for holder in holders for name in ("ref", "to_ref", "ref_exists") if (ref := getattr(holder, name, ""))]


def _tab_named_by(browser: Browser, tool: BrowserTool, refs: list[str]) -> int | None:
    if cursor := browser.cursors.get(getattr(tool, "cursor", "")):
        return cursor.tab_id
    if not refs:
        return None
    if (document := browser.refs.document_of(refs[0])) and (tab := browser.tab_of(document.page)):
        return tab.id
    raise stale(refs[0])


async def _check_state(call: BrowserCall, handler: Handler) -> None:
    tab = call.tab
    if tab.page.dialog and not tab.may_show(tab.url) and handler.kind != "needs_no_page":
        await require_access(call, tab.url)  # its text is the page's
    if tab.page.dialog and handler.kind not in ("answers_dialog", "needs_no_page"):
        line = dialog_line(tab.page.dialog)
        message = f"Tab {tab.id} shows {render(line)}. Answer it with browser_dialog."
        raise Refusal("DIALOG_OPEN", message, observation=Observation(target=line))
    if tab.events.is_printing and handler.kind != "needs_no_page":
        with trio.move_on_after(timing.PRINT_CLOSE_S):  # a hand-back closes that dialog in the private browser
            await tab.page.until(lambda: not tab.events.is_printing)
        if tab.events.is_printing:
            raise Refusal("DIALOG_OPEN", f"The person has a print dialog open in tab {tab.id}. Try again later.")
    if tab.shown.needs_snapshot and handler.kind == "navigates":
        await tab.refresh_title()  # a tab that has just joined knows by its first answer whether it is shared
    if tab.shown.needs_snapshot and (handler.kind == "acts" or (handler.kind == "navigates" and tab.page.is_shared)):
        raise Refusal("OBSERVE_FIRST", f"Tab {tab.id} may have changed unseen. Take a snapshot, then use its refs.")


def _reply(call: BrowserCall, body: list[Item]) -> Observation:
    tab, notices = call.tab, call.browser.notices
    # A tab's notices are of its popups, downloads and choosers. A popup with no known opener is the browser's.
    if body == [NO_CHANGE] and (tab.notices or notices.of_kind("tab_opened")):
        body = []
    return Observation(
        [*body, *call.remarks, *tab.notices.take(), *notices.take()],
        tab.header,
        tab.shown.take_earlier(),
        call.target,
        image=call.image,
        place=without_query(tab.url),
        document=tab.navigation.documents + 1,
        is_snapshot=call.took_snapshot,
    )
