import trio

from ...protocol.messages.link import Inbox
from ..runtime import serve
from .link import start

trio.run(serve, Inbox, start)
