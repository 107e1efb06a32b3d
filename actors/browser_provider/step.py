"""What a tool's handler gets, and the table of handlers."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from ...protocol.errors import Refusal
from ...protocol.observations import (
    Item,
    Line,
)
from ...protocol.tools.base import BrowserTool
from ..runtime.calls import Call
from .browser import Browser
from .engine.refs import Element
from .engine.tab import Tab
from .engine.world import World
from .remarks import Remarks

# How the gate treats a tool:
#   acts      needs a page that the agent has observed since its refs were voided
#   observes  is such an observation
#   reads     neither; like the two above, it is refused while a dialog is open
#   leaves    takes the tab elsewhere, so it asks for its destination's grant itself
#   answers   answers the open dialog
#   aside     touches no page, so a dialog does not matter
Manner = Literal["acts", "observes", "reads", "leaves", "answers", "aside"]


@dataclass
class Step:
    call: Call
    browser: Browser
    tab: Tab
    remarks: Remarks = field(default_factory=Remarks)  # close this reply, or its error
    awaited: set[str] = field(default_factory=set)  # "download" or "chooser", which the page has asked for
    began_at: float | None = None  # when its first input was about to go, by the logs' clock
    target: Line | None = None
    image: bytes | None = None
    took_snapshot: bool = False
    acted_in: World | None = None
    may_scroll: bool = False  # keys can start a smooth scroll, which shows only in the next frame

    def element(self, ref: str) -> Element:
        element = self.browser.refs.element(ref)
        if element.world.tab is not self.tab:
            raise Refusal("INVALID_ARGUMENT", f"{ref} is in tab {element.world.tab.id}, not in tab {self.tab.id}.")
        return element


# A handler returns the reply's body. The gate adds the header and the remarks.
Perform = Callable[[Step, Any], Awaitable[list[Item]]]
PerformT = TypeVar("PerformT", bound=Perform)


class Handler(NamedTuple):
    perform: Perform
    manner: Manner


HANDLERS: dict[type[BrowserTool], Handler] = {}


def handles(tool: type[BrowserTool], manner: Manner) -> Callable[[PerformT], PerformT]:
    def register(perform: PerformT) -> PerformT:
        HANDLERS[tool] = Handler(perform, manner)
        return perform

    return register
