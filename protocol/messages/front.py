"""The mcp-front's channel."""

from msgspec import Raw

from .broker import Allow, Deny, Pending
from .common import Message, Ready, SessionInfo
from .worker import NeedGrant


class ServeSession(Message):
    """Request, answered once the front listens on this socket for the session's relay."""

    session: SessionInfo
    socket: str


class AwaitingApproval(Message):
    """A call waits for the person; the client may be able to ask them."""

    call: int
    request: Pending


class ClientNamed(Message):
    client: str


class SubmitCall(Message):
    """Request, answered with an Observation. Cancelling it halts the call."""

    call: int
    tool: str
    arguments: Raw
    summary: str
    expires_at: float  # time.monotonic()


class RequireGrant(Message):
    """Request for a grant on behalf of a program, answered with an Approval."""

    need: NeedGrant
    expires_at: float


class AwaitHold(Message):
    """Request that fails once the session is held, for a program that waits on something else. Cancel it to end it."""

    call: int
    tool: str
    expires_at: float


Inbox = ServeSession | AwaitingApproval
Outbox = Ready | ClientNamed | SubmitCall | RequireGrant | AwaitHold | Allow | Deny
