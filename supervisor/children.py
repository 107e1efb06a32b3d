"""What the supervisor knows about each kind of actor."""

from typing import Any

from msgspec import Struct

from ..protocol.messages import broker, console, desktop, front, link, provider
from ..protocol.messages.common import ActorKind


class Child(Struct, frozen=True):
    package: str  # exec'd, never imported by the supervisor
    outbox: Any  # the only messages accepted from its channel
    has_own_socket: bool = False  # so a caller can be waiting on it without the supervisor knowing
    ready_s: float = 30
    grace_s: float = 2.5


CHILDREN: dict[ActorKind, Child] = {
    "grant-broker": Child("grant_broker", broker.Outbox),
    "mcp-front": Child("mcp_front", front.Outbox, has_own_socket=True),
    "browser-provider": Child("browser_provider", provider.Outbox),
    "desktop-driver": Child("desktop_driver", desktop.Outbox),
    "browser-link": Child("browser_link", link.Outbox, has_own_socket=True),
    "console": Child("console", console.Outbox, has_own_socket=True),
}
