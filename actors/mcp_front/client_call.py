"""One tool call from the MCP client, and what it can ask of the supervisor."""

import time
from typing import Any, TypeVar

import msgspec
import trio

from ...protocol.errors import Outcome, Refusal
from ...protocol.grants import Grant
from ...protocol.messages.broker import Pending
from ...protocol.messages.common import SessionInfo
from ...protocol.messages.front import AwaitHold, RequireGrant, SubmitCall
from ...protocol.messages.worker import Approval, NeedGrant
from ...protocol.observations import Observation
from ...protocol.system.channel import Channel, ChannelClosed, encode
from ...protocol.tools.base import Tool

MARGIN_MAX_S = 1

T = TypeVar("T")


class ClientCall:
    def __init__(self, number: int, tool: Tool, channel: Channel, session: SessionInfo) -> None:
        self.number = number
        self.tool = tool
        self.session = session
        self.activity = "working"  # what progress notifications say
        self.result: Observation | Refusal | None = None
        self.grant_request: Pending | None = None  # not yet put to the client
        self.changed = trio.Event()  # wakes the MCP request that waits for this call
        self.cancel_scope = trio.CancelScope()
        self.form_scope = trio.CancelScope()  # cancelling it withdraws the form that the client shows
        self._channel = channel
        limit_s = session.settings.tool_call_timeout_ms / 1000
        # The worker's own answer, which knows the true outcome, gets one margin to arrive, and ours another.
        self._margin_s = min(MARGIN_MAX_S, limit_s / 8)
        self._expires_at = time.monotonic() + limit_s - 2 * self._margin_s

    @property
    def remaining_s(self) -> float:
        return max(0, self._expires_at - time.monotonic())

    @property
    def is_grant_pending(self) -> bool:
        return isinstance(self.result, Refusal) and self.result.code == "GRANT_PENDING"

    def announce(self, activity: str) -> None:
        """Tell the client now, not with the next regular notification."""
        self.activity = activity
        self.changed.set()

    async def submit(self, tool: Tool) -> Observation:
        """Pass one ordinary call through admission, grants and the journal. A program submits several."""
        message = SubmitCall(self.number, tool.tool, msgspec.Raw(encode(tool)), tool.summary(), self._expires_at)
        return await self._ask(message, Observation, "not_delivered" if tool.effect == "read" else "uncertain")

    async def require(self, grant: Grant, scope: str, **fields: Any) -> Approval:
        need = NeedGrant(self.number, grant, scope, **fields)
        return await self._ask(RequireGrant(need, self._expires_at), Approval)

    async def raise_when_held(self) -> None:
        """Also raises when the call's time is up. Run it beside a wait that the supervisor does not know of."""
        await self._ask(AwaitHold(self.number, self.tool.tool, self._expires_at), type(None))

    async def _ask(self, message: object, answer_type: type[T], outcome: Outcome = "not_delivered") -> T:
        try:
            with trio.move_on_after(self.remaining_s + self._margin_s):
                return await self._channel.ask(message, answer_type)
        except ChannelClosed:
            await trio.sleep_forever()  # the relay answers once this front is gone, and so sends it no further call
        limit_ms = self.session.settings.tool_call_timeout_ms
        raise Refusal("TIMEOUT", f"There was no answer within {limit_ms} ms. Observe again before going on.", outcome)
