"""Open requests and the approvals that last for a session. No I/O: time is an argument."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from ...protocol.errors import Refusal
from ...protocol.grants import TRANSFERS, WISHES, Grant, Span, relatives
from ...protocol.messages.broker import Granted, Pending
from ...protocol.messages.common import SessionInfo
from ...protocol.messages.worker import Approval, NeedGrant

REQUEST_OPEN_S = 600
REQUESTS_PER_SESSION_MAX = 20


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(3)


def denied(need: NeedGrant) -> Refusal:
    wish = WISHES[need.grant].format(scope=need.scope)
    return Refusal(
        "GRANT_DENIED", f"The person did not allow you to {wish}. Do not try another way; ask them what to do."
    )


@dataclass
class Request:
    pending: Pending
    need: NeedGrant  # without its call number, so that a retry is equal to it
    ttl_s: float
    answer: Approval | Refusal | None = None  # kept until a call takes it


class Ledger:
    def __init__(self) -> None:
        self.requests: dict[str, Request] = {}
        self.grants: dict[str, Granted] = {}

    def covers(self, session: str, grant: Grant, scope: str) -> bool:
        return any(
            (given.session, given.grant, given.scope) == (session, grant, scope) for given in self.grants.values()
        )

    def find(self, session: str, need: NeedGrant) -> Request | None:
        exact = msgspec.structs.replace(need, call=0)
        return next((request for request in self._of(session) if request.need == exact), None)

    def open(self, session: SessionInfo, need: NeedGrant, now: float) -> Request:
        if sum(request.answer is None for request in self._of(session.id)) >= REQUESTS_PER_SESSION_MAX:
            raise Refusal("BUSY", f"{REQUESTS_PER_SESSION_MAX} requests already wait for the person. Wait for them.")
        is_single = need.grant in TRANSFERS or need.always_ask
        spans: tuple[Span, ...] = ("once",) if is_single else ("once", "session", "always")
        pending = Pending(
            id=new_id("r"),
            grant=need.grant,
            scope=need.scope,
            session=session.id,
            wish=WISHES[need.grant].format(scope=need.scope),
            detail=need.detail,
            paths=need.paths,
            spans=spans,
            relatives=() if is_single else relatives(need.grant, need.scope),
            expires_at=now + REQUEST_OPEN_S,
        )
        request = Request(pending, msgspec.structs.replace(need, call=0), session.settings.session_ttl_seconds)
        self.requests[pending.id] = request
        return request

    def take_answer(self, request: Request) -> Approval:
        """An answer serves one call."""
        del self.requests[request.pending.id]
        if isinstance(request.answer, Approval):
            return request.answer
        raise request.answer or denied(request.need)

    def give(self, request: Request, grants: tuple[Grant, ...], now: float) -> None:
        session, scope = request.pending.session, request.pending.scope
        for grant in grants:
            if not self.covers(session or "", grant, scope):
                given = Granted(new_id("g"), grant, scope, "session", session, now + request.ttl_s)
                self.grants[given.id] = given

    def waiting(self) -> list[Request]:
        return [request for request in self.requests.values() if request.answer is None]

    def live(self) -> list[Granted]:
        """Approvals for once are listed, under their request's id, until they are used."""
        unused = [request.pending for request in self.requests.values() if isinstance(request.answer, Approval)]
        once = [Granted(each.id, each.grant, each.scope, "once", each.session, each.expires_at) for each in unused]
        return [*self.grants.values(), *once]

    def revoke(self, grant_id: str) -> Granted | None:
        given = next((given for given in self.live() if given.id == grant_id), None)
        if given:
            self.grants.pop(grant_id, None)
            self.requests.pop(grant_id, None)
        return given

    def end_grants(self, session: str) -> None:
        for given in self.live():
            if given.session == session:
                self.revoke(given.id)

    def end_session(self, session: str) -> None:
        self.end_grants(session)
        for request in list(self._of(session)):
            del self.requests[request.pending.id]

    def expire(self, now: float) -> float | None:
        """Drop what has expired, and return when the next thing does."""
        self.requests = {key: each for key, each in self.requests.items() if (each.pending.expires_at or 0) > now}
        self.grants = {key: each for key, each in self.grants.items() if (each.expires_at or 0) > now}
        moments = [each.pending.expires_at for each in self.requests.values()]
        return min(filter(None, (*moments, *(each.expires_at for each in self.grants.values()))), default=None)

    def _of(self, session: str) -> Iterator[Request]:
        return (request for request in self.requests.values() if request.pending.session == session)
