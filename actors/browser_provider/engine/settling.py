"""Waiting until what an action set off is over, in all of a tab's documents."""

import math
import time
from collections.abc import Awaitable, Sequence
from typing import Any

import trio

from .. import timing
from ..driver.errors import DocumentGone
from .call import BrowserCall
from .document import Document, Question
from .reading import first_reading
from .tab import Tab

DOCUMENTS_FOLLOWED_MAX = 12
ACTION_CHANGES = Question("changes", {"acted": True})


async def settle(
    call: BrowserCall,
    *,
    frames: int = 1,
    may_scroll: bool = False,
    navigation_s: float | None = None,
    predicted: Sequence[Question] | None = None,
) -> str:
    """Wait until what the action set off is over, or remark on what is not. Returns how its press missed, if it did.

    Any `predicted` but None says that only those questions and the report follow, so a quiet page can answer
    them along. Keys `may_scroll` smoothly, which shows only in the next frame.
    """
    tab = call.tab
    load_deadline = trio.current_time() + call.time_left(timing.NAVIGATION_S if navigation_s is None else navigation_s)
    deadline = trio.current_time() + call.time_left(timing.SETTLE_S)
    pending = ""
    is_new = False
    commits_before = tab.navigation.commits
    # A frame's work can be over before it is asked, with its message still on the way to a parent that has answered.
    may_have_told_parent = bool(call.acted_in and call.acted_in.frame)
    while True:
        with trio.move_on_at(load_deadline):
            await tab.page.until(lambda: not tab.navigation.pending)
        if tab.navigation.pending:
            return ""
        if not tab.documents.entered_main and tab.navigation.commits - commits_before > DOCUMENTS_FOLLOWED_MAX:
            call.remarks.add("the page keeps replacing itself")
            return ""
        is_new |= not tab.documents.entered_main
        try:
            main = await tab.documents.enter_main()
        except DocumentGone:
            if trio.current_time() > load_deadline:
                return ""
            await trio.sleep(timing.POLL_S)
            continue
        asked_at = time.monotonic()
        if is_new:
            frames = 0
            answers = await _settle_new(call, load_deadline, [] if predicted is None else [first_reading(fresh=True)])
            deadline = trio.current_time() + answers.get(main, {}).get("leftMs", 0) / 1000
            is_new = main not in answers
            if is_new and trio.current_time() < load_deadline:
                continue
        else:
            is_simple = tab.shown.document is main and not tab.documents.has_frames and not _is_loading(tab)
            next_questions = [*predicted, ACTION_CHANGES] if predicted is not None and is_simple else []
            left_s = max(0, deadline - trio.current_time())
            answers = await _settle_once(call, left_s, frames, next_questions, mayHurry=frames == 1 and not may_scroll)
        if missed := next((answer["missed"] for answer in answers.values() if answer.get("missed")), None):
            return str(missed)
        if (main.is_gone or tab.navigation.pending) and trio.current_time() < load_deadline:
            continue
        # One document's work can set off another's, so all must be quiet in the same round.
        again = len(answers) > 1 and (may_have_told_parent or any(answer["waited"] for answer in answers.values()))
        may_have_told_parent = False
        # A script runs some tasks after it arrives, so one that came during the quiet moment may not have run yet.
        quiet_from = asked_at + answers[main]["quietAfterMs"] / 1000 if main in answers else math.inf
        if _is_loading(tab) or tab.page.traffic.code_arrived_at > quiet_from:
            again = True
            main.drop_early_answers()
            with trio.move_on_at(deadline):
                await tab.page.until(lambda: not _is_loading(tab) or tab.navigation.pending)
        if not again or trio.current_time() >= deadline:
            pending = ",".join(filter(None, (answer["pending"] for answer in answers.values())))
            break
    if waiting := _what_is_pending(tab, pending):
        call.remarks.add(f"still pending: {waiting}; browser_wait_for can wait longer", "pending")
    return ""


async def _settle_new(call: BrowserCall, load_deadline: float, predicted: list[Question]) -> dict[Document, Any]:
    """A new document's time to settle starts once it has been parsed."""
    parse_s = max(0, load_deadline - trio.current_time())
    all_s = call.time_left(parse_s + timing.SETTLE_S)
    answers = await _settle_once(call, timing.SETTLE_S, 0, predicted, parseMs=parse_s * 1000, allMs=all_s * 1000)
    if any(answer.get("unparsed") for answer in answers.values()):
        call.remarks.add("the page is still loading")
    return answers


async def _settle_once(
    call: BrowserCall, wait_s: float, frames: int, predicted: list[Question], **more: Any
) -> dict[Document, Any]:
    tab = call.tab

    def ask(document: Document) -> Awaitable[Any]:
        painted = not document.frame or document is call.acted_in  # a frame out of sight does not paint
        request = {"ms": wait_s * 1000, "frames": frames if painted else 0, "mayHurry": False, **more}
        return document.ask_ahead(Question("settle", request), *predicted)

    answers: dict[Document, Any] = {}

    async def stop_at_navigation() -> None:
        """The browser would hold the question until the new page arrives."""
        await tab.page.until(lambda: tab.navigation.pending)
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(stop_at_navigation)
        answers = await tab.documents.in_each(ask, wait_s)
        nursery.cancel_scope.cancel()
    if any(answer.get("throttled") and not document.frame for document, answer in answers.items()):
        tab.page.commands.keep_painting()
    call.awaited.update(answer["awaits"] for answer in answers.values() if answer.get("awaits"))
    return answers


def _is_loading(tab: Tab) -> bool:
    return bool(tab.page.traffic.loading_code or tab.page.popups_expected or tab.documents.is_navigating)


def _what_is_pending(tab: Tab, reported: str) -> str:
    """The page's hook reports "2 request,1 timer". The page could put anything there, so only the counts are used."""
    counts = {"request": len(tab.page.traffic.loading_code), "timer": 0, "new tab": tab.page.popups_expected}
    for part in reported.split(",")[:20]:
        count, _, kind = part.partition(" ")
        if kind in counts and count.isascii() and count.isdigit() and len(count) < 6:
            counts[kind] += int(count)
    return ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count)
