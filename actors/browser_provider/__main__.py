from ...protocol.messages.provider import Inbox
from ..runtime.loop import serve
from .driver.bridge import run
from .provider import start

run(serve, Inbox, start)
