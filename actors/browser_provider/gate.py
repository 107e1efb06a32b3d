"""The one way in for every browser tool: which tab, in turn, with which grant, and whether the page can take it."""

from contextlib import nullcontext

import msgspec
import trio

from ...protocol.errors import Refusal
from ...protocol.observations import (
    Item,
    Observation,
    Remark,
)
from ...protocol.tools.base import BrowserTool
from ...protocol.tools.developer import GetCookie
from ...protocol.tools.page import Navigate, Snapshot
from ...protocol.tools.transfers import Download, UploadFile
from ...protocol.urls import without_query
from ..runtime.calls import Call
from ..runtime.rendering import render
from .browser import Browser
from .engine.acting import NO_CHANGE
from .engine.interruptions import dialog_line, run_watched
from .engine.losses import require_tab
from .engine.reading import main_world
from .engine.refs import stale
from .remarks import with_remarks
from .safety.access import admit
from .safety.crossing import Crossing
from .safety.secrets import placeholder
from .step import HANDLERS, Handler, Step

PRINT_CLOSE_S = 10  # a hand-back closes that dialog in the private browser

# An approval of these is bound to the script, request or files, which only the handler can spell out.
_ASKED_BY_HANDLER = ("script", "cookies", "request", "upload", "download")
_ABOUT_ANOTHER_ORIGIN = (GetCookie, Download)


async def perform(browser: Browser, call: Call, tool: BrowserTool, handler: Handler | None = None) -> Observation:
    handler = handler or HANDLERS[type(tool)]
    refs = _refs_in(tool)
    tab = await browser.tab(call, tool.tab_id or _tab_named_by(browser, tool, refs))
    async with tab.lock, browser.visibility.during_call(tab):
        await require_tab(browser, tab)  # it may have gone while this call waited its turn
        browser.last_used = tab
        step = Step(call, browser, tab)
        shown = tab.told
        try:
            await _check_state(step, handler)
            with browser.fence.crossing(tab, call) as crossing:
                await browser.fence.cover(tab)
                if handler.manner != "leaves" and not isinstance(tool, _ABOUT_ANOTHER_ORIGIN):
                    await _admit_page(step, tool, refs)
                body = await _run(step, handler, tool, crossing)
                if handler.manner != "aside" and not tab.lost:
                    await admit(step, tab.url)  # what was read is the page that is there now
        except Refusal as refusal:
            raise with_remarks(refusal, step.remarks) from None
        finally:
            for world in tab.worlds.values():
                world.drop_early_answers()
            if call.has_unseen_effect:
                tab.void()
        if tool.effect == "act":
            await browser.backend.save_logins()
        if tab.told is not shown or isinstance(tool, Snapshot | Navigate):
            _name_secrets(step)
        if handler.manner == "observes" or tab.told:
            tab.blind = False
        return _reply(step, body)


async def _admit_page(step: Step, tool: BrowserTool, refs: list[str]) -> None:
    tab = step.tab
    if step.browser.fence.policy.is_personal and tab.navigation and not tab.dialog:
        await main_world(tab)  # the call would otherwise land on a page that is not the one admitted
    grant = "browse" if tool.grant in _ASKED_BY_HANDLER else tool.grant
    frames = [world.url for ref in refs if (world := step.browser.refs.world_of(ref)) and world.owner]
    admitted = None
    while admitted != tab.url:  # the page can move on while the person decides
        admitted = tab.url
        for url in dict.fromkeys([admitted, *frames]):
            await admit(step, url, grant)


async def _run(step: Step, handler: Handler, tool: BrowserTool, crossing: Crossing) -> list[Item]:
    tab, browser = step.tab, step.browser
    downloads = len(browser.downloads.all)
    has_window = not (browser.backend.owns_browser and browser.backend.always_paints)
    if handler.manner in ("acts", "leaves"):
        await browser.handover.take_for_agent(tab)
    try:
        with tab.chooser.intercepting(has_window) if handler.manner == "acts" else nullcontext():
            body = await run_watched(step, handler, tool)
    except Refusal as refusal:
        await crossing.conclude(refusal.outcome, step.remarks)
        raise
    await crossing.conclude(step.call.outcome, step.remarks)
    if handler.manner in ("acts", "leaves") and not tab.dialog:
        await browser.downloads.await_start(tab, downloads, "download" in step.awaited, step.call.remaining_s / 2)
        if "chooser" in step.awaited and not isinstance(tool, UploadFile):
            await tab.chooser.await_opening()
    if step.began_at and (log := browser.logs.of.get(tab)):
        step.remarks += map(Remark, log.troubles(step.began_at, tab.may_show))
    return body


def _name_secrets(step: Step) -> None:
    urls = {step.tab.url, *(world.url for world in step.tab.worlds.values())}
    if names := step.browser.secrets.applying_to(urls):
        step.remarks.add(f"secrets that you can type here: {' '.join(map(placeholder, names))}")


def _refs_in(tool: BrowserTool) -> list[str]:
    holders = [tool, *(entry for entry in getattr(tool, "fields", ()) if isinstance(entry, msgspec.Struct))]
    return [ref for holder in holders for name in ("ref", "to_ref", "ref_exists") if (ref := getattr(holder, name, ""))]


def _tab_named_by(browser: Browser, tool: BrowserTool, refs: list[str]) -> int | None:
    if cursor := browser.cursors.get(getattr(tool, "cursor", "")):
        return cursor.tab.id
    if not refs:
        return None
    if world := browser.refs.world_of(refs[0]):
        return world.tab.id
    raise stale(refs[0])


async def _check_state(step: Step, handler: Handler) -> None:
    tab = step.tab
    if tab.dialog and tab.hides(tab.url) and handler.manner != "aside":
        await admit(step, tab.url)  # its text is the page's
    if tab.dialog and handler.manner not in ("answers", "aside"):
        line = dialog_line(tab.dialog)
        message = f"Tab {tab.id} shows {render(line)}. Answer it with browser_dialog."
        raise Refusal("DIALOG_OPEN", message, observation=Observation(target=line))
    if tab.is_printing and handler.manner != "aside":
        with trio.move_on_after(PRINT_CLOSE_S):
            await tab.until(lambda: not tab.is_printing)
        if tab.is_printing:
            raise Refusal("DIALOG_OPEN", f"The person has a print dialog open in tab {tab.id}. Try again later.")
    if tab.blind and handler.manner == "leaves":
        await tab.refresh_title()  # a tab that has just joined knows by its first answer whether it is shared
    if tab.blind and (handler.manner == "acts" or (handler.manner == "leaves" and tab.is_shared)):
        raise Refusal("OBSERVE_FIRST", f"Tab {tab.id} may have changed unseen. Take a snapshot, then use its refs.")


def _reply(step: Step, body: list[Item]) -> Observation:
    tab, notices = step.tab, step.browser.notices
    # A tab's notices are of its popups, downloads and choosers. A popup with no known opener is the browser's.
    if body == [NO_CHANGE] and (tab.notices or notices.of_kind("tab_opened")):
        body = []
    earlier, tab.earlier = tab.earlier, []
    items = [*body, *step.remarks, *tab.notices.take(), *notices.take()]
    facts = Observation(items, tab.header, earlier, step.target, image=step.image, place=without_query(tab.url))
    facts.document, facts.is_snapshot = tab.documents + 1, step.took_snapshot
    return facts
