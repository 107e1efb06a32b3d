"""Keeps the grant-broker running, and remembers the requests and grants that it last listed."""

import contextlib

import trio

from ...protocol.errors import Refusal
from ...protocol.messages.broker import GrantListing, Pending
from ...protocol.messages.worker import GrantedSites
from .changes import ChangeSignal
from .processes.actor import Actor
from .processes.restartable import RestartableActor
from .processes.spawner import Spawner
from .session import Session, Sessions


class Broker(RestartableActor):
    def __init__(self, spawner: Spawner, sessions: Sessions, changes: ChangeSignal, stopping: trio.Event) -> None:
        super().__init__("grant-broker", spawner, self._restart)
        self.listing = GrantListing()
        self._sessions = sessions
        self._changes = changes
        self._stopping = stopping

    async def start(self) -> None:
        with contextlib.suppress(Refusal):  # whoever needs it next is told why it is down
            await self.get()

    def set_listing(self, listing: GrantListing) -> None:
        self.listing = listing
        for session in self._sessions.values():
            session.provider.tell(self.granted_sites(session))
        self._changes.notify()

    def requests_of(self, session: Session) -> tuple[Pending, ...]:
        return tuple(request for request in self.listing.pending if request.session == session.id)

    def granted_sites(self, session: Session) -> GrantedSites:
        grants = () if session.info.settings.grants.site == "deny" else self.listing.grants
        lasting = (each for each in grants if each.span != "once" and each.session in (None, session.id))
        return GrantedSites(frozenset(each.scope for each in lasting if each.grant == "site"))

    async def wait_until_no_call_waits(self) -> None:
        """A request without an expiry is a finished download, for which no call waits."""
        await self._changes.wait_until(lambda: not any(request.expires_at for request in self.listing.pending))

    async def _restart(self, ended: Actor) -> None:
        self.set_listing(GrantListing())
        if not self._stopping.is_set():
            self._spawner.nursery.start_soon(self.start)
