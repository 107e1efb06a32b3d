"""Error codes and outcomes. The relay imports this, so it uses the standard library only."""

import json
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .observations import Observation

Outcome = Literal["not_delivered", "delivered", "uncertain"]

Code = Literal[
    "ACTOR_CRASHED",
    "BATCH_EMPTY",
    "BATCH_INVALID_ITEM",
    "BATCH_NESTED",
    "BATCH_TOO_LARGE",
    "BRIDGE_DISCONNECT",
    "BUSY",
    "COVERED",
    "CROSS_ORIGIN_DENIED",
    "DESKTOP_BUSY",
    "DIALOG_OPEN",
    "EXTENSION_NOT_CONNECTED",
    "GRANT_DENIED",
    "GRANT_PENDING",
    "INTERNAL",
    "INVALID_ARGUMENT",
    "INVALID_URL",
    "NAVIGATION_RACE",
    "NO_ACTIVE_TAB",
    "OBSERVE_FIRST",
    "STALE_REF",
    "STOPPED",
    "TABS_BAD_ACTION",
    "TAKEN_OVER",
    "TIMEOUT",
    "TOOL_ERROR",
    "WRONG_ELEMENT_KIND",
]

# Causes that pass by themselves or with a fresh look at the page.
PASSING: frozenset[Code] = frozenset(
    {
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
    }
)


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
        short_term = self.code in PASSING and self.outcome == "not_delivered"
        fields = {"code": self.code, "short_term": short_term, "message": self.message, "outcome": self.outcome}
        return json.dumps(fields, ensure_ascii=False)
