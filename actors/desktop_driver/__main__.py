import trio

from ...protocol.messages.desktop import Inbox
from ..runtime.loop import serve
from .lease import start

trio.run(serve, Inbox, start)
