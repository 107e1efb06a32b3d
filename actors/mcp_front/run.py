"""One MCP tool call, which is one step or, for a tool that the front performs, several."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import trio

from ...protocol.errors import Outcome, Refusal
from ...protocol.grants import Grant
from ...protocol.messages.common import SessionInfo
from ...protocol.messages.front import AwaitHold, RequireGrant, SubmitCall
from ...protocol.messages.worker import Approval, NeedGrant
from ...protocol.observations import Observation
from ...protocol.system.channel import Channel, ChannelClosed, encode
from ...protocol.tools.base import Tool

MARGIN_MAX_S = 1

T = TypeVar("T")


class Run:
    def __init__(self, number: int, channel: Channel, session: SessionInfo) -> None:
        self.session = session
        self.activity = "working"  # what progress notifications say
        self.on_news: Callable[[], None] = lambda: None
        self._number = number
        self._channel = channel
        limit_s = session.settings.tool_call_timeout_ms / 1000
        # The worker's own answer, which knows the true outcome, gets one margin to arrive, and ours another.
        self._margin_s = min(MARGIN_MAX_S, limit_s / 8)
        self._expires_at = time.monotonic() + limit_s - 2 * self._margin_s

    @property
    def remaining_s(self) -> float:
        return max(0, self._expires_at - time.monotonic())

    def announce(self, activity: str) -> None:
        """Tell the client now, not with the next regular notification."""
        self.activity = activity
        self.on_news()

    async def step(self, tool: Tool) -> Observation:
        """Pass one ordinary tool call through admission, grants and the journal."""
        admit = SubmitCall(self._number, tool.tool, msgspec.Raw(encode(tool)), tool.summary(), self._expires_at)
        return await self._ask(admit, Observation, "not_delivered" if tool.effect == "read" else "uncertain")

    async def require(self, grant: Grant, scope: str, **particulars: Any) -> Approval:
        need = NeedGrant(self._number, grant, scope, **particulars)
        return await self._ask(RequireGrant(need, self._expires_at), Approval, "not_delivered")

    async def watch(self, tool: str) -> None:
        """Raise when the session is held or the call's time is up. Run it beside a wait that is not a step."""
        await self._ask(AwaitHold(self._number, tool, self._expires_at), type(None), "not_delivered")

    async def _ask(self, message: object, answer_type: type[T], unknown: Outcome) -> T:
        try:
            with trio.move_on_after(self.remaining_s + self._margin_s):
                return await self._channel.ask(message, answer_type)
        except ChannelClosed:
            await trio.sleep_forever()  # the relay answers once this front is gone, and so sends it no further call
        limit_ms = self.session.settings.tool_call_timeout_ms
        raise Refusal("TIMEOUT", f"There was no answer within {limit_ms} ms. Observe again before going on.", unknown)
