"""One tool call in the provider: its tab, and what its reply collects on the way."""

import time
from typing import Literal

from ....protocol.errors import Refusal
from ....protocol.messages.worker import PerformCall
from ....protocol.observations import Line
from ...runtime.calls import Call
from .. import timing
from ..remarks import Remarks
from .browser import Browser
from .document import Document, Element
from .tab import Tab


class BrowserCall(Call):
    tab: Tab  # the gate chooses it before any handler runs

    def __init__(self, request: PerformCall, browser: Browser) -> None:
        super().__init__(request, browser.backend.channel, browser.backend.settings)
        self.browser = browser
        self.remarks = Remarks()  # they close the reply, or the error
        self.image: bytes | None = None
        self.took_snapshot = False
        self.began_at: float | None = None  # when its first input was about to go, by the logs' clock
        self.acted_in: Document | None = None
        self.target: Line | None = None
        self.awaited: set[Literal["download", "chooser"]] = set()  # what the page has asked for meanwhile

    def time_left(self, wanted_s: float) -> float:
        return max(0, min(wanted_s, self.remaining_s - timing.REPLY_RESERVE_S))

    def element(self, ref: str) -> Element:
        element = self.browser.refs.element(ref)
        if (tab := self.browser.tab_of(element.document.page)) and tab is not self.tab:
            raise Refusal("INVALID_ARGUMENT", f"{ref} is in tab {tab.id}, not in tab {self.tab.id}.")
        return element

    def start_action(self) -> None:
        """From here on, the requests, errors and dialogs that come belong to this call."""
        self.began_at = self.began_at or time.time()
        self.tab.page.start_action()
        self.tab.events.start_action()
