"""The jev_run tool: starts or continues a run, and reports how it ended."""

import contextlib
import json

from .....protocol.errors import Outcome, Refusal
from .....protocol.observations import Observation, Text
from .....protocol.tools.jev import JevRun
from ....runtime.rendering import error_text
from ...client_call import ClientCall
from .loop import Loop
from .model import Model
from .run_state import RunState
from .task import End, failure, out_of_call_time

RUNS_KEPT_MAX = 20
# These concern the session, not the task, so they are errors as with any tool. The result is their last line.
_CONTROL_CODES = {"STOPPED", "TAKEN_OVER", "GRANT_PENDING", "GRANT_DENIED", "ACTOR_CRASHED"}

# A front serves one session, so these are that session's.
_runs: dict[str, RunState] = {}
_model: Model | None = None


async def run_jev(call: ClientCall, tool: JevRun) -> Observation:
    global _model
    run = _run_for(tool)
    run.begin_call(call, tool)
    try:
        with run.record.timing("api"):
            _model = _model or Model(call.session.environ)
        await Loop(call, run, _model).drive()
    except End as end:
        return Observation([Text(_conclude(run, end))])
    except Refusal as refusal:
        if refusal.code == "TIMEOUT" and call.remaining_s < 1 and not run.is_unconfirmed:
            return Observation([Text(_conclude(run, out_of_call_time()))])
        message = run.privacy.mask(error_text(refusal))
        result = _conclude(run, failure(refusal.code, message))
        if refusal.code not in _CONTROL_CODES:
            return Observation([Text(result)])
        acted: Outcome = "delivered" if run.has_acted else "not_delivered"
        outcome = "uncertain" if run.is_unconfirmed else acted
        raise Refusal(refusal.code, f"{message}\n{result}", outcome) from None
    finally:
        run.is_running = False
        run.record.end_call()


def _run_for(tool: JevRun) -> RunState:
    if run_id := tool.run_id:
        run = _runs.get(run_id)
        if run is None:
            message = f"This session has no run {run_id!r}; it keeps the last {RUNS_KEPT_MAX}. Start a new one."
            raise Refusal("INVALID_ARGUMENT", message)
        if run.is_running:
            raise Refusal("BUSY", f"Run {run_id} is under way in another call. Wait for that one.")
    else:
        # GRANT_PENDING invites repeating the call, which must not do the steps so far again.
        waiting = (each for each in _runs.values() if each.awaits_person and each.first_call == tool)
        run = next(waiting, None) or RunState(tool)
    _runs.pop(run.record.id, None)
    _runs[run.record.id] = run
    if len(_runs) > RUNS_KEPT_MAX:
        del _runs[next(iter(_runs))]
    return run


def _conclude(run: RunState, end: End) -> str:
    run.awaits_person = end.facts.get("code") == "GRANT_PENDING"
    if end.status != "running" and not run.awaits_person:
        run.next_move = None
    with contextlib.suppress(End):  # how the run ended matters more than that its trace lacks the last line
        run.record.trace("end", status=end.status, **end.facts, **run.record.totals())
    return json.dumps(run.result(end), ensure_ascii=False, separators=(",", ":"))
