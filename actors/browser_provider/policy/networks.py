"""Whether a host is this computer, on a private network or public. A name is judged by its addresses. No I/O."""

import ipaddress
import socket
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from ....protocol.urls import HOSTS_CACHED_MAX, address_of

Network = Literal["loopback", "private", "public"]

NAMES_KEPT_MAX = 20_000

_PRIVATE_NETWORKS = tuple(
    ipaddress.ip_network(network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10"),
        *("198.18.0.0/15", "192.0.0.0/24", "fc00::/7", "fe80::/10", "fec0::/10"),
    )
)
# Every address above starts like one of these, as a browser writes it.
PRIVATE_STARTS = ("10.", "172.", "192.", "169.254.", "100.", "198.1", "[")


def address_in(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Browsers also read 0xa.1 and 167772161 as 10.0.0.1."""
    if host[:1].isdigit() and ":" not in host:
        try:
            return ipaddress.IPv4Address(socket.inet_aton(host))  # this only parses
        except OSError:
            return None
    return address_of(host) if ":" in host else None


def is_localhost(host: str) -> bool:
    """Browsers take these names for loopback, whatever a resolver says."""
    return f".{host}".endswith(".localhost")


@lru_cache(HOSTS_CACHED_MAX)
def network_as_written(host: str) -> Network | None:
    """None for a name that has to be looked up."""
    if (address := address_in(host)) is None:
        return "loopback" if is_localhost(host) else None
    if address.is_loopback or address.is_unspecified:
        return "loopback"
    return "private" if any(address in network for network in _PRIVATE_NETWORKS) else "public"


class Networks:
    """Where each name has led in this session."""

    def __init__(self) -> None:
        self._names: dict[str, Network] = {}
        self._has_forgotten = False

    def of(self, host: str) -> Network | None:
        return network_as_written(host) or self._names.get(host)

    def note(self, name: str, addresses: Iterable[str]) -> None:
        """A name that has led to two networks counts as private: that is how DNS rebinding looks."""
        seen = {network for address in addresses if (network := network_as_written(address))}
        if earlier := self._names.pop(name, None):
            seen.add(earlier)
        elif self._has_forgotten and "loopback" in seen:
            seen.add("public")  # as it may have been
        if seen:
            self._names[name] = seen.pop() if len(seen) == 1 else "private"
        if len(self._names) > NAMES_KEPT_MAX:
            del self._names[next(iter(self._names))]
            self._has_forgotten = True
