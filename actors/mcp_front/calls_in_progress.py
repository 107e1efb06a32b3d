"""Runs tool calls apart from the MCP requests that wait for them, so that a call can pause to ask the person."""

import itertools
import logging
import secrets
import time
from typing import Any

import mcp.types as types
import msgspec
import trio
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from ...protocol.errors import Refusal
from ...protocol.messages.broker import Allow, Pending
from ...protocol.messages.common import SessionInfo
from ...protocol.messages.front import AwaitingApproval
from ...protocol.observations import Observation
from ...protocol.system.channel import Channel, ChannelClosed, internal_fault
from ...protocol.tools.base import Tool
from .client_call import ClientCall
from .elicitation import can_elicit, command_for, form_for
from .programs import PROGRAMS

PROGRESS_EVERY_S = 2
REMEMBERED_MAX = 64
FORM_OPEN_S = 600

log = logging.getLogger(__name__)


class CallsInProgress:
    def __init__(self, channel: Channel, session: SessionInfo, nursery: trio.Nursery) -> None:
        self._channel = channel
        self.session = session
        self._nursery = nursery
        self._numbers = itertools.count(1)
        self._running: dict[int, ClientCall] = {}
        self._paused: dict[str, tuple[ClientCall, Pending]] = {}
        self._asked: dict[str, None] = {}  # the ids of the requests whose forms were shown

    def start(self, tool: Tool) -> ClientCall:
        number = next(self._numbers)
        call = self._running[number] = ClientCall(number, tool, self._channel, self.session)
        self._nursery.start_soon(self._perform, call)
        return call

    def on_awaiting_approval(self, message: AwaitingApproval) -> None:
        if call := self._running.get(message.call):
            call.grant_request = message.request
            call.announce(f"waiting for the person to allow this: {message.request.description}")

    async def resume(self, state: str, responses: types.InputResponses | None) -> ClientCall:
        """On 2026-07-28 the client brings the person's answer by repeating the call."""
        if state not in self._paused:
            raise Refusal("ACTOR_CRASHED", "Reins no longer knows this paused call. Observe again.", "uncertain")
        call, request = self._paused.pop(state)
        is_answered = await self._send_answer(call, request, (responses or {}).get("grant"))
        if is_answered and call.is_grant_pending and getattr(call.result, "outcome", None) == "not_delivered":
            return self.start(call.tool)
        return call

    async def wait(
        self, call: ClientCall, context: ServerRequestContext[Any]
    ) -> Observation | Refusal | types.InputRequiredResult:
        started = time.monotonic()
        try:
            while call.result is None:
                if request := self._request_to_show(call, context):
                    if not context.session.can_send_request:
                        return self._pause(call, request)
                    call.form_scope = trio.CancelScope(relative_deadline=FORM_OPEN_S)
                    self._nursery.start_soon(self._elicit, call, request, context)
                with trio.move_on_after(PROGRESS_EVERY_S):
                    await call.changed.wait()
                call.changed = trio.Event()
                if call.result is None:
                    await context.session.report_progress(round(time.monotonic() - started, 3), None, call.activity)
        except trio.Cancelled:
            call.cancel_scope.cancel()
            raise
        return call.result

    async def _perform(self, call: ClientCall) -> None:
        try:
            with call.cancel_scope:
                call.result = await PROGRAMS.get(type(call.tool), ClientCall.submit)(call, call.tool)
        except Refusal as refusal:
            call.result = refusal
        except Exception as error:
            log.exception("a tool call failed")
            call.result = internal_fault(error)
        del self._running[call.number]
        if not call.is_grant_pending:
            call.form_scope.cancel()
        call.changed.set()

    def _request_to_show(self, call: ClientCall, context: ServerRequestContext[Any]) -> Pending | None:
        """A retry joins the open request, and must not put the same form up again."""
        request, call.grant_request = call.grant_request, None
        if request is None or request.id in self._asked or not can_elicit(context.session.client_capabilities):
            return None
        _remember(self._asked, request.id, None)
        return request

    def _pause(self, call: ClientCall, request: Pending) -> types.InputRequiredResult:
        state = secrets.token_urlsafe(16)
        _remember(self._paused, state, (call, request))
        form = types.ElicitRequest(params=form_for(request))
        return types.InputRequiredResult(input_requests={"grant": form}, request_state=state)

    async def _elicit(self, call: ClientCall, request: Pending, context: ServerRequestContext[Any]) -> None:
        form = form_for(request)
        try:
            with call.form_scope:
                result = await context.session.elicit_form(form.message, form.requested_schema)
                await self._send_answer(call, request, result)
        except (MCPError, ValueError) as error:
            log.warning("the client did not show a request: %s", error)

    async def _send_answer(self, call: ClientCall, request: Pending, result: object) -> bool:
        command = command_for(request, result)
        try:
            return bool(command and await self._channel.ask(command, str))
        except Refusal as refusal:
            if isinstance(command, Allow) and command.paths:  # ask again, and say what was wrong with their path
                self._asked.pop(request.id, None)
                call.grant_request = msgspec.structs.replace(request, detail=refusal.message)
                call.changed.set()
        except ChannelClosed:
            pass
        return False


def _remember(recent: dict[str, Any], key: str, value: object) -> None:
    recent[key] = value
    if len(recent) > REMEMBERED_MAX:
        del recent[next(iter(recent))]
