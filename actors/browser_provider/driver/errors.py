"""What the driver raises. Playwright and the browser give only messages, and this is where they are told apart."""

import re

from playwright.async_api import Error

from ....protocol.errors import Refusal


class BrowserError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def as_refusal(self) -> Refusal:
        return Refusal("TOOL_ERROR", f"The browser refused: {self.message.splitlines()[0]}")


class ContextGone(BrowserError):
    """What the command was for has gone: a document's scripts, an object or a frame."""


class TargetLost(BrowserError):
    """The tab or the whole browser has closed, crashed or been cut off."""


class TargetClosed(TargetLost, ContextGone):
    pass


class UnknownKey(BrowserError):
    pass


class DocumentGone(Refusal):
    """The document was replaced or removed."""

    def __init__(self) -> None:
        super().__init__("STALE_REF", "The page was replaced during the call. Take a new snapshot.")


_KINDS = {
    TargetClosed: re.compile("has been closed"),
    TargetLost: re.compile("(?<!navigated or )closed|crashed|Detached|Debugger is not attached"),
    ContextGone: re.compile(r"context|Could not find object|navigated|No frame|\bSession|detached"),
    UnknownKey: re.compile("Unknown key"),
}


def typed(error: Error) -> BrowserError:
    return next((kind for kind, sign in _KINDS.items() if sign.search(error.message)), BrowserError)(error.message)
