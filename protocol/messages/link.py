"""The browser-link's channel."""

from typing import Literal

from msgspec import Struct

from .broker import Allow, Deny, Pending
from .common import Message, Ready, SessionEnded
from .control import AwaitHost, Resume, Stop, Takeover

HostKind = Literal["chrome", "electron"]
HOST_KINDS: tuple[HostKind, ...] = ("chrome", "electron")


class Listen(Message):
    """Request, answered once hosts can connect on this loopback port."""

    port: int


class IssueTicket(Message):
    """Request, answered with a Ticket once a host of this kind is connected. The supervisor names the session."""

    session: str
    host: HostKind
    port: int


class Ticket(Struct, frozen=True):
    """Admits one CDP connection, which reaches the tabs of one session."""

    socket: str
    token: str


class SessionView(Struct, frozen=True):
    id: str
    host: str
    client: str
    state: str
    help: str | None
    asks: tuple[Pending, ...]


class Overview(Message):
    """The sessions that use the link, sent whenever they change."""

    sessions: tuple[SessionView, ...]


# What the person can do in the extension's popup, each for one session that uses the link.
Command = Stop | Takeover | Resume | Allow | Deny
Inbox = Listen | IssueTicket | AwaitHost | Overview | SessionEnded
Outbox = Ready | Command
