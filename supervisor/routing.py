"""What the supervisor does with each message. A caller is known by its channel, never by what it claims."""

from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import trio
from msgspec import Raw

from ..protocol.errors import Refusal
from ..protocol.messages.broker import Allow, Arrived, Deny, Listing, OpenConsole, Revoke, Waiting
from ..protocol.messages.console import Changed, Listen, ToBrowser, Watching
from ..protocol.messages.control import AwaitHost, Command, Resume, Stop, Takeover
from ..protocol.messages.desktop import AwaitQuiet
from ..protocol.messages.front import AwaitHold, AwaitingApproval, Introduce, RequireGrant, SubmitCall
from ..protocol.messages.provider import NeedLink, PersonInput, Quarantined
from ..protocol.messages.worker import NeedGrant, TabNumbered
from .actor import Actor
from .session import Session
from .status import describe

if TYPE_CHECKING:
    from .service import Service

COMMAND_DEADLINE_S = 30
CLIENT_NAME_CHARS_MAX = 80
CONSOLE_PAUSE_S = 0.05


async def route(service: "Service", actor: Actor, message: Any) -> Any:
    """The actor's outbox in the table of children has already limited what `message` can be."""
    if actor.session:
        return await _from_session(service, actor.session, message)
    if actor.kind == "browser-link":
        service.link.check(message)
    match message:
        case Listing():
            service.set_listing(message)
        case Waiting():
            if session := service.sessions.get(message.session):
                session.front.tell(AwaitingApproval(message.call, message.request))
        case Watching():
            service.console_is_watched = message.is_watched
            service.changed()
        case ToBrowser():
            return await _to_browser(service, message)
        case _:
            return await obey(service, message)
    return None


async def _from_session(service: "Service", session: Session, message: Any) -> Any:
    match message:
        case SubmitCall():
            return await service.admission.admit(session, message)
        case RequireGrant():
            return await service.admission.require(session, message)
        case AwaitHold():
            await service.admission.watch(session, message)
        case NeedGrant():
            if message.call not in session.flights:
                raise Refusal("STOPPED", "The call has already ended.")
            return await service.admission.ask_broker(session, session.flights[message.call], message)
        case TabNumbered():
            service.memory.record_tab(session.id, message.number)
        case Quarantined():
            return await (await service.broker.get()).ask(Arrived(session.info, message), type(None))
        case NeedLink():
            return await service.link.open_line(session)
        case AwaitQuiet():
            await service.wait_until(lambda: not any(pending.expires_at for pending in service.listing.pending))
        case Introduce():
            session.client = message.client[:CLIENT_NAME_CHARS_MAX]
            service.changed()
        case Allow() | Deny():
            if not any(
                pending.id == message.id and pending.session == session.id for pending in service.listing.pending
            ):
                raise Refusal("INVALID_ARGUMENT", "This session has no such request.")
            return await obey(service, message)
    return None


async def obey(service: "Service", command: Command | OpenConsole | AwaitHost) -> str:
    """Carry out the person's command, and say what happened."""
    with trio.move_on_after(COMMAND_DEADLINE_S):
        match command:
            case Stop():
                return service.holds.hold("stop", command.session)
            case Takeover():
                return service.holds.hold("takeover", command.session)
            case Resume():
                return await service.holds.resume(command.session, command.keep_login)
            case Allow() | Deny() | Revoke():
                said = await (await service.broker.get()).ask(command, str)
                service.journal.append("control", "", type(command).__name__.lower(), summary=said)
                return said
            case AwaitHost():
                return await service.link.await_host(command)
            case OpenConsole():
                return await _open_console(service)
    raise Refusal("TIMEOUT", f"The service got no answer from its actor within {COMMAND_DEADLINE_S} s. Try again.")


async def _open_console(service: "Service") -> str:
    async def keep_informed(console: Actor) -> None:
        while console.is_alive:
            change = service.next_change
            if service.console_is_watched:
                console.channel.tell(Changed(describe(service)))
            await change.wait()
            await trio.sleep(CONSOLE_PAUSE_S)

    async def prepare(console: Actor) -> None:
        service.console_is_watched = False
        service.workers.forbid_port(urlsplit(await console.ask(Listen(), str)).port or 0)
        service.pool.nursery.start_soon(keep_informed, console)

    return await (await service.console.get(prepare)).ask(Listen(), str)


async def _to_browser(service: "Service", message: ToBrowser) -> Raw | None:
    session = service.sessions.get(message.session)
    if isinstance(message.request, PersonInput) and not (session and session.state == "taken_over"):
        raise Refusal("INVALID_ARGUMENT", "Take the session over before using its page.")
    provider = session and session.provider.actor
    return await provider.ask(message.request, Raw) if provider else None
