"""Error codes and outcomes. The relay imports this, so it uses the standard library only."""

import json
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from .observations import Observation

Outcome = Literal["not_delivered", "delivered", "uncertain"]

# Causes that pass by themselves or with a fresh look at the page.
PassingCode = Literal[
    "ACTOR_CRASHED",
    "BRIDGE_DISCONNECT",
    "BUSY",
    "COVERED",
    "DESKTOP_BUSY",
    "EXTENSION_NOT_CONNECTED",
    "GRANT_PENDING",
    "NO_ACTIVE_TAB",
    "OBSERVE_FIRST",
    "STALE_REF",
    "TIMEOUT",
]
Code = Literal[
    PassingCode,
    "BATCH_EMPTY",
    "BATCH_INVALID_ITEM",
    "BATCH_NESTED",
    "BATCH_TOO_LARGE",
    "CROSS_ORIGIN_DENIED",
    "DIALOG_OPEN",
    "GRANT_DENIED",
    "INTERNAL",
    "INVALID_ARGUMENT",
    "INVALID_URL",
    "NAVIGATION_RACE",
    "STOPPED",
    "TABS_BAD_ACTION",
    "TAKEN_OVER",
    "TOOL_ERROR",
    "WRONG_ELEMENT_KIND",
]


class Refusal(Exception):
    """An expected failure. The message names the cause and says what to do next."""

    def __init__(
        self, code: Code, message: str, outcome: Outcome = "not_delivered", observation: "Observation | None" = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.outcome = outcome
        self.observation = observation  # its items follow the message

    def to_json(self) -> str:
        # Only input that never left is safe to send again.
        short_term = self.code in get_args(PassingCode) and self.outcome == "not_delivered"
        fields = {"code": self.code, "short_term": short_term, "message": self.message, "outcome": self.outcome}
        return json.dumps(fields, ensure_ascii=False)
