"""Keeps public pages from sending requests to this computer.

A browser does that by itself, but not for a page that came through a proxy, as names do with the relay.
"""

from collections.abc import Iterable
from contextlib import suppress

import trio
from playwright.async_api import CDPSession, Error

from ....protocol.urls import Origin
from ..backends.base import Backend
from ..bridge import wait
from .approvals import Approvals
from .policy import origin_in

START_WAIT_S = 0.5

# Over https, another name leads nowhere on this computer without a certificate for it.
_MAY_BE_LOOPBACK = ("http://*", "https://*localhost*", "https://*127.*", "https://[*")


class LoopbackGuard:
    """It starts with the first public page, because pausing requests slows local pages."""

    def __init__(self, backend: Backend, approved: Approvals) -> None:
        self.is_on = False
        self._backend = backend
        self._policy = backend.policy
        self._approved = approved

    def is_due_for(self, origin: Origin) -> bool:
        """Whether a page from this origin must start it."""
        policy = self._policy
        is_needed = self._backend.has_relay and policy.asks_for_site and not policy.has_lists
        return is_needed and not self.is_on and policy.networks.of(origin.host) in ("public", None)

    def patterns(self) -> list[dict[str, str]]:
        return [{"urlPattern": url} for url in _MAY_BE_LOOPBACK if self.is_on]

    def stops(self, origin: Origin, headers: dict[str, str], tab_url: str) -> bool:
        """A page can withhold its address but not forge it, and sends an Origin with all but a GET it cannot read."""
        if not self.is_on or self._policy.networks.of(origin.host) != "loopback":
            return False
        signs = (headers.get("Origin", ""), headers.get("Referer", ""), tab_url)
        if (sender := next(filter(None, map(origin_in, signs)), None)) is None:
            return "Origin" in headers
        network = self._policy.networks.of(sender.host)
        return not (network == "loopback" or (network == "private" and sender in self._approved))


async def let_guard_start(sessions: Iterable[CDPSession]) -> None:
    """One round trip brings the event that says that a connection is for a page. A second confirms the patterns."""
    with trio.move_on_after(START_WAIT_S), suppress(Error):
        for session in [*sessions] * 2:
            await wait(session.send("Browser.getVersion"))
