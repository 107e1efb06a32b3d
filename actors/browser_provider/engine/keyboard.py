"""Trusted key presses and typing."""

import re
from collections.abc import Iterable

from playwright.async_api import Error

from ....protocol.errors import Refusal
from ..bridge import wait, wait_all
from ..safety.filling import Filled, insert
from ..step import Step
from .reading import ask_everywhere, main_world
from .settling import in_each

KEYSTROKES_MAX = 64  # longer text is inserted in one piece

_MODIFIERS = {"alt": "Alt", "option": "Alt", "ctrl": "Control", "control": "Control", "shift": "Shift"}
_MODIFIERS |= {"meta": "Meta", "cmd": "Meta", "command": "Meta", "controlormeta": "ControlOrMeta"}
_NAMED = "Enter Tab Escape Backspace Delete Insert Home End PageUp PageDown Space ContextMenu CapsLock"
_KEYS = {name.lower(): name for name in (*_NAMED.split(), *(f"F{number}" for number in range(1, 13)))}
_KEYS |= {
    f"{prefix}{side.lower()}": f"Arrow{side}" for side in ("Up", "Down", "Left", "Right") for prefix in ("", "arrow")
}
_KEYS |= {"esc": "Escape", "return": "Enter", "del": "Delete", "\n": "Enter", "\t": "Tab"} | _MODIFIERS
_PLAIN_KEY = re.compile(r"[ -~]|(?!Escape)\w{2,}", re.ASCII)  # Playwright holds Escape back, to look for a drag


def split_chord(chord: str) -> list[str]:
    return re.split(r"(?<=.)\+(?=.)", chord)


def chord_of(key: str, modifiers: Iterable[str] = ()) -> str:
    """Playwright's spelling of a key such as "enter" or "Ctrl+A"."""
    *held, last = split_chord(key)
    names = [_MODIFIERS.get(modifier.lower(), "") for modifier in (*modifiers, *held)]
    name = _KEYS.get(last.lower(), last)
    if not all(names) or not (len(name) == 1 or name in _KEYS.values() or re.fullmatch("Key[A-Z]|Digit[0-9]", name)):
        known = f"one character, {', '.join(_NAMED.split())}, ArrowUp/Down/Left/Right or F1 to F12"
        raise Refusal("INVALID_ARGUMENT", f"That is not a key. Use {known}; browser_type types text.")
    if len(name) == 1 and name.isascii() and names:
        name = name.upper() if "Shift" in names else name.lower()
    return "+".join([*dict.fromkeys(names), name])


async def announce(step: Step, chords: Iterable[str], **more: object) -> None:
    """In a window, the page takes only the keys that were announced to it: any other is the person's."""
    if more or step.browser.backend.has_window:
        keys = [key for chord in chords if (key := _as_the_page_sees(chord))]
        if len(keys) > 1 and len(step.tab.worlds) > 1:  # the page may move the focus to another frame meanwhile
            await in_each(step.tab, lambda world: world.call("expectKeys", keys=keys))
        async for _ in ask_everywhere(await main_world(step.tab), "expectKeys", keys=keys, **more):
            pass


def _as_the_page_sees(chord: str) -> str | None:
    """The key or code of its keydown, if it has one that the hook looks at."""
    *held, last = split_chord(chord)
    if not last.isascii() or last in _MODIFIERS.values():
        return None
    return "shifted" if "Shift" in held else last


async def press(step: Step, chord: str) -> None:
    await announce(step, [chord])
    await send_chord(step, chord)


async def send_chord(step: Step, chord: str) -> None:
    keyboard = step.tab.page.keyboard
    with step.call.sending():
        try:
            if _PLAIN_KEY.fullmatch(chord):
                await wait_all([keyboard.down(chord), keyboard.up(chord)])
            else:  # a character that the US layout lacks can only be typed
                await wait(keyboard.type(chord) if len(chord) == 1 else keyboard.press(chord))
        except Error as error:
            if "Unknown key" not in error.message:
                raise
            for modifier in chord.split("+")[:-1]:
                await wait(keyboard.up(modifier))
            raise Refusal("INVALID_ARGUMENT", "That character has no key to combine with modifiers.") from None


async def type_text(step: Step, text: str, keystrokes: int) -> None:
    """Type at the focus. The last `keystrokes` characters are key presses, for pages that listen to keys."""
    if isinstance(text, Filled):
        await insert(step, text)
        await send_chord(step, "Shift")  # for pages that listen to keys
        return
    head = text[: max(0, len(text) - keystrokes)]
    # Line breaks and tabs are text here, and a character built from several code points must arrive whole.
    if awkward := [found.end() for found in re.finditer(r"[^ -~]", text) if not found[0].isalnum()]:
        head = text[: max(len(head), awkward[-1])]
    sent = 0
    try:
        if head:
            with step.call.sending():
                sent = len(head)
                await step.tab.send("Input.insertText", {"text": head})
        if keys := text[len(head) :]:
            await announce(step, keys)
        for character in keys:
            sent += not step.call.halted
            await send_chord(step, character)
    finally:
        if sent < len(text):
            step.remarks.add(f"the typing stopped at character {sent} of {len(text)}; the rest was not sent")
