"""Around every action: `begin` before its input, and `finish` after it, which settles and says what changed."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import trio

from ....protocol.errors import Refusal
from ..safety.access import admit
from ..step import Step
from .reading import (
    FRAME_ANSWER_S,
    REPLY_BYTES,
    SILENT_FRAME,
    Part,
    enter,
    in_frame,
    main_world,
    read_parts,
    shows_text,
    snapshot,
)
from .refs import Element
from .tab import Tab, brief, quoted
from .world import Gone, World

SETTLE_S = 2
NAVIGATION_S = 15
DOCUMENTS_FOLLOWED_MAX = 12
EXPECT_S = 10
REPLY_RESERVE_S = 0.5  # of the call's time, kept for reading the page
POLL_S = 0.05
EARLIER_LINES_MAX = 60
NO_CHANGE = "! nothing changed"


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


async def catch_up(step: Step, method: str = "changes", **request: Any) -> Any:
    """Keep what changed since the last call for the start of the reply. Returns the main document's answer."""
    tab = step.tab
    main = await main_world(tab)
    was_told = tab.told is not None
    if tab.told is not main and method == "changes":
        answers = {}
    else:
        answers = await in_each(tab, lambda world: world.call(method, **request))
    if tab.told is main and answers.get(main):
        tab.earlier += _lines_of(tab, answers)
        for world, frame in await _take_unread_frames(tab):
            tab.earlier.append(f"! the frame {tab.refs.name(world, frame)} has new content; its snapshot shows it")
        if len(tab.earlier) <= EARLIER_LINES_MAX:
            return answers[main]
    tab.told = None
    if was_told:
        tab.earlier[:] = ["! the page changed too much to list"]
    return answers.get(main)


async def begin(step: Step, press_on: Element | None = None) -> None:
    """From here on, the timers and requests that start belong to this action."""
    is_alone = press_on and len(step.tab.worlds) == 1 and not step.tab.navigation
    answer = await catch_up(step, "begin", pressOn=press_on.id if press_on and is_alone else None)
    step.aimed = answer and answer.get("aimed")
    step.began_at = step.began_at or time.time()
    step.tab.loading_code.clear()
    step.tab.requested.clear()
    step.tab.popups_expected = 0
    step.tab.load_error = ""


async def settle(step: Step, *, frames: int = 1, navigation_s: float = NAVIGATION_S, is_last: bool = False) -> bool:
    """Wait until what the action set off is over, or remark on what is not. False if its press was swallowed.

    `is_last` says that only the report follows, so a page that is quiet at once can give its changes along.
    """
    tab = step.tab
    load_deadline = trio.current_time() + time_left(step, navigation_s)
    deadline = trio.current_time() + time_left(step, SETTLE_S)
    pending = ""
    commits_before = tab.commits
    # A frame's work can be over before it is asked, with its message still on the way to a parent that has answered.
    may_have_told_parent = bool(step.acted_in and step.acted_in.owner)
    while True:
        with trio.move_on_at(load_deadline):
            await tab.until(lambda: not tab.navigation)
        if tab.navigation:
            return True
        if tab.frame_id not in tab.worlds and tab.commits - commits_before > DOCUMENTS_FOLLOWED_MAX:
            step.remarks.append("the page keeps replacing itself")
            return True
        is_new = tab.frame_id not in tab.worlds
        try:
            main = await tab.world()
            if is_new:
                parsed = await main.call("parsed", ms=max(0, load_deadline - trio.current_time()) * 1000)
                deadline = trio.current_time() + time_left(step, SETTLE_S if parsed else 0)
                frames = 0
                if not parsed:
                    step.remarks.append("the page is still loading")
        except Gone:
            if trio.current_time() > load_deadline:
                return True
            await trio.sleep(POLL_S)
            continue
        then_diff = is_last and tab.told is main and len(tab.worlds) == 1 and not _is_loading(tab)
        answers = await _settle_once(step, max(0, deadline - trio.current_time()), frames, then_diff)
        if any(answer.get("missed") for answer in answers.values()):
            return False
        if (main.gone or tab.navigation) and trio.current_time() < load_deadline:
            continue
        # One document's work can set off another's, so all must be quiet in the same round.
        again = len(answers) > 1 and (may_have_told_parent or any(answer["waited"] for answer in answers.values()))
        may_have_told_parent = False
        if _is_loading(tab):
            again = True
            with trio.move_on_at(deadline):
                await tab.until(lambda: not _is_loading(tab) or tab.navigation)
        if not again or trio.current_time() >= deadline:
            step.offered = None if again else answers.get(main, {}).get("offered")
            pending = ",".join(filter(None, (answer["pending"] for answer in answers.values())))
            break
    if waiting := _what_is_pending(tab, pending):
        step.remarks.append(f"still pending: {waiting}; browser_wait_for can wait longer")
    return True


async def _settle_once(step: Step, wait_s: float, frames: int, then_diff: bool) -> dict[World, Any]:
    tab = step.tab

    def ask(world: World) -> Awaitable[Any]:
        painted = not world.owner or world is step.acted_in  # a frame out of sight does not paint
        request = {"ms": wait_s * 1000, "frames": frames if painted else 0, "thenDiff": then_diff}
        return world.call("settle", mayHurry=frames == 1 and not step.may_scroll, **request)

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
    return bool(tab.loading_code or tab.popups_expected or frames)


