"""The browser-provider's channel."""

from typing import Literal

from msgspec import Struct

from . import worker
from .common import Message


class ForbidPorts(Message):
    """The browser must never reach these loopback ports: they are the service's own."""

    ports: tuple[int, ...]


class HoldChanged(Message):
    """The session was stopped or taken over and its calls have ended, or it was resumed."""

    is_held: bool


class LiveFrame(Struct, frozen=True):
    jpeg: bytes
    width: int  # of the viewport, in the CSS pixels that PersonInput uses
    height: int
    tab: int
    url: str
    tabs: tuple[tuple[int, str], ...]  # id and title
    dialog: str | None = None  # the text of an open alert, confirm or prompt
    is_prompt: bool = False


class Look(Message):
    """Request for the person's live view, answered with a LiveFrame, or None while no page is open."""

    tab: int | None = None  # by default the one last used


class PersonInput(Message):
    """Request: the person's mouse or keys, during a takeover only."""

    tab: int
    kind: Literal["move", "down", "up", "wheel", "key", "text", "accept", "dismiss"]
    x: float = 0
    y: float = 0
    dx: float = 0
    dy: float = 0
    button: Literal["left", "middle", "right"] = "left"
    clicks: int = 1
    text: str = ""  # a chord such as "Control+a" for "key"; the text for "text" and for accepting a prompt


class KeepLogin(Message):
    """Request, at a hand-back: keep the browser's logins under this profile name."""

    profile: str


class NeedLink(Message):
    """Request for a way to the session's tabs in the person's own browser, answered with the link's Ticket."""


class Quarantined(Message):
    """A finished download is the only file in this folder of the quarantine, and waits for the person."""

    download: str
    origin: str


Inbox = worker.Inbox | ForbidPorts | HoldChanged | Look | PersonInput | KeepLogin
Outbox = worker.Outbox | NeedLink | Quarantined
