"""One session's CDP connection. To Playwright it is a whole browser, in which only that session's tabs exist."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import trio
from msgspec import Raw, Struct

from ...protocol.urls import BLANK
from .downloads import Downloads
from .sockets import Wire
from .targets import Session, Target, Targets, topic_of
from .wire import EMPTY, Answer, Attached, Detached, Downloading, Event, encode

if TYPE_CHECKING:
    from .host import Host

NO_SESSION = -32001
FAILED = -32000

# These stay within their tab, but for the methods below.
TAB_DOMAINS = frozenset(
    {"DOM", "Emulation", "Fetch", "IO", "Input", "Inspector", "Log", "Network", "Page", "Runtime", "Security"}
)
TAB_METHODS = frozenset({"Target.setAutoAttach", "Target.getTargetInfo", "Target.detachFromTarget"})
BROWSER_WIDE = frozenset(
    {
        "Network.clearBrowserCache",
        "Network.clearBrowserCookies",
        "Network.getAllCookies",
        "Page.close",
        "Page.setDownloadBehavior",
    }
)

# Not service workers: they serve the person's tabs too, and one that waits for a debugger would never start.
AUTO_ATTACH = Raw(
    b'{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, '
    b'"filter": [{"type": "iframe"}, {"type": "worker"}]}'
)


class Command(Struct, rename="camel"):
    id: int
    method: str
    params: Raw = EMPTY
    session_id: str = ""


class _Params(Struct, rename="camel"):
    """All that the link ever reads of a command's parameters."""

    target_id: str = ""
    session_id: str = ""
    url: str = BLANK
    guid: str = ""
    downloads: str = ""


class Denied(Exception):
    pass


_decode_command = msgspec.json.Decoder(Command).decode
_decode_params = msgspec.json.Decoder(_Params).decode


class Line:
    def __init__(self, session: str, host: "Host", wire: Wire, nursery: trio.Nursery) -> None:
        self.session = session
        self.wire = wire
        self.targets = Targets(self._emit, self._order)
        self.downloads = Downloads(self._emit, nursery)
        self._host = host
        self._browser_sessions = {""}
        self._claimer = ""  # the provider's own among those

    def receive(self, text: str | bytes) -> None:
        try:
            command = _decode_command(text)
        except (ValueError, RecursionError):
            self.wire.life.cancel()
            return
        try:
            if command.session_id in self._browser_sessions:
                self._as_browser(command, _decode_params(command.params))
            elif session := self.targets.sessions.get(command.session_id):
                self._in_tab(command, session)
            else:
                self._fail(command, "Session with given id not found.", NO_SESSION)
        except (Denied, ValueError) as error:
            self._fail(command, str(error))

    def take(self, news: Event | Attached | Detached | Downloading) -> None:
        match news:
            case Event():
                self.targets.pass_on(news)
            case Attached():
                self.targets.add_tab(news)
            case Detached():
                if news.is_evicted:
                    self._emit(self._claimer, "Reins.evicted", EMPTY)
                self.targets.remove_tab(news.tab)
            case Downloading():
                self.downloads.begin(news, self.targets.tabs[news.tab].id)

    def _in_tab(self, command: Command, session: Session) -> None:
        method = command.method
        topic = topic_of(method)
        if method in BROWSER_WIDE or not (method.partition(".")[0] in TAB_DOMAINS or method in TAB_METHODS):
            raise Denied(f"{method} reaches beyond the tab, so the link does not pass it on.")
        if topic == "Target" and _decode_params(command.params).target_id not in ("", session.target.id):
            raise Denied("No target with given id found")
        if method == "Page.navigate":
            url = _decode_params(command.params).url
            if url != BLANK and not url.lower().startswith(("http://", "https://")):
                raise Denied("Only http, https and about:blank open.")
        if session.is_alias and method.endswith(".disable") and topic != "Fetch":
            session.topics.discard(topic)  # the other sessions of this tab still need it
            self._reply(command, EMPTY)
            return
        if method == "Page.enable" and session.target.is_shared:
            self._emit(session.id, "Reins.shared", EMPTY)  # so the provider knows before the tab's first answer
        if method == "Target.setAutoAttach":
            command.params = AUTO_ATTACH
        child = self.targets.route(session, method, command.params)
        self._ask(command, "send", tab=session.target.tab, child=child, method=method, params=command.params)

    def _order(self, target: Target, method: str, params: Raw) -> None:
        self._host.ask(self, lambda _: None, "send", tab=target.tab, child=target.child, method=method, params=params)

    def _as_browser(self, command: Command, params: _Params) -> None:
        match command.method:
            case "Browser.getVersion":
                self._ask(command, "version")
            case "Target.setAutoAttach" | "Target.getTargetInfo" | "Runtime.runIfWaitingForDebugger":
                self._reply(command, EMPTY)
            case "Target.attachToBrowserTarget":
                self._browser_sessions.add(name := f"browser-{len(self._browser_sessions)}")
                self._reply(command, {"sessionId": name})
            case "Target.attachToTarget":
                alias = self.targets.add_alias(self._own(params.target_id), command.session_id)
                self._reply(command, {"sessionId": alias})
            case "Target.detachFromTarget":
                if (session := self.targets.sessions.get(params.session_id)) and session.is_alias:
                    self.targets.end(session)
                self._reply(command, EMPTY)
            case "Target.createTarget":
                self._ask(command, "open")
            case "Target.closeTarget":
                self._ask(command, "close", tab=self._own(params.target_id).tab)
            case "Browser.cancelDownload" if params.guid in self.downloads.running:
                self._ask(command, "cancel", download=params.guid)
            case "Browser.cancelDownload":
                self._reply(command, EMPTY)
            # The provider's own commands: the terms on which its tabs run, and taking those that the session has.
            case "Reins.setTerms":
                self._ask(command, "terms", terms=command.params)
            case "Reins.claim":
                self._claimer = command.session_id
                self.downloads.folder = Path(params.downloads)
                self._ask(command, "claim")
            case _:
                raise Denied(f"{command.method} acts on the whole browser, so the link does not pass it on.")

    def _own(self, target_id: str) -> Target:
        if target := self.targets.find(target_id):
            return target
        raise Denied("No target with given id found")

    def _ask(self, command: Command, kind: str, **fields: Any) -> None:
        self._host.ask(self, self._answering(command), kind, **fields)

    def _answering(self, command: Command) -> Callable[[Answer], None]:
        def answer(answer: Answer) -> None:
            if answer.error is None:
                self._reply(command, answer.result)
            else:
                self._fail(command, answer.error)

        return answer

    def _reply(self, command: Command, result: Any) -> None:
        self.wire.send(encode({"id": command.id, "sessionId": command.session_id, "result": result}))

    def _fail(self, command: Command, message: str, code: int = FAILED) -> None:
        error = {"code": code, "message": message}
        self.wire.send(encode({"id": command.id, "sessionId": command.session_id, "error": error}))

    def _emit(self, session_id: str, method: str, params: Any) -> None:
        self.wire.send(encode({"sessionId": session_id, "method": method, "params": params}))
