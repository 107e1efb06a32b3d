"""What a run is asked to do, and the ways in which it ends."""

from typing import Literal

import msgspec

from .....protocol.tools.jev import JevRun, checked_values

Status = Literal["done", "running", "blocked", "stalled", "step_limit", "token_limit", "dry_run", "error"]


class Task(msgspec.Struct, frozen=True):
    goal: str = ""
    start_url: str = ""
    values: dict[str, str] = {}
    expected_text: str = ""
    max_steps: int = 12
    timeout_ms: int = 120_000
    max_input_tokens: int = 100_000
    min_probability: float = 0.6
    done_probability: float = 0.9
    mode: str = "J0"
    dry_run: bool = False

    def updated(self, call: JevRun) -> "Task":
        given = {name: value for name in self.__struct_fields__ if (value := getattr(call, name)) is not None}
        given["values"] = checked_values(self.values | (call.values or {}))
        return msgspec.structs.replace(self, **given)


class End(Exception):
    """The run stops here. `facts` join its result."""

    def __init__(self, status: Status, message: str, **facts: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.facts = facts


def failure(code: str, message: str) -> End:
    return End("error", message, code=code)


def out_of_call_time() -> End:
    return End("running", "This call's time is up, but the run is not over.")
