"""What a run spent and did, and its trace on disk."""

import contextlib
import json
import secrets
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from .....protocol.home.paths import Home
from .task import failure

TRACE_VERSION = 1
TRACES_KEPT_MAX = 200


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Record:
    def __init__(self) -> None:
        self.id = f"j{secrets.token_hex(4)}"
        self.steps = 0
        self.requests = 0
        self.charged_tokens = 0  # with an estimate for each request whose usage is unknown
        self._input_tokens = 0
        self._unknown_usage = 0
        self.events: list[dict[str, Any]] = []
        self._seconds = dict.fromkeys(("api", "observe", "execute", "wait", "grants"), 0.0)
        self._started_at = _now()
        self._earlier_s = 0.0
        self._call_started = time.monotonic()
        self.trace_path = Home().root / "traces" / f"{self.id}.jsonl"

    def begin_call(self) -> None:
        self._call_started = time.monotonic()
        self.events = []

    def end_call(self) -> None:
        self._earlier_s = self._elapsed_s

    @property
    def _elapsed_s(self) -> float:
        return self._earlier_s + time.monotonic() - self._call_started

    @property
    def working_s(self) -> float:
        """Time in calls, less the waits for the person."""
        return self._elapsed_s - self._seconds["grants"]

    @contextlib.contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self._seconds[phase] += time.monotonic() - started

    def count_tokens(self, reported: int | None, estimate: int) -> None:
        self._unknown_usage += reported is None
        self._input_tokens += reported or 0
        self.charged_tokens += estimate if reported is None else reported

    def note(self, event: dict[str, Any]) -> None:
        self.trace("step", **event)
        self.events.append(event)

    def trace(self, kind: str, **fields: object) -> None:
        """Like the journal, the trace gets no typed values and no query strings."""
        try:
            if not self.trace_path.exists():
                self._make_room()
                self.trace_path.touch(0o600)
            with self.trace_path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"v": TRACE_VERSION, "at": _now(), "kind": kind, **fields}) + "\n")
        except OSError as error:
            raise failure("TRACE_WRITE", f"The trace {self.trace_path} cannot be written: {error.strerror}.") from None

    def _make_room(self) -> None:
        self.trace_path.parent.mkdir(mode=0o700, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):  # another session is doing the same
            traces = sorted(self.trace_path.parent.glob("j*.jsonl"), key=lambda path: path.stat().st_mtime)
            for path in traces[: 1 - TRACES_KEPT_MAX]:
                path.unlink()

    def totals(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "requests": self.requests,
            "inputTokens": self._input_tokens,
            "unknownUsageRequests": self._unknown_usage,
            "startedAt": self._started_at,
            "finishedAt": _now(),
            "elapsedMs": round(self._elapsed_s * 1000),
            "timingMs": {phase: round(seconds * 1000) for phase, seconds in self._seconds.items()},
        }
