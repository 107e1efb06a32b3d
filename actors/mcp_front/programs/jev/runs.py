"""The jev_run tool: starts or continues a run, and reports how it ended."""

import contextlib
import json

from .....protocol.errors import Outcome, Refusal
from .....protocol.observations import Observation, Text
from .....protocol.tools.jev import JevRun
from .....protocol.urls import without_query
from ....runtime.rendering import error_text
from ...run import Run
from .errand import Errand
from .loop import Loop
from .model import Model
from .task import End, failure, out_of_call_time

RUNS_KEPT_MAX = 20
# These concern the session, not the task, so they are errors as with any tool. The result is their last line.
_CONTROL_CODES = {"STOPPED", "TAKEN_OVER", "GRANT_PENDING", "GRANT_DENIED", "ACTOR_CRASHED"}


class Runs:
    """The runs of one session."""

    def __init__(self) -> None:
        self._errands: dict[str, Errand] = {}
        self._model: Model | None = None

    async def perform(self, run: Run, call: JevRun) -> Observation:
        errand = self._errand_for(call)
        errand.take(call, run.session.environ)
        errand.has_acted = False
        errand.is_running = True
        try:
            await self._drive(run, errand)
        except End as end:
            return Observation([Text(_conclude(errand, end))])
        except Refusal as refusal:
            if refusal.code == "TIMEOUT" and run.remaining_s < 1 and not errand.is_unconfirmed:
                return Observation([Text(_conclude(errand, out_of_call_time()))])
            message = errand.privacy.mask(error_text(refusal))
            result = _conclude(errand, failure(refusal.code, message))
            if refusal.code not in _CONTROL_CODES:
                return Observation([Text(result)])
            acted: Outcome = "delivered" if errand.has_acted else "not_delivered"
            outcome = "uncertain" if errand.is_unconfirmed else acted
            raise Refusal(refusal.code, f"{message}\n{result}", outcome) from None
        finally:
            errand.is_running = False
            errand.record.end_call()
        raise AssertionError("a run ends only by raising")

    async def _drive(self, run: Run, errand: Errand) -> None:
        with errand.record.timing("api"):
            self._model = self._model or Model(run.session.environ)
        if not errand.tabs.has_begun:
            call = errand.first_call
            labels = {name: label for name in ("scenario", "seed", "phase") if (label := getattr(call, name))}
            errand.record.trace("start", url=without_query(errand.task.start_url), mode=errand.task.mode, **labels)
        await Loop(run, errand, self._model).drive()

    def _errand_for(self, call: JevRun) -> Errand:
        if call.run_id:
            errand = self._errands.get(call.run_id)
            if errand is None:
                message = (
                    f"This session has no run {call.run_id!r}; it keeps the last {RUNS_KEPT_MAX}. Start a new one."
                )
                raise Refusal("INVALID_ARGUMENT", message)
            if errand.is_running:
                raise Refusal("BUSY", f"Run {call.run_id} is under way in another call. Wait for that one.")
        else:
            # GRANT_PENDING invites repeating the call, which must not do the steps so far again.
            waiting = (each for each in self._errands.values() if each.awaits_person and each.first_call == call)
            errand = next(waiting, None) or Errand(call)
        self._errands.pop(errand.record.id, None)
        self._errands[errand.record.id] = errand
        if len(self._errands) > RUNS_KEPT_MAX:
            del self._errands[next(iter(self._errands))]
        return errand


def _conclude(errand: Errand, end: End) -> str:
    errand.awaits_person = end.facts.get("code") == "GRANT_PENDING"
    if end.status != "running" and not errand.awaits_person:
        errand.held = None
    with contextlib.suppress(End):  # how the run ended matters more than that its trace lacks the last line
        errand.record.trace("end", status=end.status, **end.facts, **errand.record.totals())
    return json.dumps(errand.result(end), ensure_ascii=False, separators=(",", ":"))


# A front serves one session.
run_jev = Runs().perform
