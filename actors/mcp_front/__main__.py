import trio

from ...protocol.messages import front
from ..runtime import serve
from .front import start

trio.run(serve, front.Inbox, start)
