"""The clipboard. X stores nothing: whoever copied last serves the text to each application that asks."""

import contextlib
from collections.abc import Mapping
from typing import Any

import trio
from Xlib import X, Xatom
from Xlib.protocol.event import SelectionNotify

from .....protocol.errors import Refusal
from ...common.backend import ANSWER_S
from .screen import Screen

READ_BYTES_MAX = 250_000  # larger texts are sent in instalments
_TEXT_TARGETS = ("UTF8_STRING", "text/plain;charset=utf-8", "TEXT", "STRING")
_SECRET_TARGET = "x-kde-passwordManagerHint"


async def serve_text(environ: Mapping[str, str], text: str, *, task_status: trio.TaskStatus[None]) -> None:
    """Own the clipboard until something else is copied."""
    screen = Screen(environ)
    with contextlib.suppress(Screen.Lost), contextlib.closing(screen.display) as display:
        screen.hidden_window().set_selection_owner(screen.atom("CLIPBOARD"), X.CurrentTime)
        targets = [screen.atom(target) for target in ("TARGETS", *_TEXT_TARGETS)]
        display.sync()
        task_status.started()
        while (asked := await screen.next_event()).type != X.SelectionClear:
            if asked.type != X.SelectionRequest:
                continue
            destination = (asked.property or asked.target) if asked.target in targets else X.NONE
            if asked.target == targets[0]:
                asked.requestor.change_property(destination, Xatom.ATOM, 32, targets)
            elif asked.target == Xatom.STRING:
                asked.requestor.change_property(destination, Xatom.STRING, 8, text.encode("latin-1", "replace"))
            elif destination:
                kind = asked.target if asked.target == targets[2] else targets[1]
                asked.requestor.change_property(destination, kind, 8, text.encode())
            same = {field: getattr(asked, field) for field in ("time", "requestor", "selection", "target")}
            asked.requestor.send_event(SelectionNotify(property=destination, **same))
            display.flush()


async def refuse_passwords(screen: Screen) -> None:
    offered = await _fetch(screen, "TARGETS")
    if offered and screen.atom(_SECRET_TARGET) in list(offered.value):
        raise Refusal("GRANT_DENIED", "The clipboard holds a password from a password manager, so it is not read.")


async def read_text(screen: Screen) -> str:
    await refuse_passwords(screen)
    found = await _fetch(screen, "UTF8_STRING")
    if found and (found.bytes_after or found.property_type == screen.atom("INCR")):
        raise Refusal("TOOL_ERROR", f"The clipboard holds more than {READ_BYTES_MAX} bytes. Copy a smaller part.")
    return bytes(found.value).decode(errors="replace") if found else ""


async def _fetch(screen: Screen, target: str) -> Any:
    atom = screen.atom
    receiver = screen.hidden_window()
    try:
        receiver.convert_selection(atom("CLIPBOARD"), atom(target), atom("CLIPBOARD"), X.CurrentTime)
        screen.display.flush()
        with trio.move_on_after(ANSWER_S):
            while (event := await screen.next_event()).type != X.SelectionNotify or event.requestor != receiver:
                pass
            return event.property and receiver.get_property(event.property, X.AnyPropertyType, 0, READ_BYTES_MAX // 4)
        raise Refusal("TIMEOUT", "The application that holds the clipboard does not answer. Try again later.")
    finally:
        receiver.destroy()
