"""What a tab's documents say unasked: prompts that were declined, what was copied, and values to redact.

A page can forge what comes from its hook, so that is checked against a table or quoted.
"""

import json
from functools import partial
from typing import Any

from ...runtime.redaction import PASSWORD, redactor
from ...runtime.rendering import quoted
from .tab import Tab, Unsubmitted

CLIPBOARD_CHARS_MAX = 2**20
COPIED_SHOWN_CHARS = 2000

# Completes "the page asked …".
PROMPTS = {
    "application": "to open another application",
    "camera": "for the camera or microphone",
    "device": "for a device",
    "display": "for the whole screen or the pointer",
    "file": "for a file or folder with a picker that browser_upload_file cannot answer",
    "location": "for the location",
    "notifications": "to show notifications",
    "passkey": "for a passkey or another credential",
    "payment": "for a payment",
    "permission": "for a permission",
    "print": "to print",
    "screen": "to see the screen",
    "share": "to share something",
}
_REMARKS = {
    name: f"the page asked {what}, which was declined; the person can do it in a takeover"
    for name, what in PROMPTS.items()
} | {
    "clipboard": "the page asked to read the clipboard, which was declined; Ctrl+V pastes the session's",
    "picker": "the browser's own list or picker was not opened; browser_select or browser_type sets the value",
    "menu": "the page has no context menu here, and the browser's own was not opened",
}


class News:
    def __init__(self) -> None:
        self.clipboard: dict[str, str] = {}  # the session's own, by media type

    def watch(self, tab: Tab) -> None:
        tab.on_news = partial(self._hear, tab)

    def _hear(self, tab: Tab, payload: str) -> None:
        match json.loads(payload):
            case ["prompt", str(name), _] if name in _REMARKS:
                tab.notices.add_once(_REMARKS[name])
            case ["copy", dict(content), after_gesture] if after_gesture or tab.lock.locked():
                self._copy(tab, content)
            case ["printing", is_open, _]:
                tab.is_printing = is_open is True
            case ["touched", *_]:
                tab.on_touched()
            case ["dialog", answers_input, _]:
                tab.dialog_answers_input = answers_input is True
            case ["password", str(value), _] if len(value) > 1:  # one character would garble replies and hide nothing
                redactor.add(value, PASSWORD)
            case ["unsubmitted", facts, _]:
                tab.unsubmitted = Unsubmitted(facts["differences"], facts["isSure"])

    def _copy(self, tab: Tab, given: dict[str, Any]) -> None:
        content = {kind: text for kind, text in given.items() if isinstance(text, str)}
        text = content.get("text/plain", "")
        if sum(map(len, (*content, *content.values()))) > CLIPBOARD_CHARS_MAX:
            content, what = {}, f"more than the {CLIPBOARD_CHARS_MAX} characters that the session's clipboard holds"
        elif text:
            length = f" length={len(text)}" * (len(text) > COPIED_SHOWN_CHARS)
            what = quoted(redactor.apply(text[: 4 * COPIED_SHOWN_CHARS]), COPIED_SHOWN_CHARS) + length
        else:
            what = "something without plain text" if content else "something that is not text, which was not kept"
        self.clipboard = content
        tab.notices.withdraw("copied")
        tab.notices.add(f"the page copied {what}", "copied")
