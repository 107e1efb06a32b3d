"""The console's channel."""

from .common import Message, Ready
from .control import Command, Status
from .provider import Look, PersonInput


class Listen(Message):
    """Request, answered with the page's URL on loopback, token included. Asking again gives the same."""


class StatusChanged(Message):
    """Sent while a page is open: at first and on every change, a new journal entry included."""

    status: Status


class Watching(Message):
    """Notice: the first page has opened, or the last has closed."""

    is_watched: bool


class ToBrowser(Message):
    """Request, passed on to that session's provider. Input is refused unless the session is taken over."""

    session: str
    request: Look | PersonInput


Inbox = Listen | StatusChanged
Outbox = Ready | Watching | Command | ToBrowser
