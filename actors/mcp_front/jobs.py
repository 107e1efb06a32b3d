"""Runs tool calls apart from the MCP requests that wait for them, so that a call can pause to ask the person."""

import itertools
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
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
from ...protocol.tools.jev import JevRun
from ...protocol.tools.session import Batch
from .elicitation import can_elicit, command_for, form_for
from .programs.batch import run_batch
from .run import Run

PROGRESS_EVERY_S = 2
PAUSED_MAX = 64
FORM_OPEN_S = 600


async def _run_jev(run: Run, call: JevRun) -> Observation:
    from .programs.jev.runs import run_jev  # most sessions never need its memory

    return await run_jev(run, call)


# The tools that the front performs itself, out of ordinary steps.
COMPOSITES: dict[type[Tool], Callable[[Run, Any], Awaitable[Observation]]] = {Batch: run_batch, JevRun: _run_jev}

log = logging.getLogger(__name__)


class Job:
    def __init__(self, tool: Tool, run: Run) -> None:
        self.tool = tool
        self.run = run
        self.scope = trio.CancelScope()
        self.forms = trio.CancelScope()
        self.result: Observation | Refusal | None = None
        self.question: Pending | None = None
        self.news = trio.Event()
        run.on_news = lambda: self.news.set()

    @property
    def is_unanswered(self) -> bool:
        return isinstance(self.result, Refusal) and self.result.code == "GRANT_PENDING"


class Jobs:
    def __init__(self, channel: Channel, session: SessionInfo, nursery: trio.Nursery) -> None:
        self._channel = channel
        self._session = session
        self._nursery = nursery
        self._numbers = itertools.count(1)
        self._running: dict[int, Job] = {}
        self._paused: dict[str, tuple[Job, Pending]] = {}
        self._asked: dict[str, None] = {}

    def start(self, tool: Tool) -> Job:
        number = next(self._numbers)
        job = self._running[number] = Job(tool, Run(number, self._channel, self._session))
        self._nursery.start_soon(self._perform, number, job)
        return job

    def note(self, asking: AwaitingApproval) -> None:
        if job := self._running.get(asking.call):
            job.run.activity = f"waiting for the person to allow this: {asking.request.wish}"
            job.question = asking.request
            job.news.set()

    async def rejoin(self, state: str, responses: types.InputResponses | None) -> Job:
        """On 2026-07-28 the client brings the person's answer by repeating the call."""
        if state not in self._paused:
            raise Refusal("ACTOR_CRASHED", "Reins no longer knows this paused call. Observe again.", "uncertain")
        job, request = self._paused.pop(state)
        is_answered = await self._pass_on(job, request, (responses or {}).get("grant"))
        if is_answered and job.is_unanswered and getattr(job.result, "outcome", None) == "not_delivered":
            return self.start(job.tool)
        return job

    async def wait(
        self, job: Job, context: ServerRequestContext[Any]
    ) -> Observation | Refusal | types.InputRequiredResult:
        started = time.monotonic()
        try:
            while job.result is None:
                if request := self._new_question(job, context):
                    if not context.session.can_send_request:
                        return self._pause(job, request)
                    job.forms = trio.CancelScope(relative_deadline=FORM_OPEN_S)
                    self._nursery.start_soon(self._elicit, job, request, context)
                with trio.move_on_after(PROGRESS_EVERY_S):
                    await job.news.wait()
                job.news = trio.Event()
                if job.result is None:
                    await context.session.report_progress(round(time.monotonic() - started, 3), None, job.run.activity)
        except trio.Cancelled:
            job.scope.cancel()
            raise
        return job.result

    async def _perform(self, number: int, job: Job) -> None:
        try:
            with job.scope:
                job.result = await COMPOSITES.get(type(job.tool), Run.step)(job.run, job.tool)
        except Refusal as refusal:
            job.result = refusal
        except Exception as error:
            log.exception("a tool call failed")
            job.result = internal_fault(error)
        del self._running[number]
        if not job.is_unanswered:
            job.forms.cancel()
        job.news.set()

    def _new_question(self, job: Job, context: ServerRequestContext[Any]) -> Pending | None:
        """A retry joins the open request, and must not put the same form up again."""
        request, job.question = job.question, None
        if request is None or request.id in self._asked or not can_elicit(context.session.client_capabilities):
            return None
        _remember(self._asked, request.id, None)
        return request

    def _pause(self, job: Job, request: Pending) -> types.InputRequiredResult:
        state = secrets.token_urlsafe(16)
        _remember(self._paused, state, (job, request))
        form = types.ElicitRequest(params=form_for(request))
        return types.InputRequiredResult(input_requests={"grant": form}, request_state=state)

    async def _elicit(self, job: Job, request: Pending, context: ServerRequestContext[Any]) -> None:
        form = form_for(request)
        try:
            with job.forms:
                await self._pass_on(
                    job, request, await context.session.elicit_form(form.message, form.requested_schema)
                )
        except (MCPError, ValueError) as error:
            log.warning("the client did not show a request: %s", error)

    async def _pass_on(self, job: Job, request: Pending, result: object) -> bool:
        command = command_for(request, result)
        try:
            return bool(command and await self._channel.ask(command, str))
        except Refusal as refusal:
            if isinstance(command, Allow) and command.paths:  # ask again, and say what was wrong with their path
                self._asked.pop(request.id, None)
                job.question = msgspec.structs.replace(request, detail=refusal.message)
                job.news.set()
        except ChannelClosed:
            pass
        return False


def _remember(recent: dict[str, Any], key: str, value: object) -> None:
    recent[key] = value
    if len(recent) > PAUSED_MAX:
        del recent[next(iter(recent))]
