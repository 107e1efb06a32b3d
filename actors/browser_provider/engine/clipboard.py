"""The keys for copy, cut and paste. They use the session's clipboard, unless the person allows theirs."""

from typing import Literal

from ..bridge import wait_all
from ..safety.access import admit, true_origin
from ..step import Step
from .keyboard import announce, send_chord, split_chord
from .mouse import MODIFIER_BITS
from .reading import ask_everywhere, main_world

Verb = Literal["copy", "cut", "paste"]

_LETTERS: dict[str, Verb] = {"C": "copy", "X": "cut", "V": "paste"}
_KEY_CODES = {"Insert": 45, "Delete": 46}


def _key_of(chord: str) -> tuple[set[str], str]:
    *held, last = split_chord(chord)
    return set(held), last if last in _KEY_CODES else last.removeprefix("Key").upper()


def clipboard_verb(chord: str) -> Verb | None:
    """Any system's keys count, since the browser may be on another."""
    held, key = _key_of(chord)
    commands = bool(held - {"Alt", "Shift"})
    if key == "Insert":
        return "paste" if held == {"Shift"} else "copy" if commands else None
    if key == "Delete":
        return "cut" if held == {"Shift"} else None
    # With Shift or Alt, C and X are a page's own shortcuts.
    return _LETTERS.get(key) if commands and (key == "V" or not held & {"Alt", "Shift"}) else None


async def require_clipboard(step: Step, verb: Verb) -> None:
    """For the document that has the focus, and each one around it."""
    async for world, _ in ask_everywhere(await main_world(step.tab), "expectKeys", keys=[]):
        await admit(step, await true_origin(world), "clipboard", detail=verb)


async def press_clipboard_key(step: Step, chord: str, verb: Verb, *, uses_system: bool) -> None:
    if uses_system:
        await announce(step, [chord], clipboard=None)
        await send_chord(step, chord)
        return
    content = step.browser.news.clipboard if verb == "paste" else None
    if content == {}:
        step.remarks.add("the session's clipboard is empty; systemClipboard=true asks the person for theirs")
    held, key = _key_of(chord)
    shown = key if key in _KEY_CODES or "Shift" in held else key.lower()
    key_code = _KEY_CODES.get(key) or ord(key)
    await announce(step, [shown], clipboard={"verb": verb, "content": content, "keyCode": key_code})
    # The browser runs no editing command for a key without its number. The hook puts that back for the page.
    event = {
        "key": shown,
        "code": key if key in _KEY_CODES else f"Key{key}",
        "modifiers": sum({MODIFIER_BITS.get(name.lower(), MODIFIER_BITS["ctrl"]) for name in held}),
    }
    with step.call.sending():
        send = step.tab.session.send
        await wait_all(send("Input.dispatchKeyEvent", event | {"type": kind}) for kind in ("rawKeyDown", "keyUp"))
