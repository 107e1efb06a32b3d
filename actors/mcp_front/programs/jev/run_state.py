"""What a run keeps from one call to the next, and its result."""

from collections import Counter
from typing import Any

from .....protocol.tools.jev import JevRun
from .....protocol.urls import without_query
from ...client_call import ClientCall
from .moves import Move
from .privacy import Privacy
from .record import Record
from .tabs import RunTabs
from .task import End, Task

_REMEDIES = {
    "step_limit": "and a higher maxSteps",
    "token_limit": "and a higher maxInputTokens",
    "TIME_LIMIT": "and a higher timeoutMs",
    "running": "to go on",
    "dry_run": "to carry it out",
    "GRANT_PENDING": "to keep waiting",
    "STOPPED": "once the person has resumed you",
    "TAKEN_OVER": "once the person has handed back",
    "API_ERROR": "to try again",
}


class RunState:
    def __init__(self, first_call: JevRun) -> None:
        self.first_call = first_call
        self.task = Task()
        self.record = Record()
        self.privacy = Privacy()
        self.tabs = RunTabs(self.privacy)
        self.start_origin = ""  # of the first page
        self.history: list[str] = []
        self.repeats: Counter[tuple[int, str]] = Counter()
        self.withheld: set[str] = set()  # origins of frames that the model may not see
        self.next_move: Move | None = None  # chosen, but not yet made
        self.is_running = False
        self.has_acted = False  # in this call, input has reached the page
        self.is_unconfirmed = False  # input went out, and what became of it is not known
        self.awaits_person = False

    def begin_call(self, call: ClientCall, tool: JevRun) -> None:
        task = self.task.updated(tool)
        if (task.goal, task.values, task.dry_run) != (self.task.goal, self.task.values, False):
            self.next_move = None
        self.task = task
        self.privacy.learn(task.values, call.session.environ)
        self.tabs.begin_call(call)
        self.record.begin_call()
        self.is_running = True
        self.has_acted = self.is_unconfirmed = self.awaits_person = False

    def result(self, end: End) -> dict[str, Any]:
        result: dict[str, Any] = {"status": end.status, **end.facts, "message": end.message, "runId": self.record.id}
        result |= {"mode": self.task.mode, "tabId": self.tabs.stack[-1] if self.tabs.stack else None, "url": self.url}
        result |= self.record.totals() | {"events": self.record.events, "tracePath": str(self.record.trace_path)}
        if self.withheld:
            result["withheldFrames"] = sorted(self.withheld)
        result |= {"verification": "not_independently_verified", "takeoverAllowed": not self.is_unconfirmed}
        return result | {"handoff": self._handoff(end)}

    @property
    def url(self) -> str:
        return self.privacy.mask(without_query(self.tabs.header.url))

    def _handoff(self, end: End) -> str:
        last = f"The last step was: {self.history[-1]}." if self.history else "No step was taken."
        where = f"Tab {self.tabs.stack[-1]} is at {self.url}. {last}" if self.tabs.has_begun else "No page is open yet."
        if self.is_unconfirmed:
            return f"{where} It may or may not have taken effect: look at the tab before anything is repeated."
        cause = end.facts.get("code", end.status)
        if cause in ("done", "GRANT_DENIED"):
            return where
        remedy = _REMEDIES.get(cause, "once that is dealt with; the browser tools work on its tab")
        return f'{where} Call jev_run with runId="{self.record.id}" {remedy}.'
