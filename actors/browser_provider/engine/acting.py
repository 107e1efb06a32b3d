"""Around every action: `begin` before its input, and `finish` after it, which settles and says what changed."""

import time
from functools import partial
from typing import Any

import trio

from ....protocol.observations import (
    Change,
    Item,
    Line,
    Remark,
)
from ...runtime.rendering import quoted, size_of
from ..safety.access import admit
from ..step import Step
from .loading import load_failure
from .quoting import address
from .reading import REPLY_BYTES, SILENT_FRAME, Part, enter, in_frame, main_world, read_parts, shows_text, snapshot
from .settling import ACTION_CHANGES, POLL_S, in_each, settle, time_left
from .tab import Tab
from .world import Question, World

EXPECT_S = 10
EARLIER_LINES_MAX = 60
NO_CHANGE = Remark("nothing changed", "no_change")
TO_APPLICATION = (
    "the server redirected to another application; if the browser asks about that, "
    "the page takes no input until the person answers in a takeover or you navigate to about:blank"
)


async def catch_up(step: Step, *then: Question, method: str = "changes") -> None:
    """Keep what changed since the last call for the start of the reply. `then` foretells the main document's calls."""
    tab = step.tab
    main = await main_world(tab)
    was_told = tab.told is not None
    if tab.told is not main and method == "changes":
        answers = {}
    else:
        foretold = then if len(tab.worlds) == 1 else ()
        answers = await in_each(tab, lambda world: world.ask(Question(method, {}), *foretold))
    if tab.told is main and answers.get(main):
        tab.earlier += _lines_of(tab, answers)
        for world, frame in await _take_unread_frames(tab):
            tab.earlier.append(
                Remark(f"the frame {tab.refs.name(world, frame)} has new content; its snapshot shows it", "frame")
            )
        if len(tab.earlier) <= EARLIER_LINES_MAX:
            return
    tab.told = None
    if was_told:
        tab.earlier[:] = [Remark("the page changed too much to list")]


async def begin(step: Step, *then: Question) -> None:
    """From here on, the timers and requests that start belong to this action."""
    await catch_up(step, *(() if step.tab.navigation else then), method="begin")
    step.began_at = step.began_at or time.time()
    step.tab.traffic.start_anew()
    step.tab.popups_expected = 0
    step.tab.dialog_answers_input = step.tab.unsubmitted = None


async def report(step: Step, expect: str | None = None) -> list[Item]:
    """What the action changed, or a fresh snapshot where that says it better."""
    tab = step.tab
    if expect and not tab.navigation:
        await _await_text(step, expect)
    if pending := tab.navigation:
        return [Remark(f"still waiting for {address(pending.url)}; browser_wait_for can wait longer")]
    await admit(step, tab.url)
    if tab.shows_error_page and tab.told is not tab.worlds.get(tab.frame_id):
        error = step.browser.fence.true_error(tab.traffic.load_error, tab.url)
        step.remarks.add(f"the page did not load: {load_failure(error)}")
    if tab.traffic.take_left_for_application():
        step.remarks.add(TO_APPLICATION)
    lines = await _changes(step) if tab.told and not tab.told.gone else None
    if lines is None:
        return await snapshot(step)
    return lines or [NO_CHANGE]


async def finish(step: Step, expect: str | None = None, *, frames: int = 1) -> list[Item]:
    await settle(step, frames=frames, then=None if expect else ())
    return await report(step, expect)


async def _await_text(step: Step, text: str) -> None:
    if await shows_text(step.tab, text):
        return
    wait_s = time_left(step, EXPECT_S)
    with trio.move_on_after(wait_s):
        while not await shows_text(step.tab, text):
            await trio.sleep(POLL_S)
        step.remarks.withdraw("pending")
        return
    step.remarks.add(f"the expected text {quoted(text)} did not appear within {wait_s:.0f} s")


async def _changes(step: Step) -> list[Item] | None:
    tab = step.tab
    answers = await in_each(tab, lambda world: world.ask(ACTION_CHANGES))
    if tab.told is None or not answers.get(tab.told):
        return None
    tab.title = answers[tab.told]["title"]
    lines = _lines_of(tab, answers)
    added = [(world, frame) for world, changes in answers.items() if changes for frame in changes["frames"]]
    for world, frame in dict.fromkeys([*added, *await _take_unread_frames(tab)]):
        if (world, frame) not in added:
            lines.append(Remark(f"the frame {tab.refs.name(world, frame)} now holds only this:", "frame"))
        child = await enter(world, frame)
        content = await read_parts(step, [Part(child)], fresh=True) if child else [SILENT_FRAME]
        lines += [Change("added", item) if isinstance(item, Line) else item for item in content]
        if size_of(lines) > REPLY_BYTES * 1.1:
            return None
    return lines


def _lines_of(tab: Tab, answers: dict[World, Any]) -> list[Item]:
    tab.unread_frames |= {world.owner for world, changes in answers.items() if world.owner and not changes}
    return [
        Remark(f"selected: {quoted(what)}") if kind == "selected" else Change(kind, world.line(what))
        for world, changes in answers.items()
        if changes
        for kind, what in changes["lines"]
    ]


async def _take_unread_frames(tab: Tab) -> list[tuple[World, int]]:
    shown = []
    while tab.unread_frames:
        world, frame = tab.unread_frames.pop()
        if await in_frame(partial(world.call, "isShown", id=frame)):
            shown.append((world, frame))
    return shown
