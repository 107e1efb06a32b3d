"""What a person can ask of the service, over the control socket or from the console, and the status they see."""

from msgspec import Struct

from ..settings import Port, ProfileName, Settings
from .broker import Allow, Deny, Granted, ListGrants, OpenConsole, Pending, Revoke
from .common import ActorKind, Message


class ActorStatus(Struct, frozen=True):
    kind: ActorKind
    pid: int
    session: str | None  # None for shared actors and spares
    restarts: int
    spare: bool


class SessionStatus(Struct, frozen=True):
    id: str
    client: str
    state: str  # ready, stopping, stopped or taken_over
    backend: str
    cwd: str
    connected: bool  # a taken-over session outlives its client
    started_at: float
    running: tuple[str, ...]  # the tools of its active calls
    place: str  # where its last step was
    help: str | None  # why the agent asked for a takeover
    desktop: bool  # it holds the lease


class Status(Struct, frozen=True):
    pid: int
    version: str
    socket: str
    warm: bool
    hold: str | None  # "stopped" or "taken_over" while every session, new ones too, is held
    actors: tuple[ActorStatus, ...]
    sessions: tuple[SessionStatus, ...]
    pending: tuple[Pending, ...]
    grants: tuple[Granted, ...]
    problems: tuple[str, ...]


class Stop(Message):
    session: str | None = None


class Takeover(Message):
    session: str | None = None


class Resume(Message):
    session: str | None = None
    keep_login: ProfileName | None = None


class Shutdown(Message):
    """Settle admitted work, then exit. Answered at once with the pid to wait for."""


class StayWarm(Message):
    """Start any spare that is missing, and do not exit when idle."""


class AwaitHost(Message):
    """Have the link listen, and wait for the extension. Answered with its browser's name, or "" after `wait_s`."""

    port: Port
    wait_s: float


class Hello(Message):
    """A relay opens its session, which lasts as long as this connection. Answered with a Welcome."""

    pid: int
    cwd: str
    environ: dict[str, str]
    flags: tuple[str, ...]
    session: str | None = None  # with `settings`: the session it had before the service went away
    settings: Settings | None = None


class Reconnect(Message):
    """The relay lost its front and wants another. Answered with a Welcome."""


class Welcome(Struct, frozen=True):
    session: str
    settings: Settings
    front: str  # the socket that speaks MCP


# Each is answered with a sentence for the person.
Command = Stop | Takeover | Resume | Allow | Deny | Revoke
Inbox = Command | ListGrants | OpenConsole | AwaitHost | StayWarm | Shutdown | Hello | Reconnect
