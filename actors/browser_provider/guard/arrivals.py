"""A browser that resolves names itself can get another answer than Reins, and tells it only with the response."""

from contextlib import suppress

import trio

from ....protocol.urls import Origin
from .. import timing
from ..driver.errors import BrowserError
from ..driver.traffic import Request
from ..policy.networks import Networks


class Arrivals:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._noted: dict[Request, trio.Event] = {}  # of pages whose address is not known yet

    async def note(self, request: Request, origin: Origin) -> None:
        noted = self._noted[request] = trio.Event()
        with suppress(BrowserError):
            server = await request.server_address()
            if server and server[1] == origin.port:  # on another port it is a proxy's address
                self._networks.note(origin.host, [server[0]])
        del self._noted[request]
        noted.set()

    async def wait(self) -> None:
        """Returns once the addresses of the pages that have arrived are noted."""
        for noted in [noted for request, noted in self._noted.items() if request.status is not None]:
            with trio.move_on_after(timing.DNS_PATIENCE_S):
                await noted.wait()
