"""Shared by the actors that perform tool calls: browser-provider and desktop-driver."""

from msgspec import Raw, Struct

from ..errors import Code
from ..grants import TRANSFERS, Grant, Policies
from .common import Message, Ready, SessionInfo


class Approval(Struct, frozen=True):
    paths: tuple[str, ...] = ()  # for a transfer: the files to upload, or where the download now is


class Attach(Message):
    """The first message: the one session that this actor will ever serve."""

    session: SessionInfo
    ref_prefix: str  # letters that no other live or earlier actor of the session has; a ref is this and a number
    temp_dir: str  # short, private, and removed with the actor
    memory_dir: str | None = None  # the same, but not on a disk; only a provider has one, if the system can give it
    after_crash: bool = False  # the driver before it died, so keys may still be held
    last_tab: int = 0  # the highest tab number that the session has used
    client: str = ""  # the name that the session's client gave itself


class PerformCall(Message):
    """Request, answered with an Observation."""

    call: int
    tool: str
    arguments: Raw
    expires_at: float  # time.monotonic(), which all processes share


class HaltCall(Message):
    """End one call as soon as that is safe, with this error."""

    call: int
    code: Code
    message: str
    is_abandoned: bool = False  # nobody will read the reply


class VoidRefs(Message):
    """After a resume, or replies that were lost: refs are void, and acting needs a new observation."""


class GrantedSites(Message):
    """The origins that have `site` for this session or for always, sent to a provider whenever they change."""

    origins: frozenset[str]


class TabNumbered(Message):
    """A provider has given this number to a tab."""

    number: int


class NeedGrant(Message):
    """Request for a grant, answered with an Approval."""

    call: int
    grant: Grant
    scope: str
    detail: str = ""  # shown to the person; an approval for once covers exactly this
    digest: str = ""  # of `detail` before it was redacted
    paths: tuple[str, ...] = ()  # proposed files to upload, or a proposed destination
    download: str = ""  # the download's folder name in the quarantine
    always_ask: bool = False  # neither the settings nor a lasting approval can answer it

    def is_allowed_by(self, policies: Policies) -> bool:
        """Whether the settings alone answer it. A transfer also needs its paths dealt with, so never."""
        return policies.of(self.grant) == "allow" and self.grant not in TRANSFERS and not self.always_ask


class AdoptProcess(Message):
    """This process leads a group of its own, which must die with the actor even if it is frozen."""

    pid: int


Inbox = Attach | PerformCall | HaltCall | VoidRefs | GrantedSites
Outbox = Ready | NeedGrant | AdoptProcess | TabNumbered
