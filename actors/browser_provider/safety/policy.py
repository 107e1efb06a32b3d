"""Which origins a session's browser may reach, and which need the person's approval. No I/O."""

import ipaddress
import socket
from typing import Any

from ....protocol.settings import Settings
from ....protocol.urls import Origin, OriginPattern, address_of, origin_of

_PRIVATE_NETWORKS = tuple(
    ipaddress.ip_network(network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10"),
        *("198.18.0.0/15", "192.0.0.0/24", "fc00::/7", "fe80::/10", "fec0::/10"),
    )
)
# Every address above starts like one of these, as a browser writes it.
_PRIVATE_STARTS = ("10.", "172.", "192.", "169.254.", "100.", "198.1", "[")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Browsers also read 0xa.1 and 167772161 as 10.0.0.1."""
    if host[:1].isdigit() and ":" not in host:
        try:
            return ipaddress.IPv4Address(socket.inet_aton(host))  # this only parses
        except OSError:
            return None
    return address_of(host) if ":" in host else None


def as_the_browser_reads(origin: Origin) -> Origin:
    address = _address(origin.host)
    return origin._replace(host=str(address)) if address else origin


def origin_in(url: str) -> Origin | None:
    origin = origin_of(url)
    return origin and as_the_browser_reads(origin)


def is_private(origin: Origin) -> bool:
    address = _address(origin.host)
    return address is not None and any(address in network for network in _PRIVATE_NETWORKS)


class Policy:
    def __init__(self, settings: Settings, is_personal: bool) -> None:
        self.is_personal = is_personal  # the browser holds logins that the agent did not make
        self.own_ports: tuple[int, ...] = ()
        self._allowed = [OriginPattern.parse(pattern) for pattern in settings.allowed_origins]
        self._blocked = [OriginPattern.parse(pattern) for pattern in settings.blocked_origins]
        self._asks_for_site = settings.grants.site != "allow"
        self.has_lists = bool(self._allowed or self._blocked)

    def forbids(self, origin: Origin) -> str | None:
        """Why no approval can open this origin, if none can."""
        origin = as_the_browser_reads(origin)
        if origin.port in self.own_ports:
            address = _address(origin.host)
            if address is None or address.is_loopback or address.is_unspecified:  # any name may lead to loopback
                return "it is Reins's own address, which is for the person"
        if self.blocks(origin):
            return "it is in the setting blocked_origins"
        if self._allowed and not any(pattern.matches(origin) for pattern in self._allowed):
            return "it is not in the setting allowed_origins"
        return None

    def blocks(self, origin: Origin) -> bool:
        return any(pattern.matches(origin) for pattern in self._blocked)

    def needs_site(self, origin: Origin) -> bool:
        """To be opened as a page, read or acted on."""
        return self._asks_for_site and (self.is_personal or is_private(origin))

    def needs_site_to_reach(self, origin: Origin) -> bool:
        """Even for an image or a fetch."""
        return self._asks_for_site and is_private(origin)

    def patterns(self) -> list[dict[str, str]]:
        """For CDP's Fetch domain: every request that may have to be stopped, and as few others as can be."""
        if self.has_lists:
            return [{"urlPattern": "*"}]
        starts = _PRIVATE_STARTS if self._asks_for_site else ()
        urls = [f"{scheme}://{user}{start}*" for scheme in ("http", "https") for user in ("", "*@") for start in starts]
        patterns = [{"urlPattern": url} for url in (*urls, *(f"*:{port}/*" for port in self.own_ports))]
        return patterns + [{"urlPattern": "*", "resourceType": "Document"}] * (self.is_personal and self._asks_for_site)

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