def _what_is_pending(tab: Tab, reported: str) -> str:
    """The page's hook reports "2 request,1 timer". The page could put anything there, so only the counts are used."""
    counts = {"request": len(tab.loading_code), "timer": 0, "new tab": tab.popups_expected}
    for part in reported.split(",")[:20]:
        count, _, kind = part.partition(" ")
        if kind in counts and count.isascii() and count.isdigit() and len(count) < 6:
            counts[kind] += int(count)
    return ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count)


async def report(step: Step, expect: str | None = None) -> str:
    """What the action changed, or a fresh snapshot where that says it better."""
    tab = step.tab
    if expect and not tab.navigation:
        await _await_text(step, expect)
    if pending := tab.navigation:
        return f"! still waiting for {brief(pending.url)}; browser_wait_for can wait longer"
    await admit(step, tab.url)
    if tab.shows_error_page and tab.told is not tab.worlds.get(tab.frame_id):
        step.remarks.append(f"the page did not load: {load_failure(tab.load_error)}")
    lines = await _changes(step) if tab.told and not tab.told.gone else None
    if lines is None:
        return await snapshot(step)
    return "\n".join(lines) or NO_CHANGE


async def finish(step: Step, expect: str | None = None, *, frames: int = 1) -> str:
    await settle(step, frames=frames, is_last=not expect)
    return await report(step, expect)


async def _await_text(step: Step, text: str) -> None:
    if await shows_text(step.tab, text):
        return
    wait_s = time_left(step, EXPECT_S)
    with trio.move_on_after(wait_s):
        while not await shows_text(step.tab, text):
            await trio.sleep(POLL_S)
        step.remarks[:] = [remark for remark in step.remarks if not remark.startswith("still pending")]
        return
    step.remarks.append(f"the expected text {quoted(text)} did not appear within {wait_s:.0f} s")


async def _changes(step: Step) -> list[str] | None:
    tab = step.tab
    if step.offered and tab.told:
        answers = {tab.told: step.offered["changes"]}
        tab.told.used_offer = step.offered["number"]
    else:
        answers = await in_each(tab, lambda world: world.call("changes", acted=True))
    if tab.told is None or not answers.get(tab.told):
        return None
    tab.title = answers[tab.told]["title"]
    lines = _lines_of(tab, answers)
    added = [(world, frame) for world, changes in answers.items() if changes for frame in changes["frames"]]
    for world, frame in dict.fromkeys([*added, *await _take_unread_frames(tab)]):
        if (world, frame) not in added:
            lines.append(f"! the frame {tab.refs.name(world, frame)} now holds only this:")
        child = await enter(world, frame)
        content = await read_parts(step, [Part(child)], fresh=True) if child else SILENT_FRAME
        lines += [line if line[0] in "!…" else f"+ {line}" for line in content.split("\n")]
        if len("\n".join(lines).encode()) > REPLY_BYTES * 1.1:
            return None
    return lines


def _lines_of(tab: Tab, answers: dict[World, Any]) -> list[str]:
    tab.unread_frames |= {world.owner for world, changes in answers.items() if world.owner and not changes}
    return [world.named(line) for world, changes in answers.items() if changes for line in changes["lines"]]


async def _take_unread_frames(tab: Tab) -> list[tuple[World, int]]:
    shown = []
    while tab.unread_frames:
        world, frame = tab.unread_frames.pop()
        if await in_frame(partial(world.call, "isShown", id=frame)):
            shown.append((world, frame))
    return shown


_LOAD_FAILURES = {
    "CONNECTION_REFUSED": "the connection was refused; is the server running on that port?",
    "NAME_NOT_RESOLVED": "the host name is unknown; check its spelling",
    "ERR_CERT_": "the site's certificate is not valid; acceptBadCertificate asks the person for an exception",
    "INVALID_AUTH": "it wants HTTP authentication, or refused it; give browser_navigate a username and password",
    "SOCKS_": "the server cannot be reached; is it running, and is its name spelled right?",
    "BLOCKED_BY_CLIENT": "Reins does not let the browser go there",
    "SSL_PROTOCOL": "the server does not speak https; try http://",
    "TIMED_OUT": "the server did not answer",
    "TOO_MANY_REDIRECTS": "it redirects in a loop",
    "UNSAFE_PORT": "browsers refuse that port",
    "HTTP_RESPONSE_CODE_FAILURE": "the server answered with an HTTP error and no page",
}


def load_failure(error: str) -> str:
    meaning = next((meaning for sign, meaning in _LOAD_FAILURES.items() if sign in error), "the browser gave up")
    return f"{meaning} ({error})" if error else meaning


class LoadFailed(Refusal):
    def __init__(self, url: str, error: str, status: int = 0) -> None:
        unsent = any(
            sign in error for sign in ("REFUSED", "SOCKS_", "NOT_RESOLVED", "ERR_CERT_", "SSL_", "UNSAFE_PORT")
        )
        cause = f"the server answered HTTP {status}" if status >= 400 else load_failure(error)
        super().__init__("TOOL_ERROR", f"{url} did not load: {cause}", "not_delivered" if unsent else "delivered")
        self.error = error
