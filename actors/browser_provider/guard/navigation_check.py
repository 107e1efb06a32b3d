"""Where a tab tries to go while a call runs in it, and the person's answers about that."""

from dataclasses import dataclass, field

import trio

from ....protocol.errors import Outcome, Refusal
from ....protocol.urls import Origin
from ...runtime.calls import Call
from ..remarks import Remarks


@dataclass(eq=False)
class NavigationCheck:
    call: Call
    refusal: Refusal | None = None  # of a navigation of the tab itself
    has_credentials: bool = False
    asking: dict[Origin, trio.Event] = field(default_factory=dict)
    waits: list[trio.CancelScope] = field(default_factory=list)  # for those answers; they end with the call

    async def conclude(self, outcome: Outcome, remarks: Remarks) -> None:
        """Wait for the person's answers, and fail the call if the tab was kept from where it was going."""
        for answered in list(self.asking.values()):
            await answered.wait()
        if self.refusal:
            remarks.clear()
            remarks.add("the tab stays on its page")
            raise Refusal(self.refusal.code, self.refusal.message, outcome)
