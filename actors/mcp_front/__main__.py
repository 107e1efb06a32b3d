import trio

from ...protocol.messages import front
from ..runtime.loop import serve
from .front import start

trio.run(serve, front.Inbox, start)
