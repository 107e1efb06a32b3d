"""What the supervisor knows about each kind of actor."""

from typing import Any

from msgspec import Struct

from ..protocol.messages import broker, console, desktop, front, link, provider
from ..protocol.messages.common import ActorKind


class Child(Struct, frozen=True):
    package: str  # exec'd, never imported by the supervisor
    outbox: Any  # the only messages accepted from its channel
    lost: str = ""  # what the session's next call is told after a crash
    ready_s: float = 30
    grace_s: float = 2.5


CHILDREN: dict[ActorKind, Child] = {
    "grant-broker": Child("grant_broker", broker.Outbox),
    "mcp-front": Child("mcp_front", front.Outbox),
    "browser-provider": Child(
        "browser_provider",
        provider.Outbox,
        lost="Browser control was restarted after a crash: refs are gone. In the person's Chrome or an Electron app, "
        "tabs that are still open have new numbers; elsewhere, tabs and any logins that were not kept are gone.",
    ),
    "desktop-driver": Child(
        "desktop_driver",
        desktop.Outbox,
        lost="The desktop driver was restarted after a crash: its refs and observations are gone.",
    ),
    "browser-link": Child("browser_link", link.Outbox),
    "console": Child("console", console.Outbox),
}
