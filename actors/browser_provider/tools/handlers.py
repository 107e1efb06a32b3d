"""The table of handlers. A handler returns the items of its reply; the gate adds the header and the remarks."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple, TypeVar

from ....protocol.observations import Item
from ....protocol.tools.base import BrowserTool
from ..engine.call import BrowserCall

# How the gate treats a tool:
#   acts            needs a page that the agent has observed since its refs were voided
#   observes        is such an observation
#   reads           neither; like the two above, it is refused while a dialog is open
#   navigates       takes the tab elsewhere, so it asks for its destination's grant itself
#   answers_dialog  runs while a dialog is open
#   needs_no_page   asks the page nothing, so a dialog or a hang does not matter
ToolKind = Literal["acts", "observes", "reads", "navigates", "answers_dialog", "needs_no_page"]

Perform = Callable[[BrowserCall, Any], Awaitable[list[Item]]]
PerformT = TypeVar("PerformT", bound=Perform)


class Handler(NamedTuple):
    perform: Perform
    kind: ToolKind


HANDLERS: dict[type[BrowserTool], Handler] = {}


def handles(tool: type[BrowserTool], kind: ToolKind) -> Callable[[PerformT], PerformT]:
    def register(perform: PerformT) -> PerformT:
        HANDLERS[tool] = Handler(perform, kind)
        return perform

    return register
