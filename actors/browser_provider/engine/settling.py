"""Waiting until what an action set off is over, in all of a tab's documents."""

import math
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import trio

from ..step import Step
from .reading import FRAME_ANSWER_S, first_reading
from .tab import Tab
from .world import Gone, Question, World

SETTLE_S = 2
NAVIGATION_S = 15
DOCUMENTS_FOLLOWED_MAX = 12
REPLY_RESERVE_S = 0.5  # of the call's time, kept for reading the page
POLL_S = 0.05
ACTION_CHANGES = Question("changes", {"acted": True})


def time_left(step: Step, wanted_s: float) -> float:
    return max(0, min(wanted_s, step.call.remaining_s - REPLY_RESERVE_S))


async def in_each(tab: Tab, work: Callable[[World], Awaitable[Any]], extra_s: float = 0) -> dict[World, Any]:
    """Work in all known documents at once. Those that are gone, or are frames that do not answer, are left out."""
    answers: dict[World, Any] = dict.fromkeys(tab.worlds.values(), Gone)

    async def ask(world: World) -> None:
        with trio.move_on_after(FRAME_ANSWER_S + extra_s if world.owner else float("inf")):
            try:
                answers[world] = await work(world)
            except Gone:
                return
            return
        tab.drop_world(world)

    reachable = [world for world in answers if not world.owner or world.frame_id not in tab.navigations]
    if len(reachable) == 1:
        await ask(reachable[0])
    else:
        async with trio.open_nursery() as nursery:
            for world in reachable:
                nursery.start_soon(ask, world)
    return {world: answer for world, answer in answers.items() if answer is not Gone}


async def settle(
    step: Step, *, frames: int = 1, navigation_s: float = NAVIGATION_S, then: Sequence[Question] | None = None
) -> str:
    """Wait until what the action set off is over, or remark on what is not. Returns how its press missed, if it did.

    Giving `then` says that only those calls and the report follow, so a quiet page can answer them along.
    """
    tab = step.tab
    load_deadline = trio.current_time() + time_left(step, navigation_s)
    deadline = trio.current_time() + time_left(step, SETTLE_S)
    pending = ""
    is_new = False
    commits_before = tab.commits
    # A frame's work can be over before it is asked, with its message still on the way to a parent that has answered.
    may_have_told_parent = bool(step.acted_in and step.acted_in.owner)
    while True:
        with trio.move_on_at(load_deadline):
            await tab.until(lambda: not tab.navigation)
        if tab.navigation:
            return ""
        if tab.frame_id not in tab.worlds and tab.commits - commits_before > DOCUMENTS_FOLLOWED_MAX:
            step.remarks.add("the page keeps replacing itself")
            return ""
        is_new |= tab.frame_id not in tab.worlds
        try:
            main = await tab.world()
        except Gone:
            if trio.current_time() > load_deadline:
                return ""
            await trio.sleep(POLL_S)
            continue
        asked_at = time.monotonic()
        if is_new:
            frames = 0
            answers = await _settle_new(step, load_deadline, [] if then is None else [first_reading(fresh=True)])
            deadline = trio.current_time() + answers.get(main, {}).get("leftMs", 0) / 1000
            is_new = main not in answers
            if is_new and trio.current_time() < load_deadline:
                continue
        else:
            is_simple = tab.told is main and len(tab.worlds) == 1 and not _is_loading(tab)
            foretold = [*then, ACTION_CHANGES] if then is not None and is_simple else []
            answers = await _settle_once(step, max(0, deadline - trio.current_time()), frames, foretold)
        if missed := next((answer["missed"] for answer in answers.values() if answer.get("missed")), None):
            return str(missed)
        if (main.gone or tab.navigation) and trio.current_time() < load_deadline:
            continue
        # One document's work can set off another's, so all must be quiet in the same round.
        again = len(answers) > 1 and (may_have_told_parent or any(answer["waited"] for answer in answers.values()))
        may_have_told_parent = False
        # A script runs some tasks after it arrives, so one that came during the quiet moment may not have run yet.
        quiet_from = asked_at + answers[main]["quietAfterMs"] / 1000 if main in answers else math.inf
        if _is_loading(tab) or tab.traffic.code_arrived_at > quiet_from:
            again = True
            main.drop_early_answers()
            with trio.move_on_at(deadline):
                await tab.until(lambda: not _is_loading(tab) or tab.navigation)
        if not again or trio.current_time() >= deadline:
            pending = ",".join(filter(None, (answer["pending"] for answer in answers.values())))
            break
    if waiting := _what_is_pending(tab, pending):
        step.remarks.add(f"still pending: {waiting}; browser_wait_for can wait longer", "pending")
    return ""


async def _settle_new(step: Step, load_deadline: float, then: list[Question]) -> dict[World, Any]:
    """A new document's time to settle starts once it has been parsed."""
    parse_s = max(0, load_deadline - trio.current_time())
    all_s = time_left(step, parse_s + SETTLE_S)
    answers = await _settle_once(step, SETTLE_S, 0, then, parseMs=parse_s * 1000, allMs=all_s * 1000)
    if any(answer.get("unparsed") for answer in answers.values()):
        step.remarks.add("the page is still loading")
    return answers


async def _settle_once(step: Step, wait_s: float, frames: int, then: list[Question], **more: Any) -> dict[World, Any]:
    tab = step.tab

    def ask(world: World) -> Awaitable[Any]:
        painted = not world.owner or world is step.acted_in  # a frame out of sight does not paint
        request = {"ms": wait_s * 1000, "frames": frames if painted else 0, **more}
        return world.ask(Question("settle", request | {"mayHurry": frames == 1 and not step.may_scroll}), *then)

    answers: dict[World, Any] = {}

    async def stop_at_navigation() -> None:
        await tab.until(lambda: tab.navigation)  # the browser would hold the call until the new page arrives
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(stop_at_navigation)
        answers = await in_each(tab, ask, wait_s)
        nursery.cancel_scope.cancel()
    if any(answer.get("throttled") and not world.owner for world, answer in answers.items()):
        tab.keep_painting()
    step.awaited.update(answer.get("awaits", "") for answer in answers.values())
    return answers


def _is_loading(tab: Tab) -> bool:
    now = trio.current_time()
    frames = any(frame in tab.worlds and going.lapses_at > now for frame, going in tab.navigations.items())
    return bool(tab.traffic.loading_code or tab.popups_expected or frames)


def _what_is_pending(tab: Tab, reported: str) -> str:
    """The page's hook reports "2 request,1 timer". The page could put anything there, so only the counts are used."""
    counts = {"request": len(tab.traffic.loading_code), "timer": 0, "new tab": tab.popups_expected}
    for part in reported.split(",")[:20]:
        count, _, kind = part.partition(" ")
        if kind in counts and count.isascii() and count.isdigit() and len(count) < 6:
            counts[kind] += int(count)
    return ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count)
