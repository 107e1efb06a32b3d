"""The desktop tools' handlers."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from ....protocol.errors import Refusal
from ....protocol.observations import Observation
from ....protocol.tools import desktop
from ..backends.desktop import WAYLAND
from ..calls import off_limits
from ..calls.call import Step
from ..calls.cursors import each_of
from ..calls.shown import header, plain_reply, quote
from ..common import keys
from ..common.backend import TEXT_LINE_CHARS_MAX, Node, Point, Reading, Target, needs_foreground
from ..common.menus import NoSuchLabel, is_paste, pastes
from ..common.roles import FIELDS
from .foreground_typing import press_text
from .launch import launch

WINDOWS_LISTED_MAX = 100


async def windows(step: Step, tool: desktop.Windows) -> Observation:
    """A title can be private, so it shows only with the grant for its application."""
    settings = step.session.settings
    if settings.grants.app == "deny":
        await step.call.require("app", "the desktop")
    found = await step.driver.windows()
    lines = []
    for window in reversed(found):
        application = await step.identify(window, found)
        if tool.app and not application.is_called(tool.app):
            continue
        try:
            off_limits.check_allowed(application, settings, window)
        except Refusal:
            lines.append(f"window {window.id} · {application.name} · off limits")
            continue
        if tool.app:
            await step.call.require("app", application.name)
        is_open = tool.app or settings.grants.app == "allow"
        lines.append(header(window, application) if is_open else f"window {window.id} · {application.name}")
    if len(lines) > WINDOWS_LISTED_MAX:
        lines[WINDOWS_LISTED_MAX:] = [f"… {len(lines) - WINDOWS_LISTED_MAX} more; name an app to list only its windows"]
    nothing = f"No window{f' of {quote(tool.app)}' if tool.app else ''} is open. desktop_launch starts an application."
    return plain_reply("\n".join([*(lines or [nothing]), *[WAYLAND] * step.desktop.is_wayland]))


async def observe(step: Step, tool: desktop.Observe) -> Observation:
    if tool.cursor:
        rest = step.pages.find(tool.cursor)
        await step.admit_window(*rest.window)
        if rest.is_clipboard:
            await step.call.require("clipboard", step.application.name)
        text = await step.pages.resume(tool.cursor, header(step.window, step.application))
        return plain_reply(text, place=step.application.name)
    await step.admit(tool.window, tool.ref)
    if not tool.ref:
        return await step.show(await step.driver.read(step.window), tool.screenshot, [])
    node = step.views.resolve(tool.ref)[1]
    return await step.reply([], step.lines(step.driver.expand(step.window, node, tool.row or 1)), tool.screenshot)


async def click(step: Step, tool: desktop.Click) -> Observation:
    reading = await step.admit_action(tool, tool.ref)
    target = step.target(tool.ref, tool.x, tool.y)
    # An open menu would hold the person's keyboard.
    if isinstance(target, Node) and target.role == "menu" and not tool.foreground:
        with contextlib.suppress(NoSuchLabel):  # it is not one of the menu bar
            if listing := await _list_menu(step, (target.name,)):
                return listing
    await _check_paste(step, tool.button == "middle" or await _is_on_paste(step, target, reading))
    async with step.sending(tool.foreground):
        await step.driver.click(step.window, target, tool.button, 2 if tool.double else 1, tool.foreground)
    return await step.finish(tool)


async def _is_on_paste(step: Step, target: Target, reading: Reading) -> bool:
    if isinstance(target, Node):
        return pastes(target)
    controls = [each for each in reading.nodes if each.role in ("button", "menuitem") and pastes(each)]
    return any([await step.driver.is_at(step.window, each, target) for each in controls])


def _keys_reach_paste(reading: Reading) -> bool:
    """Whether an open menu offers Paste, or a Paste button may have the focus, which only fields report."""
    roles = {each.role for each in reading.nodes if pastes(each) and "disabled" not in each.states}
    return "menuitem" in roles or ("button" in roles and not any("focused" in each.states for each in reading.nodes))


async def type_text(step: Step, tool: desktop.Type) -> Observation:
    reading = await step.admit_action(tool, tool.ref)
    node = step.views.resolve(tool.ref)[1] if tool.ref else None
    if node and node.role not in FIELDS | {"canvas", "cell", "combobox", "row", "slider", "terminal"}:
        raise Refusal("WRONG_ELEMENT_KIND", f"A {node.role} takes no text. Use desktop_click.")
    if tool.foreground and not (node and node.role in ("combobox", "slider")):
        await _check_paste(step, not node and _keys_reach_paste(reading))
        await press_text(step, tool, node)
        return await step.finish(tool)
    if not node:
        fields = [each for each in reading.nodes if each.role in FIELDS and "readonly" not in each.states]
        fields = [each for each in fields if "focused" in each.states] or fields
        if len(fields) != 1:
            raise needs_foreground("Typing without the ref of a field")
        node = fields[0]
    async with step.sending():
        await step.driver.fill(
            step.window, node, tool.text, clear=tool.clear, at_caret=not tool.ref, submit=tool.submit
        )
    return await step.finish(tool, is_read_back=not tool.submit)


async def key(step: Step, tool: desktop.Key) -> Observation:
    chord = keys.parse_chord(tool.key, tool.modifiers)
    reading = await step.admit_action(tool)
    may_choose = "ctrl" not in chord.modifiers and (len(chord.key) == 1 or chord.key in ("enter", "space"))
    await _check_paste(step, keys.is_paste(chord) or (may_choose and _keys_reach_paste(reading)))
    async with step.sending(tool.foreground):
        await step.driver.press(step.window, chord, tool.foreground)
    return await step.finish(tool)


async def scroll(step: Step, tool: desktop.Scroll) -> Observation:
    await step.admit_action(tool, tool.ref)
    middle = Point(step.window.width // 2, step.window.height // 2)
    target = step.target(tool.ref, tool.x, tool.y) if tool.ref or tool.x is not None else middle
    async with step.sending(tool.foreground):
        await step.driver.scroll(step.window, target, tool.direction, tool.amount, tool.foreground)
    return await step.finish(tool)


async def drag(step: Step, tool: desktop.Drag) -> Observation:
    reading = await step.admit_action(tool, tool.ref, tool.to_ref)
    start, end = step.target(tool.ref, tool.x, tool.y), step.target(tool.to_ref, tool.to_x, tool.to_y)
    await _check_paste(step, await _is_on_paste(step, end, reading))  # releasing the button on an item chooses it
    async with step.sending(tool.foreground):
        await step.driver.drag(step.window, start, end, tool.foreground)
    return await step.finish(tool)


async def menu(step: Step, tool: desktop.Menu) -> Observation:
    await step.admit_action(tool)
    if listing := await _list_menu(step, tool.path):
        return listing
    await _check_paste(step, any(map(is_paste, tool.path)))
    async with step.sending():
        await step.driver.choose(step.window, tool.path)
    return await step.finish(tool)


async def _list_menu(step: Step, path: tuple[str, ...]) -> Observation | None:
    async with step.guarded([step.window]):  # some menus must be opened to be read
        items = await step.driver.menu_items(step.window, path)
    if items is None:
        return None
    note = f"The menu stays closed. Choose with desktop_menu path=[{', '.join(map(quote, path))}, …]:"
    note = note if items else "That menu has no items."
    return await step.reply([note], each_of(step.views.line(step.window, item) for item in items))


async def _check_paste(step: Step, is_pasting: bool) -> None:
    """Pasting shows the agent what the person last copied."""
    if is_pasting:
        await step.call.require("clipboard", step.application.name)
        await step.await_quiet()


async def clipboard(step: Step, tool: desktop.Clipboard) -> Observation:
    await step.admit(tool.window)
    name = step.application.name
    await step.call.require("clipboard", name)
    if tool.text is not None:
        await step.await_quiet()
        async with step.sending():
            await step.driver.write_clipboard(tool.text)
        return plain_reply(f"The clipboard holds the {len(tool.text)} characters.", place=name)
    text = await step.driver.read_clipboard()
    lines = (f"text {quote(text[at : at + TEXT_LINE_CHARS_MAX])}" for at in range(0, len(text), TEXT_LINE_CHARS_MAX))
    head = f"clipboard · {len(text)} characters" if text else "The clipboard holds no text."
    return plain_reply(await step.pages.fill(step.window.key, [head], each_of(lines), is_clipboard=True), place=name)


HANDLERS: dict[type, Callable[[Step, Any], Awaitable[Observation]]] = {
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
