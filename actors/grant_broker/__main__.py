import trio

from ...protocol.messages import broker
from ..runtime import serve
from .broker import start

trio.run(serve, broker.Inbox, start)
