"""The one path that every tool call takes: the state table, the journal, then its worker."""

import itertools
import logging
import secrets
import time
from dataclasses import dataclass
from typing import Any

import msgspec
import trio
from msgspec import Raw

from ...protocol import states
from ...protocol.errors import Outcome, Refusal
from ...protocol.messages.broker import CheckGrant
from ...protocol.messages.front import AwaitHold, RequireGrant, SubmitCall
from ...protocol.messages.worker import Approval, NeedGrant, PerformCall
from ...protocol.observations import Observation
from ...protocol.system.channel import ChannelClosed, internal_fault
from ...protocol.tools import TOOLS
from .broker import Broker
from .holds import Holds
from .journal import Journal
from .session import ActiveCall, Session, service_stopping
from .workers import Workers

ACTIVE_CALLS_MAX = 64
_RUN_ID = secrets.token_hex(3)  # keeps this process's steps apart from earlier ones in the journal

_call_numbers = itertools.count(1)
log = logging.getLogger(__name__)


class _Place(msgspec.Struct):
    """All that the supervisor reads of a reply."""

    place: str = ""


@dataclass
class Admission:
    _nursery: trio.Nursery
    _stopping: trio.Event
    _journal: Journal
    _broker: Broker
    _workers: Workers
    _holds: Holds

    async def submit(self, session: Session, request: SubmitCall) -> Raw | Observation:
        if TOOLS[request.tool].performer == "supervisor":
            return await self._holds.request_takeover(session, request.summary, request.expires_at)
        try:
            call = self._admit(session, request.call, request.tool, request.expires_at)
        except Refusal as refusal:
            self._journal_end(session, request, refusal)
            raise
        send, receive = trio.open_memory_channel[Raw | Observation | Refusal](1)

        async def run() -> None:
            try:
                send.send_nowait(await self._run(session, call, request))
            except Refusal as refusal:
                send.send_nowait(refusal)
            except Exception as error:  # a bug met in one call must not end the service for the others
                log.exception("internal fault")
                send.send_nowait(internal_fault(error))

        # In a task of its own, so that its outcome is recorded even if the front cancels it or dies.
        self._nursery.start_soon(run)
        try:
            result = await receive.receive()
        except trio.Cancelled:
            call.halt(Refusal("STOPPED", "The client cancelled this call."), is_abandoned=True)
            raise
        if isinstance(result, Refusal):
            raise result
        return result

    def _admit(self, session: Session, front_call: int, name: str, expires_at: float) -> ActiveCall:
        session.awaits_handback = session.hold == "taken_over"
        states.next_state(session.state, "call")
        if self._stopping.is_set():
            raise service_stopping()
        if len(session.calls) >= ACTIVE_CALLS_MAX:
            raise Refusal("BUSY", f"{ACTIVE_CALLS_MAX} calls are already running in this session. Wait for one to end.")
        if expires_at <= time.monotonic():
            raise Refusal("TIMEOUT", "The call ran out of time before it started. Try again.")
        call = ActiveCall(next(_call_numbers), front_call, name, expires_at)
        session.start_call(call)
        return call

    async def _run(self, session: Session, call: ActiveCall, request: SubmitCall) -> Raw | Observation:
        step = f"{_RUN_ID}-{call.number}"
        try:
            reply = await self._send_to_worker(session, call, request, step)
        except Refusal as refusal:
            self._journal_end(session, request, refusal, step=step, ms=call.elapsed_ms)
            session.awaits_handback |= refusal.code == "TAKEN_OVER"
            if call.worker and call.worker.is_alive and (note := session.restart_notes.pop(call.worker.kind, "")):
                refusal.message = f"{note} {refusal.message}"
            raise
        else:
            place = msgspec.msgpack.decode(reply, type=_Place).place
            session.place = place or session.place
            self._journal_end(session, request, None, step=step, ms=call.elapsed_ms, place=place)
            if call.worker and (note := session.restart_notes.pop(call.worker.kind, "")):
                return msgspec.structs.replace(msgspec.msgpack.decode(reply, type=Observation), preface=note)
            return reply
        finally:
            session.finish_call(call)

    async def _send_to_worker(self, session: Session, call: ActiveCall, request: SubmitCall, step: str) -> Raw:
        tool = TOOLS[call.tool]
        acts = tool.effect != "read"
        outcome: Outcome = "uncertain" if acts else "not_delivered"  # if the worker gives no answer
        with call.scope:
            worker = await self._workers.get(session, tool.performer)
            await trio.lowlevel.checkpoint_if_cancelled()
            if acts and not self._journal.append("begin", session.id, call.tool, step=step, summary=request.summary):
                raise Refusal("INTERNAL", f"{self._journal.problem}. Nothing is done unrecorded; tell the person.")
            call.assign(worker)
            try:
                return await worker.request(
                    PerformCall(call.number, call.tool, request.arguments, call.expires_at), Raw
                )
            except ChannelClosed:
                if call.halted and worker.was_dismissed:
                    raise Refusal(call.halted.code, call.halted.message, outcome) from None
                message = f"The {worker.kind} crashed during this call. The next call gets a fresh one."
                raise Refusal("ACTOR_CRASHED", message, outcome) from None
        if call.worker is None:
            raise call.halted or Refusal("TIMEOUT", f"The {tool.performer} did not start in time. Try again.")
        call.worker.kill()
        reason = call.halted or Refusal("TIMEOUT", "The call did not finish in time.")
        raise Refusal(reason.code, f"{reason.message} The {tool.performer} hung and was ended.", outcome)

    def _journal_end(self, session: Session, request: SubmitCall, refusal: Refusal | None, **fields: Any) -> None:
        if refusal:
            fields |= {"outcome": refusal.outcome, "code": refusal.code}
        elif TOOLS[request.tool].effect != "read":
            fields["outcome"] = "delivered"
        self._journal.append("end", session.id, request.tool, summary=request.summary, **fields)

    async def grant_for_worker(self, session: Session, need: NeedGrant) -> Approval:
        if need.call not in session.calls:
            raise Refusal("STOPPED", "The call has already ended.")
        return await self._ask_broker(session, session.calls[need.call], need)

    async def grant_for_front(self, session: Session, request: RequireGrant) -> Approval:
        """The wait counts as an active call, so that a stop ends it."""
        call = self._admit(session, request.need.call, request.need.grant, request.expires_at)
        try:
            with call.scope:
                return await self._ask_broker(session, call, request.need)
            raise call.halted or Refusal("GRANT_PENDING", "The person has not answered yet. Try again.")
        finally:
            session.finish_call(call)

    async def await_hold(self, session: Session, request: AwaitHold) -> None:
        call = self._admit(session, request.call, request.tool, request.expires_at)
        try:
            with call.scope:
                await trio.sleep_forever()
            raise call.halted or Refusal("TIMEOUT", "The call ran out of time.")
        finally:
            session.finish_call(call)

    async def _ask_broker(self, session: Session, call: ActiveCall, need: NeedGrant) -> Approval:
        need = msgspec.structs.replace(need, call=call.front_call)
        return await self._broker.ask(CheckGrant(session.info, need, call.expires_at), Approval)
