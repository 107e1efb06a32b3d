"""Pausing requests before they leave, and answering HTTP challenges and bad certificates."""

from collections.abc import Callable
from typing import Any, NamedTuple

from playwright.async_api import CDPSession

from ....protocol.urls import Origin
from ..policy.origins import origin_in
from .bridge import Sent, wait
from .load_errors import LoadError

Patterns = list[dict[str, str]]
OnBadCertificate = Callable[[Origin | None, LoadError], None]


class Credentials(NamedTuple):
    origin: Origin
    username: str
    password: str


class PausedRequest:
    def __init__(self, session: CDPSession, event: Any) -> None:
        self.id: str = event["requestId"]
        self.redirected_from: str = event.get("redirectedRequestId", "")
        self.frame_id: str | None = event.get("frameId")
        self.origin = origin_in(event["request"]["url"])
        self.headers: dict[str, str] = event["request"]["headers"]
        self.is_document: bool = event["resourceType"] == "Document"
        self._session = session

    def release(self) -> None:
        Sent(self._session.send("Fetch.continueRequest", {"requestId": self.id}))

    def refuse(self, *, keeps_page: bool) -> None:
        """An aborted navigation leaves the tab on its page, where a blocked one would show an error page."""
        reason = "Aborted" if keeps_page else "BlockedByClient"
        Sent(self._session.send("Fetch.failRequest", {"requestId": self.id, "errorReason": reason}))


class Interceptor:
    """For one tab, or for the whole browser."""

    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._patterns: Patterns = []
        self._on_paused: Callable[[PausedRequest], None] = PausedRequest.release
        self._credentials: Credentials | None = None
        self._challenged: set[str] = set()
        self._excused: set[Origin] = set()
        session.on("Fetch.requestPaused", lambda event: self._on_paused(PausedRequest(session, event)))
        session.on("Fetch.authRequired", self._on_challenge)

    def pause(self, patterns: Patterns, on_paused: Callable[[PausedRequest], None]) -> Sent[Any]:
        self._patterns, self._on_paused = patterns, on_paused
        return self._update()

    async def block_sockets(self, rules: dict[str, Any]) -> None:
        """Neither a WebSocket nor what a service worker passes on is ever paused."""
        await wait(self._session.send("Network.emulateNetworkConditionsByRule", rules))
        await wait(self._session.send("Network.setBypassServiceWorker", {"bypass": True}))

    def offer(self, credentials: Credentials | None) -> Sent[Any]:
        """Answer their origin's HTTP challenge with them, or stop that. The browser remembers an answer."""
        self._credentials = credentials
        self._challenged.clear()
        return self._update()

    async def excuse_certificate(self, origin: Origin, on_refused: OnBadCertificate) -> None:
        """For this origin only. The browser's plain switch would excuse every origin."""
        if not self._excused:
            self._session.on("Security.certificateError", lambda event: self._on_certificate_error(event, on_refused))
            await wait(self._session.send("Security.enable"))
            await wait(self._session.send("Security.setOverrideCertificateErrors", {"override": True}))
        self._excused.add(origin)

    def _update(self) -> Sent[Any]:
        if self._credentials:
            patterns = [*self._patterns, {"urlPattern": f"{self._credentials.origin}/*"}]
            return Sent(self._session.send("Fetch.enable", {"patterns": patterns, "handleAuthRequests": True}))
        if self._patterns:
            return Sent(self._session.send("Fetch.enable", {"patterns": self._patterns}))
        return Sent(self._session.send("Fetch.disable"))

    def _on_challenge(self, event: Any) -> None:
        """A second one for the same request means that the credentials were wrong."""
        given, request_id = self._credentials, event["requestId"]
        if not given or event["authChallenge"].get("source") == "Proxy":
            answer = {"response": "Default"}
        elif given.origin != origin_in(event["request"]["url"]) or request_id in self._challenged:
            answer = {"response": "CancelAuth"}
        else:
            self._challenged.add(request_id)
            answer = {"response": "ProvideCredentials", "username": given.username, "password": given.password}
        Sent(self._session.send("Fetch.continueWithAuth", {"requestId": request_id, "authChallengeResponse": answer}))

    def _on_certificate_error(self, event: Any, on_refused: OnBadCertificate) -> None:
        origin = origin_in(event["requestURL"])
        action = "continue" if origin in self._excused else "cancel"
        if action == "cancel":
            on_refused(origin, LoadError(event["errorType"]))
        Sent(self._session.send("Security.handleCertificateError", {"eventId": event["eventId"], "action": action}))
