import trio

from ...protocol.messages import broker
from ..runtime.loop import serve
from .broker import start

trio.run(serve, broker.Inbox, start)
