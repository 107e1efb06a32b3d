"""The reply to a call: a window, or what an action changed in it."""

import io
from collections.abc import AsyncIterator, Iterable

import trio
from msgspec import structs

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Observation, Text
from ....protocol.tools.desktop import Action
from ...runtime.rendering import quoted, size_of
from ..common.backend import LINE_CHARS_MAX, Reading, each_of
from ..common.settling import FRAME_S, NO_CHANGE_S, SETTLE_MAX_S, STARTING_S, await_tree, is_busy, read_state, settle
from .call import REPLY_S, DesktopCall
from .shown import header_of

DIFF_BYTES_MAX = 6000
IMAGE_SIDE_MAX_PX = 1568
IMAGE_BYTES_MAX = 700_000  # under 1 MB as base64
REPAINT_MAX_S = 0.6
NO_TREE_YET = (
    "This window has no accessibility tree yet, and may still be opening. Observe again, or use screenshot=true."
)
MENU_CLOSED = (
    "A menu opened and was closed again, because it takes the person's keyboard. desktop_menu chooses from a menu bar "
    "and desktop_type from a combobox; any other menu needs foreground=true."
)


async def show_effects(call: DesktopCall, tool: Action, is_read_back: bool = False) -> Observation:
    """Wait for the action's effects. The reply counts as the next observation."""
    call.cursors.drop(call.window.key)
    begun_by = call.sent_at + (0 if is_read_back else NO_CHANGE_S)
    now, pending = await settle(call.backend, call.before, begun_by, tool.expect, call.remaining_s - REPLY_S)
    if (guard := call.desktop.guard) and await guard.has_closed_menu():
        now, pending = await read_state(call.backend, call.before), [Text(MENU_CLOSED)]
    was, remaining = {each.id for each in call.before.windows}, {each.id for each in now.windows}
    notes = [Text(f"Window {each} has closed.") for each in sorted(was - remaining)]
    notes += [
        Text(f"Window {each.id} has opened: {quoted(each.title, LINE_CHARS_MAX)}")
        for each in now.windows
        if each.id not in was and each != now.window
    ]
    if tool.expect and not now.has_text(tool.expect):
        message = f"The input arrived, but {quoted(tool.expect)} did not appear. Observe the window."
        raise Refusal("TIMEOUT", message, "delivered")
    if not now.window:
        return call.reply(*notes)
    if now.window.id != call.window.id:
        other = await call.desktop.identify(now.window, now.windows)
        if other.name != call.application.name:  # one process can be several applications
            return call.reply(*notes, Text(f"Window {now.window.id} of {other.name} is open."))
        notes += [Text(f"Window {now.window.id} has opened.")] * (now.window.id not in was)
    call.window = now.window
    return await show_window(call, now.reading, [*notes, *pending], tool.screenshot, as_diff=True)


async def show_window(
    call: DesktopCall, reading: Reading, notes: list[Item], screenshot: bool = False, as_diff: bool = False
) -> Observation:
    window, old = call.window, call.shown.find(call.window)
    if not old:
        idle_s = 0 if call.sent_at else SETTLE_MAX_S  # an action has waited that long already
        first = await await_tree(call.backend, window, reading, idle_s, call.remaining_s / 2)
        if first is None:
            return call.reply(*notes, Text(f"Window {window.id} has closed. Call desktop_windows."))
        reading = first
    is_new = not old or trio.current_time() < old.first_seen_at + STARTING_S
    if reading.missing and not reading.nodes and is_new:
        reading = structs.replace(reading, missing=NO_TREE_YET)
    call.check_terminal(reading)
    items: Iterable[Item] = (call.shown.line(window, node) for node in reading.nodes)
    if as_diff and old:
        changes = call.shown.diff(window, old.reading.nodes, reading.nodes)
        if size_of(changes) - len(changes) <= DIFF_BYTES_MAX:  # without the line breaks
            is_same = not notes and old.window.title == window.title
            items = changes or [Text("No element changed.")] * is_same
    call.shown.record(window, reading)
    notes = [*notes, Text(reading.missing)] if reading.missing else notes
    return await show_items(call, notes, each_of(items), screenshot)


async def show_items(
    call: DesktopCall, notes: list[Item], items: AsyncIterator[Item], screenshot: bool = False
) -> Observation:
    reply = call.reply(*notes, header=header_of(call.window, call.application))
    if screenshot:
        try:
            await _add_screenshot(call, reply)
        except Refusal as refusal:
            if refusal.code == "TIMEOUT":
                raise
            reply.items.append(Text(f"No screenshot: {refusal.message}"))
    return await call.cursors.fill(reply, call.window.key, items)


async def _add_screenshot(call: DesktopCall, reply: Observation) -> None:
    """An application paints some time after it changes, so this waits until two captures agree."""
    backend, shown = call.backend, call.shown.current(call.window)
    deadline = trio.current_time() + REPAINT_MAX_S
    picture = await backend.capture(shown.window)
    while True:
        await trio.sleep(2 * FRAME_S)
        is_painting = is_busy(shown.window.pid)
        earlier, picture = picture, await backend.capture(shown.window)
        if (picture == earlier and not is_painting) or trio.current_time() > deadline:
            break
    picture.thumbnail((IMAGE_SIDE_MAX_PX, IMAGE_SIDE_MAX_PX))
    shown.sizes = (shown.window.width, shown.window.height), picture.size
    for kind, options in (("png", {"compress_level": 1}), *(("jpeg", {"quality": each}) for each in (80, 50, 20, 5))):
        output = io.BytesIO()
        picture.save(output, kind, **options)
        if output.tell() <= IMAGE_BYTES_MAX:
            break
    reply.image, reply.image_type = output.getvalue(), f"image/{kind}"
    reply.items.append(Text(f"screenshot {picture.width}x{picture.height}"))
