"""Enforces the policy in the browser: requests are paused before they leave, then sent on, refused or asked about."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import trio

from ....protocol.errors import Refusal
from ....protocol.system.channel import ChannelClosed
from ....protocol.urls import Origin
from ...runtime.calls import Call
from .. import timing
from ..backends.base import Backend
from ..driver.bridge import Sent
from ..driver.connection import Connection
from ..driver.errors import BrowserError
from ..driver.interception import Credentials, Interceptor, Patterns, PausedRequest
from ..driver.load_errors import UNKNOWN_NAME, LoadError
from ..driver.page import Page
from ..driver.traffic import Request
from ..policy.approvals import Approvals
from ..policy.origins import OTHER_STARTS, origin_in
from ..policy.resolver import Resolver
from .arrivals import Arrivals
from .loopback import LoopbackGuard
from .navigation_check import NavigationCheck
from .sign_ins import SignInRedirects

BLOCKED_NAMED_MAX = 3  # origins in one reply
PRIVATE_HOSTS_PAUSED_MAX = 100  # the proxy stops the others


def forbidden(origin: Origin, reason: str) -> Refusal:
    return Refusal("CROSS_ORIGIN_DENIED", f"{origin} is off limits: {reason}. Do not try another way to it.")


class NetworkGuard:
    def __init__(self, backend: Backend) -> None:
        self.policy = backend.policy
        self._resolver = Resolver(self.policy.networks, backend.nursery)
        self._approved = Approvals(self.policy, self._resolver)
        self.sign_ins = SignInRedirects(self.policy, self._approved)
        self._arrivals = Arrivals(self.policy.networks)
        self._loopback = LoopbackGuard(backend, self._approved)
        self._backend = backend
        self._nursery = backend.nursery
        self._is_attached: dict[Page, bool] = {}  # every open page
        self._checks: dict[Page, NavigationCheck] = {}  # of those in which a call is running
        self._interceptors: dict[Page | None, Interceptor] = {}  # None for the whole browser
        self._updates: list[Sent[Any]] = []  # of their patterns, the last that were sent
        self._private_hosts: list[str] = []  # the last that the browser was sent to
        self._reported: set[Origin] = set()

    async def guard(self, connection: Connection) -> None:
        self._is_attached.clear()
        self._interceptors.clear()
        connection.on_navigation_request.append(self._on_navigation_request)
        connection.on_page.append(self._on_page)
        if self._backend.owns_browser and (interceptor := await connection.interceptor()):
            await self._enforce(None, interceptor)

    def _on_page(self, page: Page) -> None:
        async def attach() -> None:
            with suppress(BrowserError):
                await self.attach(page)

        def forget() -> None:
            self.sign_ins.forget(page)
            self._is_attached.pop(page, None)
            self._interceptors.pop(page, None)

        self._is_attached[page] = False
        page.on_closed.append(forget)
        self._nursery.start_soon(attach)

    async def attach(self, page: Page) -> None:
        """Returns once the page's requests pass the guard."""
        if self._is_attached.get(page):
            return
        await page.connected()
        if self.policy.has_lists and not self._backend.has_proxy:
            await page.interceptor.block_sockets(self.policy.socket_rules())
        if not self._backend.owns_browser:
            await self._enforce(page, page.interceptor)
        if page in self._is_attached:
            self._is_attached[page] = True

    async def _enforce(self, page: Page | None, interceptor: Interceptor) -> None:
        self._interceptors[page] = interceptor
        await interceptor.pause(self._patterns(), self._on_paused).result()

    def forbid(self, ports: tuple[int, ...]) -> None:
        """These are the service's own."""
        self.policy.own_ports = ports
        self._update()

    def _update(self) -> None:
        self._updates = [each.pause(self._patterns(), self._on_paused) for each in self._interceptors.values()]

    @contextmanager
    def during_call(self, page: Page, call: Call) -> Iterator[NavigationCheck]:
        check = self._checks[page] = NavigationCheck(call)
        try:
            yield check
        finally:
            del self._checks[page]
            for waiting in check.waits:
                waiting.cancel()
            if check.has_credentials:
                page.interceptor.offer(None)

    async def authenticate(self, page: Page, credentials: Credentials) -> None:
        """Until the running call ends."""
        self._checks[page].has_credentials = True
        await page.interceptor.offer(credentials).result()

    async def excuse_certificate(self, page: Page, origin: Origin) -> None:
        def on_refused(asked: Origin | None, error: LoadError) -> None:
            if (check := self._checks.get(page)) and asked == _destination(page):  # the browser only says it gave up
                check.refusal = Refusal("TOOL_ERROR", f"{asked} did not load: {error.meaning}")

        await page.interceptor.excuse_certificate(origin, on_refused)

    async def locate(self, origin: Origin) -> None:
        """Before a page of this origin is opened or read: find out which network it is on."""
        if self.policy.needs_lookup(origin):
            await self._arrivals.wait()
            # Where every origin needs `site`, not even its name leaves before the person has answered.
            if not self.policy.networks.of(origin.host) and not self.policy.is_personal:
                await self._resolver.look_up(origin.host)
        if self._loopback.adjust(origin, (url for page in self._is_attached for url in page.frame_urls)):
            self._update()

    def _on_navigation_request(self, request: Request) -> None:
        if origin := origin_in(request.url):
            if self._backend.has_proxy:
                self._loopback.note_navigation(request)
                self._nursery.start_soon(self.locate, origin)
            elif self.policy.needs_lookup(origin):
                self._nursery.start_soon(self._arrivals.note, request, origin)

    async def require_site(self, call: Call, origin: Origin) -> None:
        for check in self._checks.values():
            if check.call is call and check.refusal and origin in check.asking:
                raise check.refusal  # the person has just answered
        await self._approved.require(call, origin)
        if self.policy.is_private(origin):
            self._note_private_host(origin.host)

    def true_error(self, error: LoadError, url: str) -> LoadError:
        """The proxy cannot tell the browser why a connection failed."""
        is_unknown = error.is_from_proxy and (origin := origin_in(url)) and self._resolver.is_unknown(origin.host)
        return UNKNOWN_NAME if is_unknown else error

    async def may_connect(self, host: str, port: int) -> list[str]:
        """The addresses that a bare connection may be made to. Its scheme cannot be seen."""
        host = f"[{host}]" if ":" in host else host
        schemes = {80: ["http"], 443: ["https"]}.get(port, ["http", "https"])
        origins = [origin for scheme in schemes if (origin := origin_in(f"{scheme}://{host}:{port}"))]
        origins = [] if any(map(self.policy.blocks, origins)) else [o for o in origins if not self.policy.forbids(o)]
        if not origins:
            return []
        addresses = await self._resolver.addresses(origins[0].host)
        if all(map(self._reason_to_block, origins)):
            self._note_private_host(origins[0].host)
            await self._hold_connection(origins)
            return addresses if any(origin in self._approved for origin in origins) else []
        if self.policy.networks.of(origins[0].host) == "public":
            # A page may come over it sooner than the event that announces one.
            if self._loopback.adjust(origins[0], []):
                self._update()
            with trio.move_on_after(timing.PATTERN_UPDATE_S), suppress(BrowserError):
                for update in self._updates:
                    await update.result()
        return addresses

    async def _hold_connection(self, origins: list[Origin]) -> None:
        """Ask the person if a call is taking its tab there. The connection comes before the event that says so."""
        with trio.move_on_after(timing.NAVIGATION_START_S):
            while self._checks and not any(_destination(page) in origins for page in self._checks):
                await trio.sleep(timing.NAVIGATION_START_S / 50)
        for page, check in list(self._checks.items()):
            if (origin := _destination(page)) and origin in origins:
                if not await self._is_approved(check, origin):
                    self._approved.discard(origin)
                    await page.commands.stop_loading()  # or the tab would show an error page
                return
        if reason := self._reason_to_block(origins[0]):
            self._report(origins[0], reason, is_page=False)

    def _note_private_host(self, host: str) -> None:
        """Its requests are paused from now on, because the proxy does not see those on an open connection."""
        if host not in self._private_hosts and self._backend.has_proxy:
            self._private_hosts = [host, *self._private_hosts][:PRIVATE_HOSTS_PAUSED_MAX]
            self._update()

    def _reason_to_block(self, origin: Origin) -> str | None:
        if reason := self.policy.forbids(origin):
            return reason
        if self.policy.needs_site_to_reach(origin) and origin not in self._approved:
            return "it leads to a private-network address; browser_navigate to it asks the person"
        return None

    def _patterns(self) -> Patterns:
        policy = self.policy
        if not self._backend.has_proxy:
            return policy.patterns(OTHER_STARTS)
        # Any pattern sends every request through the browser's main process, which costs each about a millisecond.
        is_needed = policy.has_lists or policy.is_personal or policy.own_ports or self._private_hosts
        loopback = self._loopback.patterns()
        return policy.patterns(self._private_hosts) + loopback if is_needed or loopback else []

    def _on_paused(self, request: PausedRequest) -> None:
        if request.origin is None:
            request.release()
        elif self.policy.needs_lookup(request.origin):
            self._nursery.start_soon(self._look_up_and_decide, request, request.origin)
        else:
            self._decide(request, request.origin)

    async def _look_up_and_decide(self, request: PausedRequest, origin: Origin) -> None:
        await self._resolver.look_up(origin.host)
        self._decide(request, origin)

    def _decide(self, request: PausedRequest, origin: Origin) -> None:
        page = next((page for page in self._is_attached if page.navigation.frame_id == request.frame_id), None)
        navigating = page if request.is_document else None
        check = navigating and self._checks.get(navigating)
        if reason := self.policy.forbids(origin):
            if check:
                check.refusal = forbidden(origin, reason)
        elif navigating and self.sign_ins.lets_through(navigating, request, origin):
            return request.release()
        elif check and self.policy.needs_site(origin):
            return self._nursery.start_soon(self._hold_request, request, origin, check)
        elif not request.is_document and self._loopback.stops(origin, request.headers, page.url if page else ""):
            reason = "a public page may not send requests to this computer"
        elif not (reason := self._reason_to_block(origin)):
            return request.release()
        if not check:
            self._report(origin, reason, request.is_document)
        return request.refuse(keeps_page=navigating is not None)

    async def _hold_request(self, request: PausedRequest, origin: Origin, check: NavigationCheck) -> None:
        if await self._is_approved(check, origin):
            self.sign_ins.note_hop(request, origin)
            request.release()
        else:
            request.refuse(keeps_page=True)

    async def _is_approved(self, check: NavigationCheck, origin: Origin) -> bool:
        if origin not in check.asking and check in self._checks.values():
            check.asking[origin] = trio.Event()
            try:
                with trio.CancelScope() as waiting:
                    check.waits.append(waiting)
                    await self.require_site(check.call, origin)
            except Refusal as refusal:
                check.refusal = refusal
            except ChannelClosed:
                return False
            finally:
                check.asking[origin].set()
        if origin in check.asking:
            await check.asking[origin].wait()
        is_running = check in self._checks.values()
        return is_running and not (check.refusal or check.call.halted)  # nothing leaves after a stop

    def _report(self, origin: Origin, reason: str, is_page: bool) -> None:
        notices = self._backend.notices
        if (is_page or origin not in self._reported) and len(notices.of_kind("blocked")) < BLOCKED_NAMED_MAX:
            self._reported.add(origin)
            notices.add_once(f"blocked a request to {origin}: {reason}", "blocked")


def _destination(page: Page) -> Origin | None:
    return origin_in(page.navigation.destination)
