"""How a worker performs a tool call: its deadline, halting, grants, and a truthful outcome."""

import hashlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec
import trio

from ...protocol.errors import Outcome, Refusal
from ...protocol.grants import Grant
from ...protocol.messages.worker import Approval, HaltCall, NeedGrant, PerformCall
from ...protocol.observations import Observation
from ...protocol.settings import Settings
from ...protocol.system.channel import Channel, internal_fault
from ...protocol.tools import TOOLS
from .redaction import redactor

# A halted call that has sent input gets this long to confirm it and see the result.
SETTLE_GRACE_S = 2.5

log = logging.getLogger(__name__)


class Call:
    """One tool call in its worker. A stop, a cancel or the deadline reaches its handler as Trio cancellation."""

    def __init__(self, request: PerformCall, channel: Channel, settings: Settings) -> None:
        self.outcome: Outcome = "not_delivered"
        self.deadline = trio.current_time() + request.expires_at - time.monotonic()
        self.scope = trio.CancelScope(deadline=self.deadline)
        self.halted: Refusal | None = None
        self._is_abandoned = False
        self.request = request
        self.channel = channel
        self._settings = settings
        self._approvals: dict[tuple[Any, ...], Approval] = {}

    @property
    def remaining_s(self) -> float:
        return max(0, self.deadline - trio.current_time())

    @property
    def has_unseen_effect(self) -> bool:
        """The agent cannot know what its input did, so it must observe before it acts again."""
        return self.outcome == "uncertain" or (self._is_abandoned and self.outcome == "delivered")

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Wrap each piece of input, from sending it to its confirmation. After a halt no further piece starts.

        Leaving by an exception makes the outcome `uncertain`, unless it is a Refusal raised in the block: its own
        `outcome` then speaks for this piece.
        """
        if self.halted:
            raise self.halted
        if self.scope.cancel_called:
            raise self.too_slow()
        before, self.outcome = self.outcome, "uncertain"
        try:
            yield
        except Refusal as refusal:
            self.outcome = before if refusal.outcome == "not_delivered" else refusal.outcome
            raise
        self.outcome = "uncertain" if before == "uncertain" else "delivered"

    async def require(self, grant: Grant, scope: str, **fields: Any) -> Approval:
        """Returns once the grant is given, or raises GRANT_DENIED or GRANT_PENDING. `fields` are NeedGrant's."""
        need = NeedGrant(self.request.call, grant, scope, **fields)
        if need.is_allowed_by(self._settings.grants):
            return Approval()
        digest = hashlib.sha256(need.detail.encode(errors="replace")).hexdigest()
        need = msgspec.structs.replace(need, detail=redactor.apply(need.detail), digest=digest)
        key = msgspec.structs.astuple(need)
        if key not in self._approvals:
            self._approvals[key] = await self.channel.ask(need, Approval)
        return self._approvals[key]

    def halt(self, halt: HaltCall) -> None:
        self.halted = Refusal(halt.code, halt.message)
        self._is_abandoned |= halt.is_abandoned
        grace_s = 0 if self.outcome == "not_delivered" else SETTLE_GRACE_S
        self.scope.deadline = min(self.scope.deadline, trio.current_time() + grace_s)

    def too_slow(self) -> Refusal:
        limit_ms = self._settings.tool_call_timeout_ms
        return Refusal("TIMEOUT", f"The call did not finish within {limit_ms} ms. Observe again before going on.")


CallT = TypeVar("CallT", bound=Call)


class Calls:
    """The calls that one worker is performing."""

    def __init__(self) -> None:
        self._running: dict[int, Call] = {}

    async def run(self, call: CallT, perform: Callable[[CallT, Any], Awaitable[Observation]]) -> Observation:
        """Hand `perform` the decoded tool. Whatever comes of it is redacted, and a Refusal has the true outcome."""
        request = call.request
        self._running[request.call] = call
        try:
            with call.scope:
                tool = msgspec.msgpack.decode(request.arguments, type=TOOLS[request.tool])
                return redactor.apply_to_observation(await perform(call, tool))
            refusal = call.halted or call.too_slow()
        except Exception as error:
            refusal = _as_refusal(error)
        finally:
            del self._running[request.call]
        outcome = refusal.outcome if refusal.outcome != "not_delivered" and refusal.code != "INTERNAL" else call.outcome
        message, observation = redactor.apply(refusal.message), refusal.observation
        raise Refusal(refusal.code, message, outcome, observation and redactor.apply_to_observation(observation))

    def halt(self, halt: HaltCall) -> None:
        if call := self._running.get(halt.call):
            call.halt(halt)


def _as_refusal(error: Exception) -> Refusal:
    cause = error
    while isinstance(cause, ExceptionGroup):  # from a nursery in the handler
        cause = cause.exceptions[0]
    if isinstance(cause, Refusal):
        return cause
    log.error("a tool call failed", exc_info=error)
    return internal_fault(cause)
