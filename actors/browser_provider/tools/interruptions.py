"""What can cut a handler short: a dialog, a page that hangs, and a tab or browser that goes away."""

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Line, Remark
from ....protocol.tools.base import BrowserTool
from ...runtime.rendering import render, shortened
from .. import timing
from ..driver.errors import BrowserError, DocumentGone
from ..driver.page import OpenDialog
from ..engine.call import BrowserCall
from ..engine.losses import await_loss_event, require_tab, rule_out_crash
from ..engine.tab import Tab
from .handlers import Handler

DIALOG_CHARS_MAX = 1000


def dialog_line(dialog: OpenDialog) -> Line:
    message, default = (shortened(text, DIALOG_CHARS_MAX) for text in (dialog.message, dialog.default_value))
    return Line(dialog.kind, message, value=default)


async def run_watched(call: BrowserCall, handler: Handler, tool: BrowserTool) -> list[Item]:
    tab = call.tab
    await require_tab(call.browser, tab)  # it may have gone while the person decided
    hang_errors: list[Refusal] = []
    failure: Exception | None = None
    async with trio.open_nursery() as nursery:
        with tab.interrupting(nursery.cancel_scope):
            try:
                await tab.page.connected()
                if handler.kind != "needs_no_page":
                    nursery.start_soon(_watch_for_hang, call, hang_errors)
                if not tab.page.dialog:
                    await tab.page.ready()
                    if not call.browser.backend.always_paints:
                        tab.page.commands.keep_painting()
                return await handler.perform(call, tool)
            except Exception as error:
                failure = error
                if isinstance(error, BrowserError | DocumentGone):
                    await await_loss_event(tab.page.probe, lambda: tab.page.lost)
            finally:
                nursery.cancel_scope.cancel()
    if hang_errors:
        raise hang_errors[0]
    if tab.page.lost:
        return await _after_loss(call, handler)
    if tab.page.dialog and (failure is None or isinstance(failure, BrowserError | DocumentGone)):
        return await _after_dialog(call, handler, tab.page.dialog)
    raise failure or Refusal("DIALOG_OPEN", "A dialog opened and was closed during the call. Take a snapshot.")


async def _after_dialog(call: BrowserCall, handler: Handler, dialog: OpenDialog) -> list[Item]:
    line = dialog_line(dialog)
    if call.outcome == "not_delivered" and handler.kind == "acts":
        raise Refusal("DIALOG_OPEN", f"The page opened {render(line)} first. Answer it with browser_dialog.")
    if call.outcome == "uncertain":
        if handler.kind == "acts" and dialog.kind != "beforeunload" and not await _answers_input(call.tab):
            doubt = f"The page opened {render(line)} while input was on its way, which may yet arrive or be lost"
            raise Refusal("DIALOG_OPEN", f"{doubt}. Answer it with browser_dialog, then check the page.", "uncertain")
        call.outcome = "delivered"
    call.remarks.add("this dialog blocks the page; answer it with browser_dialog", "dialog")
    return [line]


async def _answers_input(tab: Tab) -> bool:
    with trio.move_on_after(timing.DIALOG_CAUSE_S):
        await tab.page.until(lambda: tab.events.dialog_answers_input is not None)
    return bool(tab.events.dialog_answers_input)


async def _after_loss(call: BrowserCall, handler: Handler) -> list[Item]:
    """A tab that closes in answer to input, as a popup does, is no failure."""
    if call.outcome == "not_delivered" or handler.kind == "navigates":
        await require_tab(call.browser, call.tab)
    await rule_out_crash(call.browser, call.tab)
    call.outcome = "delivered"
    return [Remark("this tab has closed; still open:", "tab_closed"), *await call.browser.listing()]


async def _watch_for_hang(call: BrowserCall, hang_errors: list[Refusal]) -> None:
    tab = call.tab
    limit_s = min(timing.HANG_S, call.browser.backend.settings.tool_call_timeout_ms / 2000)
    silent_s = 0.0
    while silent_s < limit_s:
        await trio.sleep(0 if silent_s else timing.PING_EVERY_S)
        # The browser holds calls back during a navigation.
        is_alive = await tab.page.answers(timing.REVIVE_S / 2) or tab.navigation.pending
        silent_s = 0 if is_alive else silent_s + timing.REVIVE_S / 2
        asking = next((other for other in call.browser.tabs.values() if other.page.dialog), None)
        if asking and silent_s >= timing.REVIVE_S:  # a dialog blocks every tab that shares its process
            hang_errors.append(Refusal("DIALOG_OPEN", f"A dialog in tab {asking.id} blocks this tab. Answer it first."))
            tab.interrupt()
            return
    with trio.CancelScope(shield=True):
        answers = await tab.stop_script()
    if answers:
        fate = "Its script was stopped. Take a snapshot."
    elif tab.page.lost:
        fate = "The tab will be blank on the next call."
    else:
        fate = "If it is still silent at the next call, the tab will be made blank."
    hang_errors.append(Refusal("TIMEOUT", f"The page in tab {tab.id} stopped answering, as in an endless loop. {fate}"))
