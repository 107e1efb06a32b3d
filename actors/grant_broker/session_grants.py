"""Open requests and the approvals that last for a session. No I/O: time is an argument."""

import secrets
from dataclasses import dataclass

import msgspec

from ...protocol.errors import Refusal
from ...protocol.grants import TRANSFERS, Grant, describe, relatives
from ...protocol.messages.broker import Granted, Pending
from ...protocol.messages.common import SessionInfo
from ...protocol.messages.worker import Approval, NeedGrant

REQUEST_OPEN_S = 600
REQUESTS_PER_SESSION_MAX = 20


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(3)


def denied(need: NeedGrant) -> Refusal:
    action = describe(need.grant, need.scope)
    message = f"The person did not allow you to {action}. Do not try another way; ask them what to do."
    return Refusal("GRANT_DENIED", message)


def new_pending(session: str, need: NeedGrant, expires_at: float | None) -> Pending:
    is_single = need.grant in TRANSFERS or need.always_ask
    return Pending(
        id=new_id("r"),
        grant=need.grant,
        scope=need.scope,
        session=session,
        description=describe(need.grant, need.scope),
        detail=need.detail,
        paths=need.paths,
        spans=("once",) if is_single else ("once", "session", "always"),
        relatives=() if is_single else relatives(need.grant, need.scope),
        expires_at=expires_at,
    )


@dataclass
class Request:
    pending: Pending
    need: NeedGrant  # without its call number, so that a retry is equal to it
    ttl_s: float
    answer: Approval | Refusal | None = None  # kept until a call takes it


class SessionGrants:
    def __init__(self) -> None:
        self.requests: dict[str, Request] = {}
        self.grants: dict[str, Granted] = {}

    def covers(self, session: str, grant: Grant, scope: str) -> bool:
        return any((each.session, each.grant, each.scope) == (session, grant, scope) for each in self.grants.values())

    def find(self, session: str, need: NeedGrant) -> Request | None:
        exact = msgspec.structs.replace(need, call=0)
        return next((request for request in self._of(session) if request.need == exact), None)

    def open(self, session: SessionInfo, need: NeedGrant, now: float) -> Request:
        if sum(request.answer is None for request in self._of(session.id)) >= REQUESTS_PER_SESSION_MAX:
            raise Refusal("BUSY", f"{REQUESTS_PER_SESSION_MAX} requests already wait for the person. Wait for them.")
        pending = new_pending(session.id, need, now + REQUEST_OPEN_S)
        request = Request(pending, msgspec.structs.replace(need, call=0), session.settings.session_ttl_seconds)
        self.requests[pending.id] = request
        return request

    def give(self, request: Request, grants: tuple[Grant, ...], now: float) -> None:
        session, scope = request.pending.session, request.pending.scope
        for grant in grants:
            if not self.covers(session, grant, scope):
                given = Granted(new_id("g"), grant, scope, "session", session, now + request.ttl_s)
                self.grants[given.id] = given

    def waiting(self) -> list[Request]:
        return [request for request in self.requests.values() if request.answer is None]

    def live(self) -> list[Granted]:
        """Approvals for once are listed, under their request's id, until they are used."""
        unused = [request.pending for request in self.requests.values() if isinstance(request.answer, Approval)]
        once = [Granted(each.id, each.grant, each.scope, "once", each.session, each.expires_at) for each in unused]
        return [*self.grants.values(), *once]

    def revoke(self, grant_id: str) -> None:
        self.grants.pop(grant_id, None)
        self.requests.pop(grant_id, None)

    def end_grants(self, session: str) -> None:
        for given in self.live():
            if given.session == session:
                self.revoke(given.id)

    def end_session(self, session: str) -> None:
        self.end_grants(session)
        for request in self._of(session):
            del self.requests[request.pending.id]

    def expire(self, now: float) -> float | None:
        """Drop what has expired, and return when the next thing does."""
        self.requests = {key: each for key, each in self.requests.items() if (each.pending.expires_at or 0) > now}
        self.grants = {key: each for key, each in self.grants.items() if (each.expires_at or 0) > now}
        moments = [each.pending.expires_at for each in self.requests.values()]
        return min(filter(None, (*moments, *(each.expires_at for each in self.grants.values()))), default=None)

    def _of(self, session: str) -> list[Request]:
        return [request for request in self.requests.values() if request.pending.session == session]
