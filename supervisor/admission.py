"""The one path that every tool call takes: the state table, the journal, then its worker."""

import itertools
import secrets
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import msgspec
import trio
from msgspec import Raw

from ..protocol import states
from ..protocol.errors import Outcome, Refusal
from ..protocol.messages.broker import Alert, Ask
from ..protocol.messages.front import AwaitHold, RequireGrant, SubmitCall
from ..protocol.messages.worker import Approval, NeedGrant, PerformCall
from ..protocol.observations import Observation, Text
from ..protocol.system.channel import ChannelClosed, internal_fault
from ..protocol.tools import TOOLS
from .session import Flight, Session

if TYPE_CHECKING:
    from .service import Service

FLIGHTS_MAX = 64

T = TypeVar("T")


def service_stopping() -> Refusal:
    return Refusal("STOPPED", "The person is shutting the service down. Tell them where you are.")


class _Place(msgspec.Struct):
    """All that the supervisor reads of a reply."""

    place: str = ""


class Admission:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._numbers = itertools.count(1)
        self._run_id = secrets.token_hex(3)

    async def admit(self, session: Session, call: SubmitCall) -> Raw | Observation:
        if TOOLS[call.tool].performer == "supervisor":
            return await self._await_handback(session, call)
        try:
            flight = self._board(session, call.call, call.tool, call.expires_at)
        except Refusal as refusal:
            self._journal_end(session, call, "", refusal)
            raise
        return await self._outlasting_the_front(flight, partial(self._fly, session, flight, call))

    async def require(self, session: Session, request: RequireGrant) -> Approval:
        """A grant for a tool that the front performs. It is a flight, so that a stop ends the wait."""
        flight = self._board(session, request.need.call, request.need.grant, request.expires_at)
        try:
            with flight.scope:
                return await self.ask_broker(session, flight, request.need)
            raise flight.halted or Refusal("GRANT_PENDING", "The person has not answered yet. Try again.")
        finally:
            session.land(flight)

    async def watch(self, session: Session, request: AwaitHold) -> None:
        flight = self._board(session, request.call, request.tool, request.expires_at)
        try:
            with flight.scope:
                await trio.sleep_forever()
            raise flight.halted or Refusal("TIMEOUT", "The call ran out of time.")
        finally:
            session.land(flight)

    async def ask_broker(self, session: Session, flight: Flight, need: NeedGrant) -> Approval:
        broker = await self._service.broker.get()
        ask = Ask(session.info, msgspec.structs.replace(need, call=flight.front_call), flight.expires_at)
        return await broker.ask(ask, Approval)

    def _board(self, session: Session, front_call: int, name: str, expires_at: float) -> Flight:
        session.awaits_handback = session.hold == "taken_over"
        states.step(session.state, "call")
        if self._service.is_stopping:
            raise service_stopping()
        if len(session.flights) >= FLIGHTS_MAX:
            raise Refusal("BUSY", f"{FLIGHTS_MAX} calls are already running in this session. Wait for one to end.")
        if expires_at <= time.monotonic():
            raise Refusal("TIMEOUT", "The call ran out of time before it started. Try again.")
        flight = Flight(next(self._numbers), front_call, name, expires_at)
        session.board(flight)
        return flight

    async def _outlasting_the_front(self, flight: Flight, fly: Callable[[], Awaitable[T]]) -> T:
        """If the front cancels or dies, the flight is halted but still lands, so that its outcome is recorded."""
        send, receive = trio.open_memory_channel[T | Refusal](1)

        async def run() -> None:
            try:
                send.send_nowait(await fly())
            except Refusal as refusal:
                send.send_nowait(refusal)
            except Exception as error:
                self._service.report_fault(error)
                send.send_nowait(internal_fault(error))

        self._service.pool.nursery.start_soon(run)
        try:
            result = await receive.receive()
        except trio.Cancelled:
            flight.halt(Refusal("STOPPED", "The client cancelled this call."), is_abandoned=True)
            raise
        if isinstance(result, Refusal):
            raise result
        return result

    async def _fly(self, session: Session, flight: Flight, call: SubmitCall) -> Raw | Observation:
        step = f"{self._run_id}-{flight.number}"
        started = time.monotonic()
        try:
            reply = await self._perform(session, flight, call, step)
        except Refusal as refusal:
            self._journal_end(session, call, step, refusal, started)
            session.awaits_handback |= refusal.code == "TAKEN_OVER"
            if flight.worker and flight.worker.is_alive and (note := session.losses.pop(flight.worker.kind, "")):
                refusal.message = f"{note} {refusal.message}"
            raise
        else:
            place = msgspec.msgpack.decode(reply, type=_Place).place
            session.place = place or session.place
            self._journal_end(session, call, step, None, started, place)
            if flight.worker and (note := session.losses.pop(flight.worker.kind, "")):
                return msgspec.structs.replace(msgspec.msgpack.decode(reply, type=Observation), preface=note)
            return reply
        finally:
            session.land(flight)

    async def _perform(self, session: Session, flight: Flight, call: SubmitCall, step: str) -> Raw:
        tool = TOOLS[call.tool]
        journal = self._service.journal
        unknown: Outcome = "not_delivered" if tool.effect == "read" else "uncertain"
        with flight.scope:
            worker = await self._service.workers.get(session, tool.performer)
            await trio.lowlevel.checkpoint_if_cancelled()
            if tool.effect != "read" and not journal.append(
                "begin", session.id, call.tool, step=step, summary=call.summary
            ):
                raise Refusal("INTERNAL", f"{journal.problem}. Nothing is done unrecorded; tell the person.")
            flight.hand_to(worker)
            try:
                return await worker.request(PerformCall(flight.number, call.tool, call.arguments, call.expires_at), Raw)
            except ChannelClosed:
                if flight.halted and worker.was_dismissed:
                    raise Refusal(flight.halted.code, flight.halted.message, unknown) from None
                message = f"The {worker.kind} crashed during this call. The next call gets a fresh one."
                raise Refusal("ACTOR_CRASHED", message, unknown) from None
        if flight.worker is None:
            raise flight.halted or Refusal("TIMEOUT", f"The {tool.performer} did not start in time. Try again.")
        flight.worker.kill()
        reason = flight.halted or Refusal("TIMEOUT", "The call did not finish in time.")
        raise Refusal(reason.code, f"{reason.message} The {tool.performer} hung and was ended.", unknown)

    def _journal_end(
        self,
        session: Session,
        call: SubmitCall,
        step: str,
        refusal: Refusal | None,
        started: float | None = None,
        place: str = "",
    ) -> None:
        acts = TOOLS[call.tool].effect != "read"
        self._service.journal.append(
            "end",
            session.id,
            call.tool,
            step=step,
            summary=call.summary,
            outcome=refusal.outcome if refusal else "delivered" if acts else None,
            code=refusal.code if refusal else None,
            place=place,
            ms=None if started is None else round((time.monotonic() - started) * 1000),
        )

    async def _await_handback(self, session: Session, call: SubmitCall) -> Observation:
        if self._service.is_stopping:
            raise service_stopping()
        if session.state == "ready" and not session.awaits_handback:
            if session.info.settings.unattended:
                raise Refusal("GRANT_DENIED", "Nobody can take over, because the setting unattended is true.")
            session.help = call.summary or "The agent asks for your help."
            self._service.holds.hold("takeover", session.id, by="request_takeover")
            self._service.broker.tell(Alert(session.info, session.help))
        session.awaits_handback = True
        with trio.move_on_after(max(0, call.expires_at - time.monotonic())):
            await self._service.wait_until(lambda: session.hold != "taken_over" or self._service.is_stopping)
        if self._service.is_stopping:
            raise service_stopping()
        if session.hold == "taken_over":
            raise Refusal("TAKEN_OVER", "The person has not handed back yet. Call request_takeover to keep waiting.")
        session.awaits_handback = False
        states.step(session.state, "call")
        return Observation(
            [Text("The person handed back. Earlier refs are void: take a new snapshot to see what they did.")]
        )
