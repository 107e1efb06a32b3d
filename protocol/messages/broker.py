"""The grant-broker's channel."""

from msgspec import Struct, field

from ..grants import Grant, Span
from .common import Message, Ready, SessionEnded, SessionInfo
from .provider import Quarantined
from .worker import NeedGrant


class Pending(Struct, frozen=True):
    """A request that waits for the person. `detail` and `paths` come from the agent or a page: show them as text."""

    id: str
    grant: Grant
    scope: str
    session: str
    description: str = field(name="wish")  # completes "The agent wants to …"
    detail: str
    paths: tuple[str, ...]  # the person confirms or replaces them
    spans: tuple[Span, ...]  # how long an approval of it can last
    relatives: tuple[Grant, ...]  # what the same answer can also give
    expires_at: float | None  # Unix time; None for a download, which waits for ever


class Granted(Struct, frozen=True):
    id: str
    grant: Grant
    scope: str
    span: Span
    session: str | None = None
    expires_at: float | None = None


class CheckGrant(Message):
    """Request, answered with an Approval. The supervisor fills in the session from the channel."""

    session: SessionInfo
    need: NeedGrant
    expires_at: float  # time.monotonic(), when the call must be told GRANT_PENDING


class DownloadArrived(Message):
    session: SessionInfo
    download: Quarantined


class Alert(Message):
    """Tell the person at this session's desktop that the agent wants their help."""

    session: SessionInfo
    text: str


class AlertEnded(Message):
    """The person has resumed the session, so its Alert is over."""

    session: str


class SessionIdle(Message):
    """The session has been idle too long: its grants end."""

    session: str


class Allow(Message):
    id: str
    span: Span = "once"
    also: tuple[Grant, ...] = ()
    paths: tuple[str, ...] = ()  # absolute; they replace the proposed ones


class Deny(Message):
    id: str


class Revoke(Message):
    id: str


class ListGrants(Message):
    """Request, answered with a GrantListing."""


class GrantListing(Message):
    """Sent on every change, so that the status never waits for the broker."""

    pending: tuple[Pending, ...] = ()
    grants: tuple[Granted, ...] = ()
    problem: str | None = None


class CallWaiting(Message):
    """This call now waits for the person."""

    session: str
    call: int
    request: Pending


class OpenConsole(Message):
    """Request, answered with the console's URL, token included."""


Inbox = (
    CheckGrant | DownloadArrived | Alert | AlertEnded | SessionIdle | SessionEnded | Allow | Deny | Revoke | ListGrants
)
Outbox = Ready | GrantListing | CallWaiting | OpenConsole
