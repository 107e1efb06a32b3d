"""Events from a tab's scripts: prompts that were declined, what was copied, and values to redact.

A page can forge what comes from its hook, so that is checked against a table or quoted.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...runtime.redaction import PASSWORD, redactor
from ...runtime.rendering import quoted
from ..driver.bridge import Listeners
from ..driver.page import Page
from ..remarks import Remarks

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


class Unsubmitted(NamedTuple):
    """The page changed a field as Enter was pressed, so the submission was held back."""

    differences: list[Any]  # sentences of the page script
    is_sure: bool  # false without a form, where the page may have acted on the key already


@dataclass
class Clipboard:
    """The session's own."""

    content: dict[str, str] = field(default_factory=dict)  # by media type


class PageEvents:
    def __init__(self, page: Page, notices: Remarks, clipboard: Clipboard, is_in_call: Callable[[], bool]) -> None:
        self.is_printing = False  # the person has its print dialog open
        self.dialog_answers_input: bool | None = None  # of a dialog during this action, once the page has said
        self.unsubmitted: Unsubmitted | None = None
        self.on_touched = Listeners[[]]()  # the person has used the tab
        self._notices = notices
        self._clipboard = clipboard
        self._is_in_call = is_in_call
        page.on_script_event.append(self._on_event)

    def start_action(self) -> None:
        self.dialog_answers_input = self.unsubmitted = None

    def forget_document(self) -> None:
        self.is_printing = False

    def _on_event(self, payload: str) -> None:
        match json.loads(payload):
            case ["prompt", str(name), _] if name in _REMARKS:
                self._notices.add_once(_REMARKS[name])
            case ["copy", dict(content), after_gesture] if after_gesture or self._is_in_call():
                self._copy(content)
            case ["printing", is_open, _]:
                self.is_printing = is_open is True
            case ["touched", *_]:
                self.on_touched.tell()
            case ["dialog", answers_input, _]:
                self.dialog_answers_input = answers_input is True
            case ["password", str(value), _] if len(value) > 1:  # one character would garble replies and hide nothing
                redactor.add(value, PASSWORD)
            case ["unsubmitted", facts, _]:
                self.unsubmitted = Unsubmitted(facts["differences"], facts["isSure"])

    def _copy(self, given: dict[str, Any]) -> None:
        content = {kind: text for kind, text in given.items() if isinstance(text, str)}
        text = content.get("text/plain", "")
        if sum(map(len, (*content, *content.values()))) > CLIPBOARD_CHARS_MAX:
            content, what = {}, f"more than the {CLIPBOARD_CHARS_MAX} characters that the session's clipboard holds"
        elif text:
            length = f" length={len(text)}" * (len(text) > COPIED_SHOWN_CHARS)
            what = quoted(redactor.apply(text[: 4 * COPIED_SHOWN_CHARS]), COPIED_SHOWN_CHARS) + length
        else:
            what = "something without plain text" if content else "something that is not text, which was not kept"
        self._clipboard.content = content
        self._notices.withdraw("copied")
        self._notices.add(f"the page copied {what}", "copied")
