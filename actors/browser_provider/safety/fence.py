"""Enforces the policy in the browser: requests are paused before they leave, then sent on, refused or asked about."""

from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import trio
from playwright.async_api import BrowserContext, CDPSession, Error, Request

from ....protocol.errors import Refusal
from ....protocol.system.channel import ChannelClosed
from ....protocol.urls import Origin
from ...runtime.calls import Call
from ..backends.base import Backend
from ..bridge import start, wait
from ..engine.tab import NAVIGATION_START_S, Tab
from ..engine.traffic import loads_page
from .approvals import Approvals
from .crossing import Credentials, Crossing, Detour
from .loopback import LoopbackGuard
from .policy import OTHER_STARTS, origin_in
from .resolver import Resolver

UPDATE_WAIT_S = 2
HOPS_KEPT_MAX = 200
BLOCKED_NAMED_MAX = 3  # origins in one reply
PRIVATE_HOSTS_PAUSED_MAX = 100  # the relay stops the others


def forbidden(origin: Origin, reason: str) -> Refusal:
    return Refusal("CROSS_ORIGIN_DENIED", f"{origin} is off limits: {reason}. Do not try another way to it.")


class Fence:
    def __init__(self, backend: Backend, tabs: dict[int, Tab]) -> None:
        self.policy = backend.policy
        self.resolver = Resolver(self.policy.networks, backend.nursery)
        self.approved = Approvals(self.policy, self.resolver)
        self.detours: dict[Tab, Detour] = {}
        self.crossings: dict[Tab, Crossing] = {}
        self.excused: dict[Tab, set[str]] = {}  # origins whose bad certificates each tab accepts
        self._backend = backend
        self._tabs = tabs
        self._nursery = backend.nursery
        self._sessions: set[CDPSession] = set()  # those that enforce the policy
        self._updates: Sequence[Awaitable[object]] = ()  # of their patterns, the last that were sent
        self._covered: set[Tab] = set()
        self._listening: set[CDPSession] = set()
        self._starters: dict[str, Origin] = {}  # by paused request: the approved origin that its redirects began at
        self._last_pages: dict[Tab, Request] = {}
        self._private_hosts: list[str] = []  # the last that the browser was sent to
        self._loopback = LoopbackGuard(backend, self.approved)
        self._told: set[Origin] = set()
        backend.may_connect = self.may_connect

    async def adopt(self, context: BrowserContext) -> None:
        self._sessions.clear()
        self._listening.clear()
        context.on("request", self._on_request)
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
            self._last_pages.pop(tab, None)
            self._covered.discard(tab)
            for sessions in (self._sessions, self._listening):
                sessions.discard(getattr(tab, "session", None))

        def note(request: Request) -> None:
            if loads_page(request):
                self._last_pages[tab] = request

        tab.page.on("close", forget)
        tab.page.on("request", note)
        self._nursery.start_soon(enforce)

    async def cover(self, tab: Tab) -> None:
        """Returns once the tab's requests pass the fence."""
        if tab in self._covered:
            return
        await tab.connected()
        if self.policy.has_lists and not self._backend.has_relay:
            # Neither a WebSocket nor what a service worker passes on is ever paused.
            await tab.send("Network.emulateNetworkConditionsByRule", self.policy.socket_rules())
            await tab.send("Network.setBypassServiceWorker", {"bypass": True})
        if not self._backend.owns_browser:
            await self._enforce(tab.session)
        self._covered.add(tab)

    def forbid(self, ports: tuple[int, ...]) -> None:
        self._backend.forbid(ports)
        self._update()

    def _update(self) -> None:
        self._updates = [start(session.send(*self._command(session))) for session in self._sessions]

    @contextmanager
    def crossing(self, tab: Tab, call: Call) -> Iterator[Crossing]:
        crossing = self.crossings[tab] = Crossing(call)
        try:
            yield crossing
        finally:
            del self.crossings[tab]
            for waiting in crossing.waits:
                waiting.cancel()
            if crossing.credentials:
                start(tab.session.send(*self._command(tab.session)))

    async def authenticate(self, tab: Tab, credentials: Credentials) -> None:
        """Answer this origin's HTTP challenge during the running call. The browser then remembers the answer."""
        self.crossings[tab].credentials = credentials
        self._listen(tab.session)
        patterns = [*self._patterns(tab.session), {"urlPattern": f"{credentials.origin}/*"}]
        await tab.send("Fetch.enable", {"patterns": patterns, "handleAuthRequests": True})

    async def locate(self, origin: Origin) -> None:
        """Before a page of this origin is opened or read: find out which network it is on."""
        if self.policy.needs_lookup(origin):
            await self.resolver.await_arrivals()
            # Where every origin needs `site`, not even its name leaves before the person has answered.
            if not self.policy.networks.of(origin.host) and not self.policy.is_personal:
                await self.resolver.look_up(origin.host)
        if self._loopback.adjust(origin, [tab.page for tab in self._tabs.values()]):
            self._update()

    def _on_request(self, request: Request) -> None:
        if request.is_navigation_request() and (origin := origin_in(request.url)):
            if self._backend.has_relay:
                self._loopback.note_navigation(request)
                self._nursery.start_soon(self.locate, origin)
            elif self.policy.needs_lookup(origin):
                self._nursery.start_soon(self.resolver.note_arrival, request, origin)

    async def require_site(self, call: Call, origin: Origin) -> None:
        for crossing in self.crossings.values():
            if crossing.call is call and crossing.refusal and origin in crossing.asking:
                raise crossing.refusal  # the person has just answered
        await self.approved.require(call, origin)
        if self.policy.is_private(origin):
            self._meet_private_host(origin.host)

    def true_error(self, error: str, url: str) -> str:
        """The relay cannot tell the browser why a connection failed."""
        is_unknown = "SOCKS_" in error and (origin := origin_in(url)) and self.resolver.is_unknown(origin.host)
        return "net::ERR_NAME_NOT_RESOLVED" if is_unknown else error

    async def may_connect(self, host: str, port: int) -> list[str]:
        """The addresses that a bare connection may be made to. Its scheme cannot be seen."""
        host = f"[{host}]" if ":" in host else host
        schemes = {80: ["http"], 443: ["https"]}.get(port, ["http", "https"])
        origins = [origin for scheme in schemes if (origin := origin_in(f"{scheme}://{host}:{port}"))]
        origins = [] if any(map(self.policy.blocks, origins)) else [o for o in origins if not self.policy.forbids(o)]
        if not origins:
            return []
        addresses = await self.resolver.addresses(origins[0].host)
        if all(map(self._obstacle, origins)):
            self._meet_private_host(origins[0].host)
            await self._hold_connection(origins)
            return addresses if any(origin in self.approved for origin in origins) else []
        if self.policy.networks.of(origins[0].host) == "public":
            # A page may come over it sooner than the event that announces one.
            if self._loopback.adjust(origins[0], []):
                self._update()
            with trio.move_on_after(UPDATE_WAIT_S), suppress(Error):
                for update in self._updates:
                    await wait(update)
        return addresses

    async def _hold_connection(self, origins: list[Origin]) -> None:
        """Ask the person if a call is taking its tab there. The connection comes before the event that says so."""
        with trio.move_on_after(NAVIGATION_START_S):
            while self.crossings and not any(self.heading_for(tab) in origins for tab in self.crossings):
                await trio.sleep(NAVIGATION_START_S / 50)
        for tab, crossing in list(self.crossings.items()):
            if (origin := self.heading_for(tab)) and origin in origins:
                if not await self._is_cleared(crossing, origin):
                    self.approved.discard(origin)
                    with suppress(Error):
                        await tab.send("Page.stopLoading")  # or the tab would show an error page
                return
        if reason := self._obstacle(origins[0]):
            self._tell(origins[0], reason, is_page=False)

    def heading_for(self, tab: Tab) -> Origin | None:
        request = self._last_pages.get(tab)
        return origin_in(request.url) if request and tab.navigation else None

    def _meet_private_host(self, host: str) -> None:
        """Its requests are paused from now on, because the relay does not see those on an open connection."""
        if host not in self._private_hosts and self._backend.has_relay:
            self._private_hosts = [host, *self._private_hosts][:PRIVATE_HOSTS_PAUSED_MAX]
            self._update()

    def _obstacle(self, origin: Origin) -> str | None:
        if reason := self.policy.forbids(origin):
            return reason
        if self.policy.needs_site_to_reach(origin) and origin not in self.approved:
            return "it leads to a private-network address; browser_navigate to it asks the person"
        return None

    async def _enforce(self, session: CDPSession) -> None:
        self._sessions.add(session)
        self._listen(session)
        await wait(session.send(*self._command(session)))

    def _patterns(self, session: CDPSession) -> list[dict[str, str]]:
        policy = self.policy
        if session not in self._sessions:
            return []
        if not self._backend.has_relay:
            return policy.patterns(OTHER_STARTS)
        # Any pattern sends every request through the browser's main process, which costs each about a millisecond.
        is_needed = policy.has_lists or policy.is_personal or policy.own_ports or self._private_hosts
        loopback = self._loopback.patterns()
        return policy.patterns(self._private_hosts) + loopback if is_needed or loopback else []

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
            _release(session, event)
        elif self.policy.needs_lookup(origin):
            self._nursery.start_soon(self._look_up_and_decide, session, event, origin)
        else:
            self._decide(session, event, origin)

    async def _look_up_and_decide(self, session: CDPSession, event: Any, origin: Origin) -> None:
        await self.resolver.look_up(origin.host)
        self._decide(session, event, origin)

    def _decide(self, session: CDPSession, event: Any, origin: Origin) -> None:
        is_page = event["resourceType"] == "Document"
        tab = next((tab for tab in self._tabs.values() if tab.frame_id == event.get("frameId")), None)
        crossing = self.crossings.get(tab) if tab and is_page else None
        if reason := self.policy.forbids(origin):
            if crossing:
                crossing.refusal = forbidden(origin, reason)
        elif tab and is_page and self._is_detour(tab, event, origin):
            return _release(session, event)
        elif crossing and self.policy.needs_site(origin):
            return self._nursery.start_soon(self._hold_request, session, event, origin, crossing)
        elif not is_page and self._loopback.stops(origin, event["request"]["headers"], tab.url if tab else ""):
            reason = "a public page may not send requests to this computer"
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
        if starter is None or starter not in self.approved:
            return False
        if self.policy.is_private(origin) and not self.policy.is_private(starter):
            return False
        self._note_hop(event, starter)
        self.detours[tab] = Detour(starter, origin)
        return True

    def _note_hop(self, event: Any, starter: Origin) -> None:
        self._starters[event["requestId"]] = starter
        if len(self._starters) > HOPS_KEPT_MAX:
            del self._starters[next(iter(self._starters))]

    async def _hold_request(self, session: CDPSession, event: Any, origin: Origin, crossing: Crossing) -> None:
        if await self._is_cleared(crossing, origin):
            self._note_hop(event, origin)
            _release(session, event)
        else:
            _refuse(session, event, "Aborted")

    async def _is_cleared(self, crossing: Crossing, origin: Origin) -> bool:
        if origin not in crossing.asking and crossing in self.crossings.values():
            crossing.asking[origin] = trio.Event()
            try:
                with trio.CancelScope() as waiting:
                    crossing.waits.append(waiting)
                    await self.require_site(crossing.call, origin)
            except Refusal as refusal:
                crossing.refusal = refusal
            except ChannelClosed:
                return False
            finally:
                crossing.asking[origin].set()
        if origin in crossing.asking:
            await crossing.asking[origin].wait()
        is_running = crossing in self.crossings.values()
        return is_running and not (crossing.refusal or crossing.call.halted)  # nothing leaves after a stop

    def _tell(self, origin: Origin, reason: str, is_page: bool) -> None:
        notices = self._backend.notices
        if (is_page or origin not in self._told) and len(notices.of_kind("blocked")) < BLOCKED_NAMED_MAX:
            self._told.add(origin)
            notices.add_once(f"blocked a request to {origin}: {reason}", "blocked")

    def _on_challenge(self, session: CDPSession, event: Any) -> None:
        crossing = next(
            (each for tab, each in self.crossings.items() if getattr(tab, "session", None) is session), None
        )
        answer = {"response": "Default"}
        if crossing and event["authChallenge"].get("source") != "Proxy":
            answer = crossing.answer(event["requestId"], origin_in(event["request"]["url"]))
        start(
            session.send("Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": answer})
        )


def _release(session: CDPSession, event: Any) -> None:
    start(session.send("Fetch.continueRequest", {"requestId": event["requestId"]}))


def _refuse(session: CDPSession, event: Any, reason: str) -> None:
    start(session.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": reason}))
