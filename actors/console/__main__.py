import trio

from ...protocol.messages import console
from ..runtime.loop import serve
from .server import start

trio.run(serve, console.Inbox, start)
