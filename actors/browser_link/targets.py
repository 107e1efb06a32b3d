"""One session's tabs as CDP targets and sessions.

A host has one debugger connection per tab, and refuses to attach a second. Further sessions are therefore aliases of
the first: they share its state, and get the events of the domains that they have used.

The rules for a tab's requests are repeated in its cross-site frames and workers, which would otherwise escape them.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Raw, Struct

from .host_messages import Attached, Event

CONTEXT = "reins"
PAUSED_MAX = 10_000  # requests in one tab; one that the page gives up is never answered
RULES = frozenset(
    {"Fetch.enable", "Fetch.disable", "Network.emulateNetworkConditionsByRule", "Network.setBypassServiceWorker"}
)

Emit = Callable[[str, str, Any], None]  # a CDP session, an event and its parameters
Send = Callable[["Target", str, Raw], None]  # the link's own command, whose answer nobody needs


@dataclass(eq=False)
class Target:
    """A tab, or a frame or worker in it that has its own session."""

    id: str
    tab: int
    child: str  # the browser's name for the session; empty for the tab itself
    parent: "Target | None" = None
    sessions: list["Session"] = field(default_factory=list)  # Playwright's own comes first
    is_shared: bool = False  # a tab of the person's own
    # Of a tab only: the rules for its requests by method, and which child holds each request that they have paused.
    rules: dict[str, Raw] = field(default_factory=dict)
    paused: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Session:
    id: str
    target: Target
    parent: str  # the session that is told when this one ends
    is_alias: bool = False
    topics: set[str] = field(default_factory=set)


class _TargetInfo(Struct, rename="camel"):
    target_id: str


class _Child(Struct, rename="camel"):
    session_id: str
    target_info: _TargetInfo | None = None


class _Request(Struct, rename="camel"):
    request_id: str = ""


def topic_of(method: str) -> str:
    return "screencast" if "creencast" in method else method.partition(".")[0]


class Targets:
    def __init__(self, emit: Emit, send: Send) -> None:
        self.tabs: dict[int, Target] = {}
        self.sessions: dict[str, Session] = {}
        self._emit = emit
        self._send = send
        self._numbers = itertools.count(1)

    def find(self, target_id: object) -> Target | None:
        return next((each.target for each in self.sessions.values() if each.target.id == target_id), None)

    def add_tab(self, attached: Attached) -> None:
        if attached.tab in self.tabs or self.find(attached.target):
            return
        opener = self.tabs.get(attached.opener) if attached.opener is not None else None
        target = self.tabs[attached.tab] = Target(attached.target, attached.tab, "", is_shared=attached.is_shared)
        session = self._add(Session(f"tab-{next(self._numbers)}", target, ""))
        info = {"targetId": target.id, "type": "page", "title": "", "url": "", "attached": True}
        info |= {"browserContextId": CONTEXT} | ({"openerId": opener.id} if opener else {})
        self._emit(
            "", "Target.attachedToTarget", {"sessionId": session.id, "targetInfo": info, "waitingForDebugger": False}
        )

    def remove_tab(self, tab: int) -> None:
        self._remove(self.tabs.pop(tab))

    def add_alias(self, target: Target, parent: str) -> str:
        return self._add(Session(f"alias-{next(self._numbers)}", target, parent, is_alias=True)).id

    def end(self, session: Session) -> None:
        session.target.sessions.remove(session)
        del self.sessions[session.id]
        self._emit(
            session.parent, "Target.detachedFromTarget", {"sessionId": session.id, "targetId": session.target.id}
        )

    def route(self, session: Session, method: str, params: Raw) -> str:
        """Note a session's command, and return the child that must perform it."""
        target = session.target
        session.topics.add(topic_of(method))
        if target.parent is None and method in RULES:
            target.rules[method.replace(".disable", ".enable")] = params
            if method == "Fetch.disable":
                del target.rules["Fetch.enable"]
            for child in {each.target for each in self.sessions.values() if each.target.tab == target.tab} - {target}:
                self._send(child, method, params)
        elif target.paused and method.startswith("Fetch."):
            return target.paused.pop(msgspec.json.decode(params, type=_Request).request_id, "")
        return target.child

    def pass_on(self, event: Event) -> None:
        target = self._child(event.child, event.tab) if event.child else self.tabs[event.tab]
        if target is None:
            return
        if event.method.startswith("Target."):
            self._follow_children(target, event.method, event.params)
            return
        topic = topic_of(event.method)
        if topic == "Fetch" and target.parent:
            target = self.tabs[event.tab]
            target.paused[msgspec.json.decode(event.params, type=_Request).request_id] = event.child
            if len(target.paused) > PAUSED_MAX:
                del target.paused[next(iter(target.paused))]
        # Playwright would answer a paused request or a recorded frame that it never asked for.
        is_private = topic in ("Fetch", "screencast")
        for session in target.sessions:
            if topic in session.topics or not (session.is_alias or is_private):
                self._emit(session.id, event.method, event.params)

    def _child(self, session_id: str, tab: int) -> Target | None:
        session = self.sessions.get(session_id)
        return session.target if session and session.target.child == session_id and session.target.tab == tab else None

    def _follow_children(self, parent: Target, method: str, params: Raw) -> None:
        if method == "Target.attachedToTarget":
            child = msgspec.json.decode(params, type=_Child)
            if child.target_info and child.session_id and child.session_id not in self.sessions:
                target = Target(child.target_info.target_id, parent.tab, child.session_id, parent)
                self._add(Session(child.session_id, target, parent.sessions[0].id))
                # The child waits until Playwright lets it run.
                for rule, rule_params in self.tabs[parent.tab].rules.items():
                    self._send(target, rule, rule_params)
                self._emit(parent.sessions[0].id, method, params)
        elif method == "Target.detachedFromTarget":
            child = msgspec.json.decode(params, type=_Child)
            if gone := self._child(child.session_id, parent.tab):
                self._remove(gone)

    def _add(self, session: Session) -> Session:
        self.sessions[session.id] = session
        session.target.sessions.append(session)
        return session

    def _remove(self, target: Target) -> None:
        for child in {each.target for each in self.sessions.values() if each.target.parent is target}:
            self._remove(child)
        for session in reversed(list(target.sessions)):
            self.end(session)
