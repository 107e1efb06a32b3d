"""Enforces the policy in the browser: requests are paused before they leave, then sent on, refused or asked about."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import trio
from playwright.async_api import BrowserContext, CDPSession, Error

from ...protocol.errors import Outcome, Refusal
from ...protocol.urls import Origin, origin_of
from ..calls import Call
from .backends.base import Backend
from .bridge import start, wait
from .policy import as_the_browser_reads, is_private
from .tab import Tab

HOPS_KEPT_MAX = 200
BLOCKED_NAMED_MAX = 3  # origins in one reply


class Credentials(NamedTuple):
    origin: Origin
    username: str
    password: str


@dataclass
class Detour:
    """Redirects that began at an approved origin have taken a tab to another."""

    starter: Origin
    origin: Origin
    has_sign_in: bool = False


@dataclass
class Crossing:
    """What happens at the fence for one tab while a call runs in it."""

    call: Call
    refusal: Refusal | None = None  # of a navigation of the tab itself
    asking: list[trio.Event] = field(default_factory=list)
    credentials: Credentials | None = None
    challenged: set[str] = field(default_factory=set)

    async def conclude(self, outcome: Outcome, remarks: list[str]) -> None:
        """Wait for the person's answers, and fail the call if the tab was kept from where it was going."""
        for answered in self.asking:
            await answered.wait()
        if self.refusal:
            remarks[:] = ["the tab stays on its page"]
            raise Refusal(self.refusal.code, self.refusal.message, outcome)


def origin_in(url: str) -> Origin | None:
    origin = origin_of(url)
    return origin and as_the_browser_reads(origin)


def forbidden(origin: Origin, reason: str) -> Refusal:
    return Refusal("CROSS_ORIGIN_DENIED", f"{origin} is off limits: {reason}. Do not try another way to it.")


