"""Trusted mouse and keyboard input."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from playwright import async_api as playwright

from ....protocol.errors import Refusal
from ....protocol.messages.provider import PersonInput
from .bridge import Sent, wait, wait_all
from .errors import UnknownKey

MODIFIERS = {"alt": "Alt", "option": "Alt", "ctrl": "Control", "control": "Control", "shift": "Shift"}
MODIFIERS |= {"meta": "Meta", "cmd": "Meta", "command": "Meta", "controlormeta": "ControlOrMeta"}

_MODIFIER_BITS = {"alt": 1, "ctrl": 2, "meta": 4, "shift": 8}
_BUTTON_BITS = {"left": 1, "right": 2, "middle": 4}
_NAMED = "Enter Tab Escape Backspace Delete Insert Home End PageUp PageDown Space ContextMenu CapsLock"
_KEYS = {name.lower(): name for name in (*_NAMED.split(), *(f"F{number}" for number in range(1, 13)))}
_KEYS |= {
    f"{prefix}{side.lower()}": f"Arrow{side}" for side in ("Up", "Down", "Left", "Right") for prefix in ("", "arrow")
}
_KEYS |= {"esc": "Escape", "return": "Enter", "del": "Delete", "\n": "Enter", "\t": "Tab"} | MODIFIERS
_PLAIN_KEY = re.compile(r"[ -~]|(?!Escape)\w{2,}", re.ASCII)  # Playwright holds Escape back, to look for a drag


class Point(NamedTuple):
    """In CSS pixels of the tab's viewport."""

    x: float
    y: float


def split_chord(chord: str) -> list[str]:
    return re.split(r"(?<=.)\+(?=.)", chord)


def chord_of(key: str, modifiers: Iterable[str] = ()) -> str:
    """Playwright's spelling of a key such as "enter" or "Ctrl+A"."""
    *held, last = split_chord(key)
    names = [MODIFIERS.get(modifier.lower(), "") for modifier in (*modifiers, *held)]
    name = _KEYS.get(last.lower(), last)
    if not all(names) or not (len(name) == 1 or name in _KEYS.values() or re.fullmatch("Key[A-Z]|Digit[0-9]", name)):
        known = f"one character, {', '.join(_NAMED.split())}, ArrowUp/Down/Left/Right or F1 to F12"
        raise Refusal("INVALID_ARGUMENT", f"That is not a key. Use {known}; browser_type types text.")
    if len(name) == 1 and name.isascii() and names:
        name = name.upper() if "Shift" in names else name.lower()
    return "+".join([*dict.fromkeys(names), name])


def _bits(modifiers: Iterable[str]) -> int:
    return sum({_MODIFIER_BITS.get(name.lower(), _MODIFIER_BITS["ctrl"]) for name in modifiers})


def _mouse_event(kind: str, point: Point, button: str = "none", **fields: Any) -> dict[str, Any]:
    held = 0 if kind == "mouseReleased" else _BUTTON_BITS.get(button, 0)
    force = 0.5 if held else 0
    return {"type": kind, "x": point.x, "y": point.y, "button": button, "buttons": held, "force": force, **fields}


class Input:
    def __init__(self, page: playwright.Page, session: playwright.CDPSession) -> None:
        self._mouse = page.mouse
        self._keyboard = page.keyboard
        self._session = session

    async def move_to(self, point: Point) -> None:
        await wait(self._session.send("Input.dispatchMouseEvent", _mouse_event("mouseMoved", point)))

    async def click(self, point: Point, button: str, clicks: int, modifiers: Iterable[str]) -> None:
        """Sent together, the move does not wait for a frame."""
        bits = _bits(modifiers)
        events = [_mouse_event("mouseMoved", point, modifiers=bits)]
        for count in range(1, clicks + 1):
            for kind in ("mousePressed", "mouseReleased"):
                events.append(_mouse_event(kind, point, button, clickCount=count, modifiers=bits))
        await wait_all(self._session.send("Input.dispatchMouseEvent", event) for event in events)

    # A drag uses Playwright's mouse, which also carries HTML5 drags, as raw events do not.
    async def drag_to(self, point: Point, steps: int = 1) -> None:
        await wait(self._mouse.move(*point, steps=steps))

    async def hold_button(self) -> None:
        await wait(self._mouse.down())

    def release_button(self) -> Sent[None]:
        return Sent(self._mouse.up())

    async def press(self, chord: str) -> None:
        keyboard = self._keyboard
        try:
            if _PLAIN_KEY.fullmatch(chord):
                await wait_all([keyboard.down(chord), keyboard.up(chord)])
            else:  # a character that the US layout lacks can only be typed
                await wait(keyboard.type(chord) if len(chord) == 1 else keyboard.press(chord))
        except UnknownKey:
            for modifier in chord.split("+")[:-1]:
                await wait(keyboard.up(modifier))
            raise Refusal("INVALID_ARGUMENT", "That character has no key to combine with modifiers.") from None

    async def press_without_editing(self, key: str, code: str, modifiers: Iterable[str]) -> None:
        """The browser runs no editing command, such as Paste, for a key that comes without its number."""
        event = {"key": key, "code": code, "modifiers": _bits(modifiers)}
        send = self._session.send
        await wait_all(send("Input.dispatchKeyEvent", event | {"type": kind}) for kind in ("rawKeyDown", "keyUp"))

    async def insert_text(self, text: str) -> None:
        await wait(self._session.send("Input.insertText", {"text": text}))

    def send_for_person(self, event: PersonInput, on_done: Callable[[], object]) -> Sent[None]:
        return Sent(self._send_for_person(event), on_done)

    async def _send_for_person(self, event: PersonInput) -> None:
        mouse, keyboard = self._mouse, self._keyboard
        if event.kind == "text" and len(event.text) > 1:
            await keyboard.insert_text(event.text)
        elif event.kind == "text" or (event.kind == "key" and len(event.text) == 1):
            await keyboard.type(event.text)
        elif event.kind == "key":
            await keyboard.press(chord_of(event.text))
        else:
            await mouse.move(event.x, event.y)
            if event.kind == "wheel":
                await mouse.wheel(event.dx, event.dy)
            elif event.kind != "move":
                await (mouse.down if event.kind == "down" else mouse.up)(button=event.button, click_count=event.clicks)
