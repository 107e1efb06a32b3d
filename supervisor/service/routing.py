"""Passes each message from an actor, and each command from the person, to the part that handles it."""

from dataclasses import dataclass
from typing import Any

import trio

from ...protocol.errors import Refusal
from ...protocol.messages.broker import Allow, CallWaiting, Deny, DownloadArrived, GrantListing, OpenConsole, Revoke
from ...protocol.messages.console import ToBrowser, Watching
from ...protocol.messages.control import AwaitHost, Command, Resume, Stop, Takeover
from ...protocol.messages.desktop import AwaitNoPrompt
from ...protocol.messages.front import AwaitHold, AwaitingApproval, ClientNamed, RequireGrant, SubmitCall
from ...protocol.messages.provider import NeedLink, Quarantined
from ...protocol.messages.worker import NeedGrant, TabNumbered
from .admission import Admission
from .broker import Broker
from .console import Console
from .holds import Holds
from .journal import Journal
from .link import Link
from .processes.actor import Actor
from .session import Session, Sessions
from .state_store import StateStore

COMMAND_DEADLINE_S = 30


@dataclass
class Router:
    _sessions: Sessions
    _store: StateStore
    _journal: Journal
    _broker: Broker
    _holds: Holds
    _link: Link
    _console: Console
    _admission: Admission

    async def route(self, actor: Actor, message: Any) -> Any:
        """A caller is known by its channel, never by what it claims. The channel has checked the message's type."""
        if actor.session_id is None:
            return await self._from_shared_actor(actor, message)
        if actor.session_id not in self._sessions:  # an actor can outlast its session by a moment
            raise Refusal("STOPPED", "The client has left.")
        return await self._from_session(self._sessions[actor.session_id], message)

    async def _from_session(self, session: Session, message: Any) -> Any:
        match message:
            case SubmitCall():
                return await self._admission.submit(session, message)
            case RequireGrant():
                return await self._admission.grant_for_front(session, message)
            case NeedGrant():
                return await self._admission.grant_for_worker(session, message)
            case AwaitHold():
                await self._admission.await_hold(session, message)
            case TabNumbered():
                self._store.record_tab(session.id, message.number)
            case Quarantined():
                await self._broker.ask(DownloadArrived(session.info, message), type(None))
            case NeedLink():
                return await self._link.ticket_for(session)
            case AwaitNoPrompt():
                await self._broker.wait_until_no_call_waits()
            case ClientNamed():
                session.set_client_name(message.client)
            case Allow() | Deny():
                if not any(request.id == message.id for request in self._broker.requests_of(session)):
                    raise Refusal("INVALID_ARGUMENT", "This session has no such request.")
                return await self.run_command(message)
        return None

    async def _from_shared_actor(self, actor: Actor, message: Any) -> Any:
        if actor.kind == "browser-link":
            self._link.check_command(message)
        match message:
            case GrantListing():
                self._broker.set_listing(message)
            case CallWaiting():
                if session := self._sessions.get(message.session):
                    session.front.tell(AwaitingApproval(message.call, message.request))
            case Watching():
                self._console.set_watched(message.is_watched)
            case ToBrowser():
                return await self._console.pass_to_browser(message)
            case _:
                return await self.run_command(message)
        return None

    async def run_command(self, command: Command | OpenConsole | AwaitHost) -> str:
        """Carry out the person's command, and say what happened."""
        with trio.move_on_after(COMMAND_DEADLINE_S):
            match command:
                case Stop():
                    return self._holds.hold("stop", command.session)
                case Takeover():
                    return self._holds.hold("takeover", command.session)
                case Resume():
                    return await self._holds.resume(command.session, command.keep_login)
                case Allow() | Deny() | Revoke():
                    said = await self._broker.ask(command, str)
                    self._journal.append("control", "", type(command).__name__.lower(), summary=said)
                    return said
                case AwaitHost():
                    return await self._link.await_host(command)
                case OpenConsole():
                    return await self._console.url()
        raise Refusal("TIMEOUT", f"The service got no answer from its actor within {COMMAND_DEADLINE_S} s. Try again.")
