"""Finds out from this computer's resolver where names lead."""

import socket
from contextlib import suppress
from dataclasses import dataclass, field

import trio

from .. import timing
from .networks import Networks, is_localhost, network_as_written

ANSWERS_KEPT_MAX = 1000
LOOKUPS_AT_ONCE_MAX = 32


@dataclass
class _Lookup:
    began_at: float = field(default_factory=trio.current_time)
    done: trio.Event = field(default_factory=trio.Event)
    addresses: list[str] = field(default_factory=list)


class Resolver:
    def __init__(self, networks: Networks, nursery: trio.Nursery) -> None:
        self._networks = networks
        self._nursery = nursery
        self._lookups: dict[str, _Lookup] = {}
        self._threads = trio.CapacityLimiter(LOOKUPS_AT_ONCE_MAX)  # slow names must not take everyone's threads

    async def addresses(self, host: str) -> list[str]:
        """To connect to. Until the caller next waits, `networks` has a verdict that covers all of them."""
        if network_as_written(host):
            return ["127.0.0.1", "::1"] if is_localhost(host) else [host]
        if self.is_unknown(host):
            del self._lookups[host]
        lookup = self._lookup(host)
        await lookup.done.wait()
        self._networks.note(host, lookup.addresses)
        return lookup.addresses

    async def look_up(self, host: str) -> None:
        """Bring `networks` up to date, if the resolver answers soon."""
        if not network_as_written(host):
            lookup = self._lookup(host)
            with trio.move_on_at(lookup.began_at + timing.DNS_PATIENCE_S):
                await lookup.done.wait()
            self._networks.note(host, lookup.addresses)

    def is_unknown(self, host: str) -> bool:
        lookup = self._lookups.get(host)
        return bool(lookup and lookup.done.is_set() and not lookup.addresses)

    def _lookup(self, name: str) -> _Lookup:
        lookup = self._lookups.pop(name, None)
        if lookup is None or trio.current_time() > lookup.began_at + timing.DNS_ANSWER_KEPT_S:
            lookup = _Lookup()
            self._nursery.start_soon(self._resolve, name, lookup)
        self._lookups[name] = lookup
        if len(self._lookups) > ANSWERS_KEPT_MAX:
            del self._lookups[next(iter(self._lookups))]
        return lookup

    async def _resolve(self, name: str, lookup: _Lookup) -> None:
        with trio.move_on_after(timing.DNS_LOOKUP_S), suppress(OSError, UnicodeError):
            found = await trio.to_thread.run_sync(
                lambda: socket.getaddrinfo(name, None, type=socket.SOCK_STREAM),
                abandon_on_cancel=True,
                limiter=self._threads,
            )
            lookup.addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        lookup.done.set()
