"""The loop that every actor runs. An actor supplies its schema and a handler."""

import gc
import logging
import os
import socket
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from ...protocol.messages.common import Heartbeat, Ready
from ...protocol.system.channel import Channel, Handler
from .redaction import redactor


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redactor.apply(super().format(record))


async def serve(inbox: Any, start: Callable[[Channel], AbstractAsyncContextManager[Handler]]) -> None:
    """Enter `start`, report ready, handle messages of the type `inbox` until the channel closes, then leave it.

    The supervisor gives the actor a few seconds to leave, then kills its process group. The working directory is
    the actor's private profile, and REINS_HOME is set.
    """
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(process)d %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)

    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)  # a child that held it would hide this actor's death
    channel = Channel(socket.socket(fileno=descriptor))
    async with start(channel) as handle:

        async def dispatch(message: Any) -> Any:
            return None if isinstance(message, Heartbeat) else await handle(message)

        gc.freeze()  # or a collection would walk every imported module in the middle of a call
        channel.tell(Ready())
        await channel.run(inbox | Heartbeat, dispatch)
