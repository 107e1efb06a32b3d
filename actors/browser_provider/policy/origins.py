"""Which origins a session's browser may reach, and which need the person's approval. No I/O."""

import string
from collections.abc import Iterable
from typing import Any

from ....protocol.settings import Settings
from ....protocol.urls import Origin, OriginPattern, origin_of
from .networks import PRIVATE_STARTS, Networks, address_in, network_as_written


def _starts_of_hosts_other_than(*hosts: str) -> list[str]:
    """Patterns cannot say "all but", so these are the ways in which an address can begin to differ."""
    shared = {host[:length] for host in hosts for length in range(len(host) + 1)}
    chars = f"{string.ascii_lowercase}{string.digits}-_.:/"  # a browser resolves no name with others
    longer = {start + char for start in shared for char in chars}
    return ["*@", *sorted(longer - shared - {host + end for host in hosts for end in ":/"})]


OTHER_STARTS = _starts_of_hosts_other_than("localhost", "127.0.0.1")


def as_the_browser_reads(origin: Origin) -> Origin:
    address = address_in(origin.host)
    return origin._replace(host=str(address)) if address else origin


def origin_in(url: str) -> Origin | None:
    origin = origin_of(url)
    return origin and as_the_browser_reads(origin)


class Policy:
    def __init__(self, settings: Settings, is_personal: bool) -> None:
        self.is_personal = is_personal  # the browser holds logins that the agent did not make
        self.holds_logins = is_personal  # or has come to, when the person kept one at a hand-back
        self.networks = Networks()
        self.own_ports: tuple[int, ...] = ()
        self._allowed = [OriginPattern.parse(pattern) for pattern in settings.allowed_origins]
        self._blocked = [OriginPattern.parse(pattern) for pattern in settings.blocked_origins]
        self.asks_for_site = settings.grants.site != "allow"
        self.has_lists = bool(self._allowed or self._blocked)

    def forbids(self, origin: Origin) -> str | None:
        """Why no approval can open this origin, if none can."""
        origin = as_the_browser_reads(origin)
        # Any name may lead to loopback.
        if origin.port in self.own_ports and network_as_written(origin.host) in (None, "loopback"):
            return "it is Reins's own address, which is for the person"
        if self.blocks(origin):
            return "it is in the setting blocked_origins"
        if self._allowed and not any(pattern.matches(origin) for pattern in self._allowed):
            return "it is not in the setting allowed_origins"
        return None

    def blocks(self, origin: Origin) -> bool:
        return any(pattern.matches(origin) for pattern in self._blocked)

    def is_private(self, origin: Origin) -> bool:
        """A name must have been looked up."""
        return self.networks.of(origin.host) == "private"

    def needs_lookup(self, origin: Origin) -> bool:
        return self.asks_for_site and not network_as_written(origin.host) and not self.forbids(origin)

    def needs_site(self, origin: Origin) -> bool:
        """To be opened as a page, read or acted on."""
        return self.asks_for_site and (self.is_personal or self.is_private(origin))

    def needs_site_to_reach(self, origin: Origin) -> bool:
        """Even for an image or a fetch."""
        return self.asks_for_site and self.is_private(origin)

    def patterns(self, more_starts: Iterable[str] = ()) -> list[dict[str, str]]:
        """For CDP's Fetch domain: every request that may have to be stopped, and as few others as can be.

        Of names it covers those that begin with one of `more_starts`.
        """
        if self.has_lists:
            return [{"urlPattern": "*"}]
        private = [user + start for user in ("", "*@") for start in PRIVATE_STARTS]
        starts = [*private, *more_starts] if self.asks_for_site else []
        urls = [f"{scheme}://{start}*" for scheme in ("http", "https") for start in starts]
        patterns = [{"urlPattern": url} for url in (*urls, *(f"*:{port}/*" for port in self.own_ports))]
        return patterns + [{"urlPattern": "*", "resourceType": "Document"}] * (self.is_personal and self.asks_for_site)

    def socket_rules(self) -> dict[str, Any]:
        """For CDP's Network domain: the lists, as rules that take WebSockets offline. The first match counts."""
        rules = [(_socket_pattern(pattern), True) for pattern in self._blocked]
        rules += [(_socket_pattern(pattern), False) for pattern in self._allowed]
        rules.append(("ws{s}?://*:*/*", bool(self._allowed)))
        unthrottled = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
        return {"matchedNetworkConditions": [{"urlPattern": url, "offline": off} | unthrottled for url, off in rules]}


def _socket_pattern(pattern: OriginPattern) -> str:
    """In the syntax of URLPattern, which knows a scheme's default port as the empty one."""
    scheme = {"http": "ws", "https": "wss", None: "ws{s}?"}[pattern.scheme]
    host = "[" + pattern.host.replace(":", "\\:") + "]" if ":" in pattern.host else pattern.host + "{.}?"
    if pattern.scheme is None and pattern.port in (80, 443):
        scheme = "ws" if pattern.port == 80 else "wss"
    return f"{scheme}://{'{*.}?' * pattern.subdomains}{host}:{pattern.port or '*'}/*"
