"""What can cut a handler short: a dialog, a page that hangs, and a tab or browser that goes away."""

import trio
from playwright.async_api import Dialog, Error

from ....protocol.errors import Refusal
from ....protocol.observations import (
    Item,
    Line,
    Remark,
)
from ....protocol.tools.base import BrowserTool
from ...runtime.rendering import render, shortened
from ..bridge import start
from ..step import Handler, Step
from .losses import await_news, require_tab, rule_out_crash
from .tab import Tab
from .world import Gone

HANG_S = 10  # a page that answers nothing for this long is stuck; less if the call's own limit is near
PING_EVERY_S = 0.25
REVIVE_S = 1
DIALOG_CHARS_MAX = 1000
DIALOG_CAUSE_S = 1  # the page says it just before the dialog, but by another way


def dialog_line(dialog: Dialog) -> Line:
    message, default = (shortened(text, DIALOG_CHARS_MAX) for text in (dialog.message, dialog.default_value))
    return Line(dialog.type, message, value=default)


def refusal_for(error: Error) -> Refusal:
    return Refusal("TOOL_ERROR", f"The browser refused: {error.message.splitlines()[0]}")


async def run_watched(step: Step, handler: Handler, tool: BrowserTool) -> list[Item]:
    tab = step.tab
    await require_tab(step.browser, tab)  # it may have gone while the person decided
    verdicts: list[Refusal] = []
    failure: Exception | None = None
    async with trio.open_nursery() as nursery:
        tab.interruptible = nursery.cancel_scope
        try:
            if handler.manner in ("answers", "aside"):
                await tab.connected()
            if handler.manner != "aside":
                nursery.start_soon(_watch_for_hang, step, verdicts)
            if not tab.dialog:
                await tab.ready()
                if not step.browser.backend.always_paints:
                    tab.keep_painting()
            return await handler.perform(step, tool)
        except Exception as error:
            failure = error
            if isinstance(error, Error | Gone):
                await await_news(tab.probe, lambda: tab.lost)
        finally:
            tab.interruptible = None
            nursery.cancel_scope.cancel()
    if verdicts:
        raise verdicts[0]
    if tab.lost:
        return await _after_loss(step, handler)
    if tab.dialog and (failure is None or isinstance(failure, Error | Gone)):
        return await _after_dialog(step, handler, tab.dialog)
    raise failure or Refusal("DIALOG_OPEN", "A dialog opened and was closed during the call. Take a snapshot.")


async def _after_dialog(step: Step, handler: Handler, dialog: Dialog) -> list[Item]:
    line = dialog_line(dialog)
    if step.call.outcome == "not_delivered" and handler.manner == "acts":
        raise Refusal("DIALOG_OPEN", f"The page opened {render(line)} first. Answer it with browser_dialog.")
    if step.call.outcome == "uncertain":
        if handler.manner == "acts" and dialog.type != "beforeunload" and not await _answers_input(step.tab):
            doubt = f"The page opened {render(line)} while input was on its way, which may yet arrive or be lost"
            raise Refusal("DIALOG_OPEN", f"{doubt}. Answer it with browser_dialog, then check the page.", "uncertain")
        step.call.outcome = "delivered"
    step.remarks.add("this dialog blocks the page; answer it with browser_dialog", "dialog")
    return [line]


async def _answers_input(tab: Tab) -> bool:
    with trio.move_on_after(DIALOG_CAUSE_S):
        await tab.until(lambda: tab.dialog_answers_input is not None)
    return bool(tab.dialog_answers_input)


async def _after_loss(step: Step, handler: Handler) -> list[Item]:
    """A tab that closes in answer to input, as a popup does, is no failure."""
    if step.call.outcome == "not_delivered" or handler.manner == "leaves":
        await require_tab(step.browser, step.tab)
    await rule_out_crash(step.browser, step.tab)
    step.call.outcome = "delivered"
    return [Remark("this tab has closed; still open:", "tab_closed"), *await step.browser.listing()]


async def _watch_for_hang(step: Step, verdicts: list[Refusal]) -> None:
    tab = step.tab
    limit_s = min(HANG_S, step.browser.settings.tool_call_timeout_ms / 2000)
    silent_s = 0.0
    while silent_s < limit_s:
        await trio.sleep(0 if silent_s else PING_EVERY_S)
        # The browser holds calls back during a navigation.
        silent_s = 0 if await tab.answers(REVIVE_S / 2) or tab.navigation else silent_s + REVIVE_S / 2
        asking = next((other for other in step.browser.tabs.values() if other.dialog), None)
        if asking and silent_s >= REVIVE_S:  # a dialog blocks every tab that shares its process
            verdicts.append(Refusal("DIALOG_OPEN", f"A dialog in tab {asking.id} blocks this tab. Answer it first."))
            tab.interrupt()
            return
    # Stopping the script keeps the page and what was typed into it. A page that hangs again is given up.
    start(tab.session.send("Runtime.terminateExecution"))
    with trio.CancelScope(shield=True):
        tab.interrupt()
        await trio.sleep(PING_EVERY_S)
        world = tab.worlds.get(tab.frame_id)
        if world and tab.hung is world:
            tab.lose("hung")
        tab.stuck = not tab.lost and not await tab.answers(REVIVE_S)
        tab.hung = world
    fate = "The tab will be blank on the next call." if tab.lost else "Its script was stopped. Take a snapshot."
    if tab.stuck:
        fate = "If it is still silent at the next call, the tab will be made blank."
    verdicts.append(Refusal("TIMEOUT", f"The page in tab {tab.id} stopped answering, as in an endless loop. {fate}"))
