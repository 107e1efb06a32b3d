"""Waiting until what an action set off has happened."""

import time
from collections.abc import Hashable, Sequence

import psutil
import trio
from msgspec import Struct

from ....protocol.observations import Item, Omission
from .backend import Backend, Reading, Window

FRAME_S = 0.016
SETTLE_MAX_S = 2
NO_CHANGE_S = 0.3  # how long an effect may take to begin
EXPECT_MAX_S = 10
VALIDATION_S = 0.25
STARTING_S = 30  # an application younger than this may not have joined the accessibility bus yet
LOADING_MAX_S = 10


class AppState(Struct, frozen=True):
    """One application at one moment. `window` is what the agent should see next; None once all have closed."""

    windows: tuple[Window, ...]
    window: Window | None
    reading: Reading

    def has_text(self, text: str) -> bool:
        texts = [window.title for window in self.windows]
        texts += [part for node in self.reading.nodes for part in (node.name, node.value)]
        return any(text.casefold() in part.casefold() for part in texts)

    def facts(self) -> dict[Hashable, object]:
        """What is compared: not the stacking order, nor the states that change before an effect shows."""
        found: dict[Hashable, object] = {each.id: (each.title, each.width, each.height) for each in self.windows}
        for node in self.reading.nodes:
            found[node.key] = node.content, [state for state in node.states if state not in ("focused", "disabled")]
        return found


def is_busy(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    except psutil.Error:
        return False


def _is_starting(pid: int) -> bool:
    try:
        return time.time() - psutil.Process(pid).create_time() < STARTING_S
    except psutil.Error:
        return False


async def await_tree(
    backend: Backend, window: Window, reading: Reading, idle_s: float, limit_s: float
) -> Reading | None:
    """A window can come before its tree, on a busy machine long before. None if it closes, as a splash screen does."""
    idle_until = trio.current_time() + idle_s
    cap = trio.current_time() + min(limit_s, LOADING_MAX_S)
    while not reading.nodes and _is_starting(window.pid):
        if is_busy(window.pid):
            idle_until = max(idle_until, trio.current_time() + SETTLE_MAX_S)
        if trio.current_time() >= min(idle_until, cap):
            break
        await trio.sleep(FRAME_S)
        if all(each.id != window.id for each in await backend.windows(window.pid)):
            return None
        reading = await backend.read(window)
    return reading


async def await_validation(window: Window) -> None:
    """A dialog checks its field a moment after the last character, and until then ignores Enter."""
    if window.blocks:
        await trio.sleep(VALIDATION_S)


async def read_state(backend: Backend, before: AppState) -> AppState:
    """A slow backend may read only once, so it must not miss a window that opens or closes meanwhile."""
    assert before.window
    now = await _read_among(backend, before, await backend.windows(before.window.pid))
    if not backend.reads_quickly:
        windows = await backend.windows(before.window.pid)
        if {each.id for each in windows} != {each.id for each in now.windows}:
            return await _read_among(backend, before, windows)
    return now


async def _read_among(backend: Backend, before: AppState, windows: Sequence[Window]) -> AppState:
    """A window that has just opened comes first, then the one acted on, then the one that it belonged to."""
    assert before.window
    known = {each.id for each in before.windows}
    ranks = {before.window.blocks: 1, before.window.id: 2}
    window = max(reversed(windows), key=lambda each: ranks.get(each.id, 0) if each.id in known else 3, default=None)
    return AppState(tuple(windows), window, await backend.read(window) if window else Reading(()))


async def settle(
    backend: Backend, before: AppState, begun_by: float, expect: str | None, limit_s: float
) -> tuple[AppState, list[Item]]:
    """Read until two readings agree and the application is idle. Returns the last, and what was still pending.

    If nothing has changed by the time `begun_by`, the action had no effect.
    """
    assert before.window
    cap = trio.current_time() + min(limit_s, EXPECT_MAX_S if expect else SETTLE_MAX_S)
    original = before.facts()
    last: dict[Hashable, object] | None = None
    moved: list[set[Hashable]] = []
    if not backend.reads_quickly:
        await trio.sleep_until(begun_by)
        with trio.move_on_after(NO_CHANGE_S):  # waiting costs less than a second reading
            while is_busy(before.window.pid):
                await trio.sleep(FRAME_S / 4)
    is_working = is_busy(before.window.pid)
    while True:
        now = await read_state(backend, before)
        facts = now.facts()
        if last is not None:
            moved.append({key for key in facts.keys() | last.keys() if facts.get(key) != last.get(key)})
        # A progress bar or a clock changes the same lines for ever.
        never_stops = len(moved) > 2 and bool(moved[-1]) and moved[-1] == moved[-2] == moved[-3]
        is_same = not moved[-1] if moved else not backend.reads_quickly
        is_still = (is_same and not is_working) or never_stops
        has_begun = facts != original or trio.current_time() >= begun_by
        is_new = now.window is not None and now.window.id not in original
        is_opening = now.reading.unshown_windows > before.reading.unshown_windows or (is_new and not now.reading.nodes)
        is_expected = not expect or now.has_text(expect)
        if is_still and has_begun and not is_opening and is_expected:
            return now, [Omission("it is still changing")] * never_stops
        if trio.current_time() >= cap:
            return now, [Omission("it is still changing or busy")] * (not is_still)
        last = facts
        await trio.sleep(FRAME_S)
        is_working = is_busy(before.window.pid)
