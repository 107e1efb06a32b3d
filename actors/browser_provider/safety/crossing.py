"""What the fence remembers about one tab."""

from dataclasses import dataclass, field
from typing import NamedTuple

import trio

from ....protocol.errors import Outcome, Refusal
from ....protocol.urls import Origin
from ...runtime.calls import Call
from ..remarks import Remarks


class Credentials(NamedTuple):
    origin: Origin
    username: str
    password: str


@dataclass
class Detour:
    """Redirects that began at an approved origin have taken a tab to another."""

    starter: Origin
    origin: Origin
    has_sign_in: bool = False


@dataclass(eq=False)
class Crossing:
    """What happens at the fence for one tab while a call runs in it."""

    call: Call
    refusal: Refusal | None = None  # of a navigation of the tab itself
    asking: dict[Origin, trio.Event] = field(default_factory=dict)
    waits: list[trio.CancelScope] = field(default_factory=list)  # for those answers; they end with the call
    credentials: Credentials | None = None
    challenged: set[str] = field(default_factory=set)

    async def conclude(self, outcome: Outcome, remarks: Remarks) -> None:
        """Wait for the person's answers, and fail the call if the tab was kept from where it was going."""
        for answered in list(self.asking.values()):
            await answered.wait()
        if self.refusal:
            remarks.clear()
            remarks.add("the tab stays on its page")
            raise Refusal(self.refusal.code, self.refusal.message, outcome)

    def answer(self, request_id: str, origin: Origin | None) -> dict[str, str]:
        """To an HTTP challenge. A second one for the same request means that the credentials were wrong."""
        given = self.credentials
        if not given or given.origin != origin or request_id in self.challenged:
            return {"response": "CancelAuth"}
        self.challenged.add(request_id)
        return {"response": "ProvideCredentials", "username": given.username, "password": given.password}
