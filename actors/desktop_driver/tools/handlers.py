"""One handler for each tool."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Line, Observation, Text, omitted
from ....protocol.tools import desktop
from ...runtime.rendering import quoted
from ..backends.desktop import WAYLAND
from ..calls import off_limits
from ..calls.call import DesktopCall
from ..calls.replies import show_effects, show_items, show_window
from ..calls.shown import header_of, line_of
from ..common import keys
from ..common.backend import LINE_CHARS_MAX, Node, Point, Reading, Target, each_of, needs_foreground
from ..common.menus import NoSuchLabel, is_paste, pastes
from ..common.roles import FIELDS
from .foreground_typing import press_text
from .launch import launch

WINDOWS_LISTED_MAX = 100


async def windows(call: DesktopCall, tool: desktop.Windows) -> Observation:
    """A title can be private, so it shows only with the grant for its application."""
    settings = call.session.settings
    if settings.grants.app == "deny":
        await call.require("app", "the desktop")
    found = await call.backend.windows()
    items: list[Item] = []
    for window in reversed(found):
        application = await call.desktop.identify(window, found)
        if tool.app and not application.is_called(tool.app):
            continue
        try:
            off_limits.check_allowed(application, settings, window)
        except Refusal:
            items.append(Text(f"window {window.id} · {application.name} · off limits"))
            continue
        if tool.app:
            await call.require("app", application.name)
        has_grant = tool.app or settings.grants.app == "allow"
        items.append(header_of(window, application) if has_grant else Text(f"window {window.id} · {application.name}"))
    items[WINDOWS_LISTED_MAX:] = omitted(len(items) - WINDOWS_LISTED_MAX, "more; name an app to list only its windows")
    nothing = f"No window{f' of {quoted(tool.app)}' if tool.app else ''} is open. desktop_launch starts an application."
    return Observation([*(items or [Text(nothing)]), *[Text(WAYLAND)] * call.desktop.is_wayland])


async def observe(call: DesktopCall, tool: desktop.Observe) -> Observation:
    if tool.cursor:
        unread = call.cursors.find(tool.cursor)
        await call.select(unread.window[0], pid=unread.window[1])
        if unread.is_clipboard:
            await call.require("clipboard", call.application.name)
        return await call.cursors.resume(call.reply(header=header_of(call.window, call.application)), tool.cursor)
    await call.select(tool.window, tool.ref)
    if not tool.ref:
        return await show_window(call, await call.backend.read(call.window), [], tool.screenshot)
    parts = call.backend.expand(call.window, call.shown.resolve(tool.ref)[1], tool.row or 1)
    items = (call.shown.line(call.window, part) if isinstance(part, Node) else part async for part in parts)
    return await show_items(call, [], items, tool.screenshot)


async def click(call: DesktopCall, tool: desktop.Click) -> Observation:
    reading = await call.prepare_action(tool, tool.ref)
    target = call.resolve(tool.ref, tool.x, tool.y)
    # An open menu would hold the person's keyboard.
    if isinstance(target, Node) and target.role == "menu" and not tool.foreground:
        with contextlib.suppress(NoSuchLabel):  # it is not one of the menu bar
            if listing := await _list_menu(call, (target.name,)):
                return listing
    await _check_paste(call, tool.button == "middle" or await _is_on_paste(call, target, reading))
    async with call.sending_input(tool.foreground):
        await call.backend.click(call.window, target, tool.button, 2 if tool.double else 1, tool.foreground)
    return await show_effects(call, tool)


async def _is_on_paste(call: DesktopCall, target: Target, reading: Reading) -> bool:
    if isinstance(target, Node):
        return pastes(target)
    controls = [each for each in reading.nodes if each.role in ("button", "menuitem") and pastes(each)]
    return any([await call.backend.is_at(call.window, each, target) for each in controls])


def _keys_reach_paste(reading: Reading) -> bool:
    """Whether an open menu offers Paste, or a Paste button may have the focus, which only fields report."""
    roles = {each.role for each in reading.nodes if pastes(each) and "disabled" not in each.states}
    return "menuitem" in roles or ("button" in roles and not any("focused" in each.states for each in reading.nodes))


async def type_text(call: DesktopCall, tool: desktop.Type) -> Observation:
    reading = await call.prepare_action(tool, tool.ref)
    node = call.shown.resolve(tool.ref)[1] if tool.ref else None
    if node and node.role not in FIELDS | {"canvas", "cell", "combobox", "row", "slider", "terminal"}:
        raise Refusal("WRONG_ELEMENT_KIND", f"A {node.role} takes no text. Use desktop_click.")
    if tool.foreground and not (node and node.role in ("combobox", "slider")):
        await _check_paste(call, not node and _keys_reach_paste(reading))
        await press_text(call, tool, node)
        return await show_effects(call, tool)
    if not node:
        fields = [each for each in reading.nodes if each.role in FIELDS and "readonly" not in each.states]
        fields = [each for each in fields if "focused" in each.states] or fields
        if len(fields) != 1:
            raise needs_foreground("Typing without the ref of a field")
        node = fields[0]
        call.target = line_of(node)
    async with call.sending_input():
        await call.backend.fill(
            call.window, node, tool.text, clear=tool.clear, at_caret=not tool.ref, submit=tool.submit
        )
    return await show_effects(call, tool, is_read_back=not tool.submit)


async def key(call: DesktopCall, tool: desktop.Key) -> Observation:
    chord = keys.parse_chord(tool.key, tool.modifiers)
    reading = await call.prepare_action(tool)
    may_choose = "ctrl" not in chord.modifiers and (len(chord.key) == 1 or chord.key in ("enter", "space"))
    await _check_paste(call, keys.is_paste(chord) or (may_choose and _keys_reach_paste(reading)))
    async with call.sending_input(tool.foreground):
        await call.backend.press(call.window, chord, tool.foreground)
    return await show_effects(call, tool)


async def scroll(call: DesktopCall, tool: desktop.Scroll) -> Observation:
    await call.prepare_action(tool, tool.ref)
    middle = Point(call.window.width // 2, call.window.height // 2)
    target = call.resolve(tool.ref, tool.x, tool.y) if tool.ref or tool.x is not None else middle
    async with call.sending_input(tool.foreground):
        await call.backend.scroll(call.window, target, tool.direction, tool.amount, tool.foreground)
    return await show_effects(call, tool)


async def drag(call: DesktopCall, tool: desktop.Drag) -> Observation:
    reading = await call.prepare_action(tool, tool.ref, tool.to_ref)
    start, end = call.resolve(tool.ref, tool.x, tool.y), call.resolve(tool.to_ref, tool.to_x, tool.to_y)
    await _check_paste(call, await _is_on_paste(call, end, reading))  # releasing the button on an item chooses it
    async with call.sending_input(tool.foreground):
        await call.backend.drag(call.window, start, end, tool.foreground)
    return await show_effects(call, tool)


async def menu(call: DesktopCall, tool: desktop.Menu) -> Observation:
    await call.prepare_action(tool)
    if listing := await _list_menu(call, tool.path):
        return listing
    await _check_paste(call, any(map(is_paste, tool.path)))
    async with call.sending_input():
        await call.backend.choose(call.window, tool.path)
    return await show_effects(call, tool)


async def _list_menu(call: DesktopCall, path: tuple[str, ...]) -> Observation | None:
    async with call.guarded([call.window]):  # some menus must be opened to be read
        items = await call.backend.menu_items(call.window, path)
    if items is None:
        return None
    note = f"The menu stays closed. Choose with desktop_menu path=[{', '.join(map(quoted, path))}, …]:"
    lines = (call.shown.line(call.window, item) for item in items)
    return await show_items(call, [Text(note if items else "That menu has no items.")], each_of(lines))


async def _check_paste(call: DesktopCall, is_pasting: bool) -> None:
    """Pasting shows the agent what the person last copied."""
    if is_pasting:
        await call.require("clipboard", call.application.name)
        await call.await_no_prompt()


async def clipboard(call: DesktopCall, tool: desktop.Clipboard) -> Observation:
    await call.select(tool.window)
    await call.require("clipboard", call.application.name)
    if tool.text is not None:
        await call.await_no_prompt()
        async with call.sending_input():
            await call.backend.write_clipboard(tool.text)
        return call.reply(Text(f"The clipboard holds the {len(tool.text)} characters."))
    text = await call.backend.read_clipboard()
    lines = (Line("text", text[at : at + LINE_CHARS_MAX]) for at in range(0, len(text), LINE_CHARS_MAX))
    reply = call.reply(Text(f"clipboard · {len(text)} characters" if text else "The clipboard holds no text."))
    return await call.cursors.fill(reply, call.window.key, each_of(lines), is_clipboard=True)


HANDLERS: dict[type, Callable[[DesktopCall, Any], Awaitable[Observation]]] = {
    desktop.Windows: windows,
    desktop.Launch: launch,
    desktop.Observe: observe,
    desktop.Click: click,
    desktop.Type: type_text,
    desktop.Key: key,
    desktop.Scroll: scroll,
    desktop.Drag: drag,
    desktop.Menu: menu,
    desktop.Clipboard: clipboard,
}
