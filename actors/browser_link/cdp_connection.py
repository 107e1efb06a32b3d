"""One session's CDP connection. To Playwright it is a whole browser, in which only that session's tabs exist."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import trio
from msgspec import Raw, Struct

from ...protocol.urls import BLANK
from .downloads import Downloads
from .host_messages import EMPTY, Answer, Detached, Downloading, Event
from .peer import Peer
from .targets import Session, Target, Targets, topic_of

NO_SESSION = -32001
FAILED = -32000

# These affect only their tab, apart from the methods in BROWSER_WIDE.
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


class Denied(ValueError):
    pass


_decode_command = msgspec.json.Decoder(Command).decode
_decode_params = msgspec.json.Decoder(_Params).decode


class CdpConnection:
    def __init__(self, session: str, ask_host: Callable[..., None], peer: Peer, nursery: trio.Nursery) -> None:
        self.session = session
        self.peer = peer
        self.targets = Targets(self._emit, self._send_own)
        self.downloads = Downloads(self._emit, nursery)
        self._ask_host = ask_host  # Host.ask, for this session
        self._browser_sessions = {""}
        self._provider_session = ""  # one of those

    def receive(self, text: str | bytes) -> None:
        try:
            command = _decode_command(text)
        except (ValueError, RecursionError):
            self.peer.scope.cancel()
            return
        try:
            if command.session_id in self._browser_sessions:
                self._as_browser(command, _decode_params(command.params))
            elif session := self.targets.sessions.get(command.session_id):
                self._in_tab(command, session)
            else:
                self._fail(command, "Session with given id not found.", NO_SESSION)
        except ValueError as error:
            self._fail(command, str(error))

    def on_tab_message(self, message: Event | Detached | Downloading) -> None:
        match message:
            case Event():
                self.targets.pass_on(message)
            case Detached():
                if message.is_evicted:
                    self._emit(self._provider_session, "Reins.evicted", EMPTY)
                self.targets.remove_tab(message.tab)
            case Downloading():
                self.downloads.begin(message, self.targets.tabs[message.tab].id)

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
            self._reply(command)
            return
        if method == "Page.enable" and session.target.is_shared:
            self._emit(session.id, "Reins.shared", EMPTY)  # so the provider knows before the tab's first answer
        if method == "Target.setAutoAttach":
            command.params = AUTO_ATTACH
        child = self.targets.route(session, method, command.params)
        self._ask(command, "send", tab=session.target.tab, child=child, method=method, params=command.params)

    def _send_own(self, target: Target, method: str, params: Raw) -> None:
        self._ask_host(None, "send", tab=target.tab, child=target.child, method=method, params=params)

    def _as_browser(self, command: Command, params: _Params) -> None:
        match command.method:
            case "Browser.getVersion":
                self._ask(command, "version")
            case "Target.setAutoAttach" | "Target.getTargetInfo" | "Runtime.runIfWaitingForDebugger":
                self._reply(command)
            case "Target.attachToBrowserTarget":
                self._browser_sessions.add(name := f"browser-{len(self._browser_sessions)}")
                self._reply(command, {"sessionId": name})
            case "Target.attachToTarget":
                alias = self.targets.add_alias(self._target(params.target_id), command.session_id)
                self._reply(command, {"sessionId": alias})
            case "Target.detachFromTarget":
                if (session := self.targets.sessions.get(params.session_id)) and session.is_alias:
                    self.targets.end(session)
                self._reply(command)
            case "Target.createTarget":
                self._ask(command, "open")
            case "Target.closeTarget":
                self._ask(command, "close", tab=self._target(params.target_id).tab)
            case "Browser.cancelDownload" if params.guid in self.downloads.running:
                self._ask(command, "cancel", download=params.guid)
            case "Browser.cancelDownload":
                self._reply(command)
            # The provider's own commands: the settings for new tabs, and attaching the tabs that the session has.
            case "Reins.setTerms":
                self._ask(command, "terms", terms=command.params)
            case "Reins.claim":
                self._provider_session = command.session_id
                self.downloads.folder = Path(params.downloads)
                self._ask(command, "claim")
            case _:
                raise Denied(f"{command.method} acts on the whole browser, so the link does not pass it on.")

    def _target(self, target_id: str) -> Target:
        if target := self.targets.find(target_id):
            return target
        raise Denied("No target with given id found")

    def _ask(self, command: Command, kind: str, **fields: Any) -> None:
        def on_answer(answer: Answer) -> None:
            if answer.error is None:
                self._reply(command, answer.result)
            else:
                self._fail(command, answer.error)

        self._ask_host(on_answer, kind, **fields)

    def _reply(self, command: Command, result: Any = EMPTY) -> None:
        self.peer.send({"id": command.id, "sessionId": command.session_id, "result": result})

    def _fail(self, command: Command, message: str, code: int = FAILED) -> None:
        error = {"code": code, "message": message}
        self.peer.send({"id": command.id, "sessionId": command.session_id, "error": error})

    def _emit(self, session_id: str, method: str, params: Any) -> None:
        self.peer.send({"sessionId": session_id, "method": method, "params": params})