class Fence:
    def __init__(self, backend: Backend, tabs: dict[int, Tab]) -> None:
        self.policy = backend.policy
        self.approved: set[Origin] = set()  # as of the last time that a call needed `site` for each
        self.detours: dict[Tab, Detour] = {}
        self.crossings: dict[Tab, Crossing] = {}
        self.excused: dict[Tab, set[str]] = {}  # origins whose bad certificates each tab accepts
        self._backend = backend
        self._tabs = tabs
        self._nursery = backend.nursery
        self._sessions: set[CDPSession] = set()  # those that enforce the policy
        self._covered: set[Tab] = set()
        self._listening: set[CDPSession] = set()
        self._starters: dict[str, Origin] = {}  # by paused request: the approved origin that its redirects began at
        self._told: set[Origin] = set()
        backend.may_connect = self.may_connect

    async def adopt(self, context: BrowserContext) -> None:
        self._sessions.clear()
        self._listening.clear()
        if self._backend.owns_browser and context.browser:
            # At this level, popups, cross-site frames and workers are covered from their first request.
            await self._enforce(await wait(context.browser.new_browser_cdp_session()))

    def watch(self, tab: Tab) -> None:
        async def enforce() -> None:
            with suppress(Error):
                await self.cover(tab)

        def forget(_: object) -> None:
            self.detours.pop(tab, None)
            self.excused.pop(tab, None)
            self._covered.discard(tab)
            for sessions in (self._sessions, self._listening):
                sessions.discard(getattr(tab, "session", None))

        tab.page.on("close", forget)
        self._nursery.start_soon(enforce)

    async def cover(self, tab: Tab) -> None:
        """Returns once the tab's requests pass the fence."""
        if tab in self._covered:
            return
        await tab.connected()
        if self.policy.has_lists and not self._backend.has_relay:  # no request of a WebSocket is ever paused
            await tab.send("Network.emulateNetworkConditionsByRule", self.policy.socket_rules())
        if not self._backend.owns_browser:
            await self._enforce(tab.session)
        self._covered.add(tab)

    def forbid(self, ports: tuple[int, ...]) -> None:
        self._backend.forbid(ports)
        for session in self._sessions:
            start(session.send(*self._command(session)))

    @contextmanager
    def crossing(self, tab: Tab, call: Call) -> Iterator[Crossing]:
        try:
            yield self.crossings.setdefault(tab, Crossing(call))
        finally:
            if self.crossings.pop(tab).credentials:
                start(tab.session.send(*self._command(tab.session)))

    async def authenticate(self, tab: Tab, credentials: Credentials) -> None:
        """Answer this origin's HTTP challenge during the running call. The browser then remembers the answer."""
        self.crossings[tab].credentials = credentials
        self._listen(tab.session)
        patterns = [*self._patterns(tab.session), {"urlPattern": f"{credentials.origin}/*"}]
        await tab.send("Fetch.enable", {"patterns": patterns, "handleAuthRequests": True})

    async def require_site(self, call: Call, origin: Origin) -> None:
        try:
            await call.require("site", str(origin))
        except Refusal:
            self.approved.discard(origin)
            raise
        self.approved.add(origin)

    def may_show(self, url: str) -> bool:
        """Whether a log may list what happened at this address."""
        origin = origin_in(url)
        return not (origin and self.policy.is_personal and self.policy.needs_site(origin)) or origin in self.approved

    def may_connect(self, host: str, port: int) -> bool:
        """For a bare connection, whose scheme cannot be seen."""
        host = f"[{host}]" if ":" in host else host
        schemes = {80: ["http"], 443: ["https"]}.get(port, ["http", "https"])
        origins = [origin for scheme in schemes if (origin := origin_in(f"{scheme}://{host}:{port}"))]
        return not any(map(self.policy.blocks, origins)) and any(self._obstacle(origin) is None for origin in origins)

    def _obstacle(self, origin: Origin) -> str | None:
        if reason := self.policy.forbids(origin):
            return reason
        if self.policy.needs_site_to_reach(origin) and origin not in self.approved:
            return "it is a private-network address; browser_navigate to it asks the person"
        return None

    async def _enforce(self, session: CDPSession) -> None:
        self._sessions.add(session)
        self._listen(session)
        await wait(session.send(*self._command(session)))

    def _patterns(self, session: CDPSession) -> list[dict[str, str]]:
        return self.policy.patterns() if session in self._sessions else []

    def _command(self, session: CDPSession) -> tuple[str, dict[str, Any]]:
        patterns = self._patterns(session)
        return ("Fetch.enable", {"patterns": patterns}) if patterns else ("Fetch.disable", {})

    def _listen(self, session: CDPSession) -> None:
        if session not in self._listening:
            self._listening.add(session)
            session.on("Fetch.requestPaused", lambda event: self._on_paused(session, event))
            session.on("Fetch.authRequired", lambda event: self._on_challenge(session, event))

    def _on_paused(self, session: CDPSession, event: Any) -> None:
        origin = origin_in(event["request"]["url"])
        if origin is None or session not in self._sessions:
            return _release(session, event)
        is_page = event["resourceType"] == "Document"
        tab = next((tab for tab in self._tabs.values() if tab.frame_id == event.get("frameId")), None)
        crossing = self.crossings.get(tab) if tab and is_page else None
        if reason := self.policy.forbids(origin):
            if crossing:
                crossing.refusal = forbidden(origin, reason)
        elif tab and is_page and self._is_detour(tab, event, origin):
            return _release(session, event)
        elif crossing and self.policy.needs_site(origin):
            crossing.asking.append(trio.Event())
            return self._nursery.start_soon(self._ask, session, event, origin, crossing, crossing.asking[-1])
        elif not (reason := self._obstacle(origin)):
            return _release(session, event)
        if not crossing:
            self._tell(origin, reason, is_page)
        # An aborted navigation leaves the tab on its page.
        return _refuse(session, event, "Aborted" if tab and is_page else "BlockedByClient")

    def _is_detour(self, tab: Tab, event: Any, origin: Origin) -> bool:
        """Whether an approved origin has redirected the tab here, as to a sign-in service."""
        starter = self._starters.pop(event.get("redirectedRequestId", ""), None)
        if (detour := self.detours.get(tab)) and detour.origin == origin and detour.has_sign_in:
            self._note_hop(event, detour.starter)  # the next step of the same sign-in
            return True
        self.detours.pop(tab, None)
        if origin in self.approved:
            self._note_hop(event, origin)
            return False
        if starter not in self.approved or starter is None or (is_private(origin) and not is_private(starter)):
            return False
        self._note_hop(event, starter)
        self.detours[tab] = Detour(starter, origin)
        return True

    def _note_hop(self, event: Any, starter: Origin) -> None:
        self._starters[event["requestId"]] = starter
        if len(self._starters) > HOPS_KEPT_MAX:
            del self._starters[next(iter(self._starters))]

    async def _ask(self, session: CDPSession, event: Any, origin: Origin, crossing: Crossing, done: trio.Event) -> None:
        try:
            await self.require_site(crossing.call, origin)
        except Exception as error:
            crossing.refusal = error if isinstance(error, Refusal) else Refusal("STOPPED", "The session has ended.")
            _refuse(session, event, "Aborted")
        else:
            if crossing in self.crossings.values() and not crossing.call.halted:
                self._note_hop(event, origin)
                _release(session, event)
            else:
                _refuse(session, event, "Aborted")  # nothing leaves after a stop
        finally:
            done.set()

    def _tell(self, origin: Origin, reason: str, is_page: bool) -> None:
        notices = self._backend.notices
        named = sum(notice.startswith("blocked ") for notice in notices)
        if (is_page or origin not in self._told) and named < BLOCKED_NAMED_MAX:
            self._told.add(origin)
            if (notice := f"blocked a request to {origin}: {reason}") not in notices:
                notices.append(notice)

    def _on_challenge(self, session: CDPSession, event: Any) -> None:
        crossing = next(
            (each for tab, each in self.crossings.items() if getattr(tab, "session", None) is session), None
        )
        given = crossing and crossing.credentials
        answer = {"response": "CancelAuth"}
        if event["authChallenge"].get("source") == "Proxy":
            answer = {"response": "Default"}
        elif crossing and given and given.origin == origin_in(event["request"]["url"]):
            if event["requestId"] not in crossing.challenged:  # a second challenge means that they were wrong
                answer = {"response": "ProvideCredentials", "username": given.username, "password": given.password}
            crossing.challenged.add(event["requestId"])
        start(
            session.send("Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": answer})
        )


def _release(session: CDPSession, event: Any) -> None:
    start(session.send("Fetch.continueRequest", {"requestId": event["requestId"]}))


def _refuse(session: CDPSession, event: Any, reason: str) -> None:
    start(session.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": reason}))
