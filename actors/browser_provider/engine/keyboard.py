"""Trusted key presses and typing."""

import re
from collections.abc import Iterable

from ..driver.input import MODIFIERS, split_chord
from .call import BrowserCall
from .secret_text import SecretText

KEYSTROKES_MAX = 64  # longer text is inserted in one piece


async def announce(call: BrowserCall, chords: Iterable[str], **more: object) -> None:
    """In a window, the page takes only the keys that were announced to it: any other is the person's."""
    if more or call.browser.backend.has_window:
        keys = [key for chord in chords if (key := _as_the_page_sees(chord))]
        if len(keys) > 1 and call.tab.documents.has_frames:  # the page may move the focus to another frame meanwhile
            await call.tab.documents.in_each(lambda document: document.ask("expectKeys", keys=keys))
        async for _ in call.tab.documents.ask_everywhere("expectKeys", keys=keys, **more):
            pass


def _as_the_page_sees(chord: str) -> str | None:
    """The key or code of its keydown, if it has one that the hook looks at."""
    *held, last = split_chord(chord)
    if not last.isascii() or last in MODIFIERS.values():
        return None
    return "shifted" if "Shift" in held else last


async def press(call: BrowserCall, chord: str) -> None:
    await announce(call, [chord])
    await send_chord(call, chord)


async def send_chord(call: BrowserCall, chord: str) -> None:
    with call.sending():
        await call.tab.page.input.press(chord)


async def type_text(call: BrowserCall, text: str, keystrokes: int) -> None:
    """Type at the focus. The last `keystrokes` characters are key presses, for pages that listen to keys."""
    if isinstance(text, SecretText):
        with call.sending():
            await text.document.ask("insertSecret", text=str(text))
        await send_chord(call, "Shift")  # for pages that listen to keys
        return
    head = text[: max(0, len(text) - keystrokes)]
    # Line breaks and tabs are text here, and a character built from several code points must arrive whole.
    if awkward := [found.end() for found in re.finditer(r"[^ -~]", text) if not found[0].isalnum()]:
        head = text[: max(len(head), awkward[-1])]
    sent = 0
    try:
        if head:
            with call.sending():
                sent = len(head)
                await call.tab.page.input.insert_text(head)
        if keys := text[len(head) :]:
            await announce(call, keys)
        for character in keys:
            sent += not call.halted
            await send_chord(call, character)
    finally:
        if sent < len(text):
            call.remarks.add(f"the typing stopped at character {sent} of {len(text)}; the rest was not sent")
