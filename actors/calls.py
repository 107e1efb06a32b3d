"""How a worker performs a tool call: its deadline, halting, grants, and a truthful outcome."""

import hashlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import trio

from ..protocol.channel import Channel, internal_fault
from ..protocol.errors import Outcome, Refusal
from ..protocol.grants import Grant
from ..protocol.messages.worker import Approval, Halt, Invoke, Need, Reply
from ..protocol.settings import Settings
from ..protocol.tools import TOOLS
from .redaction import redactor

# A halted call that has sent input gets this long to confirm it and see the result.
SETTLE_GRACE_S = 2.5

log = logging.getLogger(__name__)


class Call:
    """One tool call. A stop, a cancel or the deadline reaches its handler as Trio cancellation."""

    def __init__(self, invoke: Invoke, channel: Channel, settings: Settings) -> None:
        self.outcome: Outcome = "not_delivered"
        self.deadline = trio.current_time() + invoke.expires_at - time.monotonic()
        self.scope = trio.CancelScope(deadline=self.deadline)
        self.halted: Refusal | None = None
        self._is_abandoned = False
        self._id = invoke.call
        self._channel = channel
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

    async def require(self, grant: Grant, scope: str, **particulars: Any) -> Approval:
        """Return once the grant is given, or raise GRANT_DENIED or GRANT_PENDING. `particulars` are fields of Need."""
        need = Need(self._id, grant, scope, **particulars)
        if need.is_allowed_by(self._settings.grants):
            return Approval()
        digest = hashlib.sha256(need.detail.encode(errors="replace")).hexdigest()
        need = msgspec.structs.replace(need, detail=_fit_to_show(need.detail), digest=digest)
        key = msgspec.structs.astuple(need)
        if key not in self._approvals:
            self._approvals[key] = await self._channel.ask(need, Approval)
        return self._approvals[key]

    def halt(self, halt: Halt) -> None:
        self.halted = Refusal(halt.code, halt.message)
        self._is_abandoned |= halt.is_abandoned
        grace_s = 0 if self.outcome == "not_delivered" else SETTLE_GRACE_S
        self.scope.deadline = min(self.scope.deadline, trio.current_time() + grace_s)

    def too_slow(self) -> Refusal:
        limit_ms = self._settings.tool_call_timeout_ms
        return Refusal("TIMEOUT", f"The call did not finish within {limit_ms} ms. Observe again before going on.")


class Calls:
    """The calls in flight in one worker."""

    def __init__(self, channel: Channel, settings: Settings) -> None:
        self._channel = channel
        self._settings = settings
        self._running: dict[int, Call] = {}

    async def run(self, invoke: Invoke, perform: Callable[[Call, Any], Awaitable[Reply]]) -> Reply:
        """Hand `perform` the decoded tool. Every way out is a redacted Reply or a Refusal with the true outcome."""
        call = self._running[invoke.call] = Call(invoke, self._channel, self._settings)
        try:
            with call.scope:
                reply = await perform(call, msgspec.msgpack.decode(invoke.arguments, type=TOOLS[invoke.tool]))
                return msgspec.structs.replace(reply, text=_fit_to_show(reply.text), place=_fit_to_show(reply.place))
            refusal = call.halted or call.too_slow()
        except Exception as error:
            refusal = _as_refusal(error)
        finally:
            del self._running[invoke.call]
        outcome = refusal.outcome if refusal.outcome != "not_delivered" and refusal.code != "INTERNAL" else call.outcome
        raise Refusal(refusal.code, _fit_to_show(refusal.message), outcome)

    def halt(self, halt: Halt) -> None:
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


def _fit_to_show(text: str) -> str:
    """Redacted, and well-formed: pages can hold lone surrogates."""
    return redactor.apply(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
