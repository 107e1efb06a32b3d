"""The one way in for every browser tool: which tab, in turn, with which grant, and whether the page can take it."""

import msgspec

from ...protocol.errors import Refusal
from ...protocol.messages.worker import Reply
from ...protocol.tools.base import BrowserTool
from ...protocol.urls import without_query
from ..calls import Call
from .access import admit
from .browser import Browser
from .interruptions import dialog_line, run_watched
from .refs import stale
from .step import HANDLERS, Handler, Step
from .tab import Tab


async def perform(browser: Browser, call: Call, tool: BrowserTool, handler: Handler | None = None) -> Reply:
    handler = handler or HANDLERS[type(tool)]
    refs = _refs_in(tool)
    tab = await browser.tab(call, tool.tab_id or _tab_named_by(browser, tool, refs))
    async with tab.lock:
        if tab.lost:  # while this call waited its turn
            raise Refusal("NO_ACTIVE_TAB", f"Tab {tab.id} {tab.lost} before this call began. Take a snapshot.")
        browser.last_used = tab
        step = Step(call, browser, tab)
        try:
            _check_state(tab, handler)
            if handler.manner != "leaves":
                frames = [world.url for ref in refs if (world := browser.refs.world_of(ref)) and world.owner]
                for url in dict.fromkeys([tab.url, *frames]):
                    await admit(step, url, tool.grant)
            body = await run_watched(step, handler, tool)
        except Refusal as refusal:
            raise Refusal(refusal.code, "\n! ".join([refusal.message, *step.remarks]), refusal.outcome) from None
        finally:
            if call.outcome == "uncertain":
                tab.void()
        if handler.manner == "observes" or tab.told:
            tab.blind = False
        return _reply(step, Reply(body) if isinstance(body, str) else body)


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


def _check_state(tab: Tab, handler: Handler) -> None:
    if tab.dialog and handler.manner not in ("answers", "aside"):
        raise Refusal("DIALOG_OPEN", f"Tab {tab.id} shows {dialog_line(tab.dialog)}. Answer it with browser_dialog.")
    if tab.blind and handler.manner == "acts":
        raise Refusal("OBSERVE_FIRST", f"Tab {tab.id} may have changed unseen. Take a snapshot, then use its refs.")


def _reply(step: Step, body: Reply) -> Reply:
    tab = step.tab
    earlier = ["! since the last call:", *tab.earlier, "! now:"] if tab.earlier else []
    remarks = [f"! {remark}" for remark in (*step.remarks, *tab.notices, *step.browser.notices)]
    for told in (tab.earlier, tab.notices, step.browser.notices):
        told.clear()
    lines = [tab.header, *earlier, *filter(None, [body.text]), *remarks]
    text = "\n".join(lines[:-1] if lines[-1] == "! now:" else lines)
    return msgspec.structs.replace(body, text=text, place=without_query(tab.url))
