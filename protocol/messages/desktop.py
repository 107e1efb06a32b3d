"""The desktop-driver's channel. One driver process is one lease."""

from . import worker
from .common import Message


class AwaitNoPrompt(Message):
    """Request, answered once no request waits for the person, so that input cannot land on their answer."""


Inbox = worker.Inbox
Outbox = worker.Outbox | AwaitNoPrompt
