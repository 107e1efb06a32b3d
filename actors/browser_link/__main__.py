import trio

from ...protocol.messages.link import Inbox
from ..runtime.loop import serve
from .link import start

trio.run(serve, Inbox, start)
