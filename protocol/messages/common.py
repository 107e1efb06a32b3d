"""What every channel shares."""

from typing import Literal

from msgspec import Struct

from ..settings import Settings

ActorKind = Literal["mcp-front", "browser-provider", "desktop-driver", "grant-broker", "browser-link", "console"]


class Message(Struct, tag=True, forbid_unknown_fields=True):
    """Tagged with its class name."""


class SessionInfo(Struct, frozen=True):
    """What a session got from its client, not from whoever started the service."""

    id: str
    settings: Settings
    environ: dict[str, str]  # with the display and D-Bus variables filled in where the client stripped them
    cwd: str


class Ready(Message):
    """The actor has started. The runtime sends it."""


class Heartbeat(Message):
    """Request, answered by the runtime. An actor that stops answering is taken for frozen."""


class SessionEnded(Message):
    """Notice to a shared actor: drop whatever this session held."""

    session: str
