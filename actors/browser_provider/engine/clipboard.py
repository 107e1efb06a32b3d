"""The keys for copy, cut and paste. They use the session's clipboard, unless the person allows theirs."""

from typing import Literal

from ..driver.input import split_chord
from .access import require_access, true_origin
from .call import BrowserCall
from .keyboard import announce, send_chord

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


async def require_clipboard(call: BrowserCall, verb: Verb) -> None:
    """For the document that has the focus, and each one around it."""
    async for document, _ in call.tab.documents.ask_everywhere("expectKeys", keys=[]):
        await require_access(call, await true_origin(document), "clipboard", detail=verb)


async def press_clipboard_key(call: BrowserCall, chord: str, verb: Verb, *, uses_system: bool) -> None:
    if uses_system:
        await announce(call, [chord], clipboard=None)
        await send_chord(call, chord)
        return
    content = call.browser.clipboard.content if verb == "paste" else None
    if content == {}:
        call.remarks.add("the session's clipboard is empty; systemClipboard=true asks the person for theirs")
    held, key = _key_of(chord)
    shown = key if key in _KEY_CODES or "Shift" in held else key.lower()
    key_code = _KEY_CODES.get(key) or ord(key)
    await announce(call, [shown], clipboard={"verb": verb, "content": content, "keyCode": key_code})
    with call.sending():  # the hook gives the page the key's number, which this leaves out
        await call.tab.page.input.press_without_editing(shown, key if key in _KEY_CODES else f"Key{key}", held)
